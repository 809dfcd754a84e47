"""Count the rows; and learn the weights, the placement and the ranking on text held out of them."""

from concurrent.futures import ThreadPoolExecutor

from cubbylm.board.admission import board_of
from cubbylm.compiled.arrays import Array
from cubbylm.errors import in_bytes
from cubbylm.format.files import Notes
from cubbylm.format.packing import LooseRows, pack
from cubbylm.format.rows import Rows
from cubbylm.format.schema import Engine
from cubbylm.step.cursor import start, token_bits
from cubbylm.training import budget, fitting
from cubbylm.training.borrowing import answers_in
from cubbylm.training.counting import Tally
from cubbylm.training.features import fit_ranking
from cubbylm.training.held_out import SMALLEST_CORPUS, HeldOut, hold_out
from cubbylm.training.history_fitting import fit_to_answers
from cubbylm.training.preparing import Prepared, Progress
from cubbylm.training.pruning import counted, fitted
from cubbylm.training.refit import refit
from cubbylm.training.settings import Settings
from cubbylm.training.sightings import Text
from cubbylm.training.sizes import Sizes
from cubbylm.training.stream import NO_RANGES
from cubbylm.training.workers import Cluster, Threads

_REPORTED = 30_000  # held-out tokens on which the loss from integer weights is measured
_ANSWERS_HELD_OUT = 800_000  # tokens; a drafter's ranking goes on gaining up to about this many
_NOT_MISSED = 32  # if under one token in this many is held out, the rest is not counted again


def learn(
    prepared: Prepared, settings: Settings, progress: Progress, cluster: Cluster | None = None
) -> tuple[Engine, Notes]:
    stream, engine, _, notes, contexts = prepared
    tokens, sizes = len(stream), Sizes.of(settings)
    plan, link_size = budget.plan(in_bytes(settings.memory), tokens), engine.rows.link_size
    factors = sizes.factors(tokens) if tokens >= SMALLEST_CORPUS else 0
    most_bytes = min(sizes.rows(engine, stream.targets, factors), plan.model_bytes)
    workers = cluster or Threads(plan.threads)

    progress("Counting")
    text = Text.of(stream, engine.traits, engine.registry.atoms, plan.task_size, workers)

    def count(price: float, left_out: Array = NO_RANGES) -> Tally:
        rest = text._replace(left_out=left_out)
        return counted(rest, contexts, link_size, price, most_bytes, plan.model_bytes, workers)

    if factors:
        wanted = _ANSWERS_HELD_OUT * tokens // stream.targets if len(engine.borrowed.own_ids) else 0
        held_out = hold_out(stream, settings.seed, wanted)
        price, looses, whole = 0.0, list[LooseRows](), None
        for held in held_out:
            tally = count(price, held.ranges)
            loose, least = fitted(tally, engine.board, link_size, most_bytes * 9 // 10)
            price, looses = max(price, least), [*looses, loose]
            whole = tally if len(held.ids) * _NOT_MISSED < tokens else None
            del tally, loose
        with ThreadPoolExecutor(1) as pool:  # counting needs nothing of what is learned meanwhile
            counting = pool.submit(lambda: whole or count(price))
            engine, notes["held_out"] = _fit(
                prepared, held_out, looses, factors, settings, progress
            )
            tally = counting.result()
        del looses
    else:
        tally = count(0)
    progress("Packing")
    loose, _ = fitted(tally, engine.board, link_size, most_bytes)
    notes["private_successors"] = tally.withheld
    return engine.replaced(rows=pack(loose, engine.board, link_size)), notes


def _fit(
    prepared: Prepared,
    held_out: list[HeldOut],
    looses: list[LooseRows],
    factors: int,
    settings: Settings,
    progress: Progress,
) -> tuple[Engine, Notes]:
    """The rows beside each text were counted without it."""
    stream, engine = prepared.stream, prepared.engine

    def packed() -> list[Rows]:
        return [pack(loose, engine.board, engine.rows.link_size) for loose in looses]

    def folds() -> list[tuple[Engine, HeldOut]]:
        return [
            (engine.replaced(rows=each), held) for each, held in zip(rows, held_out, strict=True)
        ]

    progress("Fitting weights")
    rows = packed()
    engine, losses = _with_weights(folds(), stream.speaker)
    if settings.placement == "refit":
        progress("Refitting the placement")
        table = refit(engine, prepared.table, held_out[0].ids)
        engine = engine.replaced(board=board_of(table, len(engine.board.seats)))
        rows = packed()
    progress("Fitting the ranking")
    engine = engine.replaced(ranking=fit_ranking(folds(), factors, stream.speaker))
    if len(engine.borrowed.own_ids):
        progress("Fitting the history")
        floats = fitting.float_weights(engine.history)
        for each, held in folds():
            answers = (
                answers_in(stream, held.ranges)
                if settings.keep_private
                else engine.borrowed.answers
            )
            fit_to_answers(each, answers, held.ids, floats)
        engine = engine.replaced(history=fitting.integer_weights(floats, engine.history))
    return engine, losses


def _with_weights(folds: list[tuple[Engine, HeldOut]], speaker: int) -> tuple[Engine, Notes]:
    """The first fold's engine; and what their export as integers loses."""
    engine, (ids, *_) = folds[0]
    scoring, floats = map(fitting.float_weights, (engine.scoring.weights, engine.mixture.weights))
    fitting.fit(
        engine.replaced(mixture=engine.scoring), ids[: len(ids) // 2], scoring, fitting.RATE
    )
    for each, held in folds:
        fitting.fit(each, held.ids, floats, fitting.RATE, speaker=speaker)
    engine = engine.replaced(
        mixture=fitting.exported(floats, engine.mixture),
        scoring=fitting.exported(scoring, engine.scoring),
    )
    sample, starts = ids[:_REPORTED], engine.spelling.starts
    return engine, {
        "bytes": int((starts[sample + 1] - starts[sample]).sum()),
        "float_bits": round(fitting.fit(engine, sample, floats, 0)),
        "integer_bits": round(token_bits(engine, start(engine), sample[1:]).sum()),
    }
