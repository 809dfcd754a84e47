"""Count the rows; and learn the weights, the placement and the ranking on text held out of them."""

from concurrent.futures import ThreadPoolExecutor

from cubbylm.board.admission import board_of
from cubbylm.compiled.arrays import Array
from cubbylm.errors import in_bytes
from cubbylm.format.files import Notes
from cubbylm.format.packing import pack
from cubbylm.format.schema import Engine
from cubbylm.step.cursor import start, token_bits
from cubbylm.training import budget, fitting
from cubbylm.training.borrowing import answers_in
from cubbylm.training.counting import Tally, Text
from cubbylm.training.features import fit_ranking
from cubbylm.training.held_out import MOST_HELD_OUT, SMALLEST_CORPUS, hold_out
from cubbylm.training.history_fitting import fitted_to_answers
from cubbylm.training.preparing import Prepared, Progress
from cubbylm.training.pruning import counted, fitted
from cubbylm.training.refit import refit
from cubbylm.training.settings import Settings
from cubbylm.training.sizes import Sizes

_REPORTED = 30_000  # held-out tokens on which the loss from integer weights is measured


def learn(prepared: Prepared, settings: Settings, progress: Progress) -> tuple[Engine, Notes]:
    stream, engine, table, notes, contexts = prepared
    tokens, sizes = len(stream.ids), Sizes.of(settings)
    plan, link_size = budget.plan(in_bytes(settings.memory), tokens), engine.rows.link_size
    factors = sizes.factors(tokens) if tokens >= SMALLEST_CORPUS else 0
    targets, speaker = int(stream.is_target().sum()), stream.speaker
    most_bytes = min(sizes.rows(engine, targets, factors), plan.model_bytes)

    def count(price: float, left_out: Array | None = None) -> Tally:
        passages = stream.passages()
        if left_out is not None:
            passages[left_out] = 0
        tables = {"traits": engine.traits, "atoms": engine.registry.atoms}
        text = Text(ids=stream.masked(), passages=passages, levels=stream.levels, **tables)
        return counted(text, contexts, link_size, price, most_bytes, plan.workers)

    progress("Counting")
    if factors:
        held = hold_out(stream.ids, stream.levels, settings.seed, MOST_HELD_OUT * tokens // targets)
        loose, price = fitted(count(0, held.mask), engine.board, link_size, most_bytes * 9 // 10)
        with ThreadPoolExecutor(1) as pool:
            counting = pool.submit(count, price)  # it needs nothing of what is learned meanwhile
            progress("Fitting weights")
            engine, notes["held_out"] = _with_weights(
                engine.replaced(rows=pack(loose, engine.board, link_size)), held.ids, speaker
            )
            if settings.placement == "refit":
                progress("Refitting the placement")
                board = board_of(refit(engine, table, held.ids), len(engine.board.seats))
                engine = engine.replaced(board=board, rows=pack(loose, board, link_size))
            progress("Fitting the ranking")
            engine = engine.replaced(
                ranking=fit_ranking(engine, held.ids, held.levels, factors, speaker)
            )
            if len(engine.borrowed.own_ids):
                progress("Fitting the history")
                counted_answers = answers_in(stream.ids[stream.is_target() & ~held.mask])
                earlier = counted_answers[: len(counted_answers) * settings.keep_private]
                engine = engine.replaced(history=fitted_to_answers(engine, earlier, held.ids))
            tally = counting.result()
    else:
        tally = count(0)
    progress("Packing")
    loose, _ = fitted(tally, engine.board, link_size, most_bytes)
    notes["private_successors"] = tally.withheld
    return engine.replaced(rows=pack(loose, engine.board, link_size)), notes


def _with_weights(engine: Engine, ids: Array, speaker: int) -> tuple[Engine, Notes]:
    """And what their export as integers loses."""
    scorer, sample, starts = (
        engine.replaced(mixture=engine.scoring),
        ids[:_REPORTED],
        engine.spelling.starts,
    )
    scoring, floats = (fitting.float_weights(each.mixture.weights) for each in (scorer, engine))
    fitting.fit(scorer, ids[: len(ids) // 2], scoring, fitting.RATE)
    fitting.fit(engine, ids, floats, fitting.RATE, speaker=speaker)
    engine = engine.replaced(
        mixture=fitting.exported(floats, engine.mixture),
        scoring=fitting.exported(scoring, engine.scoring),
    )
    return engine, {
        "bytes": int((starts[sample + 1] - starts[sample]).sum()),
        "float_bits": round(fitting.fit(engine, sample, floats, 0)),
        "integer_bits": round(token_bits(engine, start(engine), sample[1:]).sum()),
    }
