"""The features that a new model's ranking has, and the fitting of their factors."""

from typing import Annotated, NamedTuple

import numpy as np

from cubbylm.compiled.arrays import F32, I32, U8
from cubbylm.compiled.kernels import kernel
from cubbylm.compiled.structs import Struct
from cubbylm.format import contexts as past
from cubbylm.format.schema import RANKING_ONE, Engine, Ranking
from cubbylm.step import ranking as cue
from cubbylm.step.cursor import Cursor, start
from cubbylm.step.document import is_by, push
from cubbylm.step.mixture import read
from cubbylm.step.ranking import FACT_SHIFTS, FACT_WIDTHS, find_features
from cubbylm.step.state import MOST_CANDIDATES
from cubbylm.step.tallying import admit, tally
from cubbylm.training.fitting import move
from cubbylm.training.held_out import HeldOut

_LEAST_SHARE = 12  # 1024ths. Half of this saves 0.3% of the bits, and slows a step by a tenth
_RATE, _PRIOR = 0.04, 1.0
_NEGLIGIBLE = 0.002
_NAMES_TOKEN = 1 << FACT_SHIFTS["token"]


class Feature(NamedTuple):
    facts: str = ""  # of the candidate, with commas between; "share/4" leaves out its low two bits
    cues: tuple[int, ...] = ()
    contexts: tuple[int, ...] = ()  # whose votes for the candidate it sees


FEATURES = [
    # Which rows voted for it.
    Feature("share/2", (cue.BUCKET + 2,), (2,)),
    Feature("share/2", (cue.BUCKET + 4,), (4,)),
    Feature("share/2", (cue.BUCKET + 6,), (6,)),
    Feature("share/2", (cue.BUCKET + 7,), (7,)),
    Feature("share/4", contexts=(3, 4, 7, 8, 11)),
    Feature("share/4", contexts=(6, 9, 10, 12)),
    Feature("share/4", contexts=(1, 5, 13, 14)),
    # The match that it follows, and how lately and how often this document used it.
    Feature("match/2, rank", contexts=(1, 2, 3)),
    Feature("match, sources, rank, share/4"),
    Feature("recent/2, rarity/4", contexts=(1, 2)),
    Feature("recent, rarity", (cue.IN_DOCUMENT,)),
    Feature("recent/2, share/2, rarity/2"),
    Feature("distance/2, share/2, shape"),
    Feature("distance/4, shape", (past.TOKEN_1,)),
    Feature("class, in message, recent/4"),
    Feature("token, in message, recent/2"),
    Feature("token, distance/2"),
    # Whether it fits here. No feature pairs a token with more than one word, as privacy asks.
    Feature("class", (cue.IN_SENTENCE, cue.LAST_SHAPE)),
    Feature("class", (past.CLASSES_2,)),
    Feature("class", (past.TOKEN_3,)),
    Feature("token", (cue.IN_MESSAGE, past.SPEAKER)),
    Feature("token", (past.SENTENCE,)),
    Feature("token", (past.WORD_2,)),
    Feature("token", (past.RARE_1,)),
]
DRAFTING_FEATURES = [
    *FEATURES,
    Feature("token", (past.BREAK,)),
    Feature("token", (past.BREAK, cue.LAST_CLASS)),
    Feature("token", (past.BRACKETS,)),
    Feature("token", (past.LINE,)),
    Feature("class", (past.BRACKET, cue.LAST_CLASS)),
    Feature("match, rank", (past.TOKEN_1,)),
    Feature("token, match/2"),
    Feature("match, sources, share/2", (cue.MATCH,)),
]


class _Fitted(Struct):
    values: F32
    squares: F32
    votes: Annotated[F32, MOST_CANDIDATES]


def fit_ranking(folds: list[tuple[Engine, HeldOut]], size: int, speaker: int) -> Ranking:
    """With `size` factors, a power of two. Each text is held out from its engine's rows."""
    features = DRAFTING_FEATURES if len(folds[0][0].borrowed.own_ids) else FEATURES
    ranking = Ranking(
        least_share=_LEAST_SHARE,
        facts=[sum(map(_mask, filter(None, each.facts.split(", ")))) for each in features],
        evidence=[sum(3 << 2 * context for context in each.contexts) for each in features],
        cues=np.transpose([(*each.cues, past.NOTHING, past.NOTHING)[:2] for each in features]),
        factors=np.zeros(size, np.uint8),
    )
    fitted = _Fitted(values=np.ones(size), squares=np.full(size, _PRIOR))
    for engine, held in folds:
        engine = engine.replaced(ranking=ranking)
        _fit(engine, start(engine), held.ids, held.levels, fitted, speaker)
    return ranking.replaced(factors=np.clip(np.rint(fitted.values * RANKING_ONE), 1, 255))


def _mask(fact: str) -> int:
    name, _, divisor = fact.partition("/")
    return (1 << FACT_WIDTHS[name]) - int(divisor or 1) << FACT_SHIFTS[name]


@kernel
def _fit(
    engine: Engine, cursor: Cursor, ids: I32, levels: U8, fitted: _Fitted, speaker: int
) -> None:
    """A candidate earns 1 if it is the true token, and spends its share of the new total."""
    document, step, facts = cursor.document, cursor.step, engine.ranking.facts
    for at in range(1, len(ids)):
        if not is_by(document, speaker):
            push(engine, document, ids[at])
            continue
        read(engine, document, step)
        admit(engine, step, engine.cells)
        tally(engine, document, step)
        find_features(engine, document, step)
        total = float(step.total)
        for number in range(step.candidate_count):
            one = other = np.float32(1)
            for place in range(number * len(facts), (number + 1) * len(facts), 2):
                one *= fitted.values[step.features[place]]
                other *= fitted.values[step.features[place + 1]]
            fitted.votes[number] = step.candidates[number].votes * one * other
            total += fitted.votes[number] - step.candidates[number].votes
        for number in range(step.candidate_count):
            earned = step.candidates[number].seat == engine.board.seats[ids[at]]
            difference = np.float32(earned - fitted.votes[number] / total)
            for feature in range(len(facts) if abs(difference) > _NEGLIGIBLE else 0):
                if not (
                    levels[at] and facts[feature] & _NAMES_TOKEN
                ):  # a private word teaches no token
                    place = step.features[number * len(facts) + feature]
                    move(fitted.values, fitted.squares, place, difference, np.float32(_RATE))
        push(engine, document, ids[at])
