"""The route that needs no key: a row of the recent tokens, and one of the latest rare words."""

from typing import Annotated

from cubbylm.compiled.arrays import I32
from cubbylm.compiled.parts import inlined
from cubbylm.compiled.structs import Struct, reserved
from cubbylm.format.schema import REACH, Engine
from cubbylm.pointer.window import FIRST, Window
from cubbylm.tokens.traits import CLASSES, SUFFIX

TOPICS = 32
_TOPICAL = 10  # bits of rarity
# A token votes 21 at first. Its vote decays in steps, so only four old tokens change at a time.
_AGES, _DECAY, _FRESH = (32, 128, 512, REACH), (12, 6, 2, 1), 21
_EVICTIONS = 1 << 15  # more than the tokens that are ever taken back


class Recency(Struct):
    total: int
    topic_count: int
    topics: Annotated[I32, TOPICS]  # the latest rare word starts, as seat x CLASSES + class
    votes: I32  # by seat
    evicted: I32  # a ring of the topics that later ones replaced


@inlined
def reserve_recency(head: Struct, recency: Recency, engine: Engine) -> None:
    recency.votes = reserved(head, recency.votes, len(engine.board.tokens))
    recency.evicted = reserved(head, recency.evicted, _EVICTIONS)


@inlined
def clear_recency(recency: Recency) -> None:
    recency.total = recency.topic_count = 0
    recency.topics[:] = recency.votes[:] = 0


@inlined
def copy_recency(source: Recency, copy: Recency) -> None:
    """The copy cannot take back what the source has seen."""
    copy.total, copy.topic_count = source.total, source.topic_count
    copy.topics[:], copy.votes[:] = source.topics, source.votes


@inlined
def age(engine: Engine, window: Window, recency: Recency, sign: int) -> None:
    """Count the window's last token; or, with a `sign` of -1, take it back."""
    seats, traits, token = engine.board.seats, engine.traits, window.tokens[window.position]
    recency.votes[seats[token]] += sign * _FRESH
    recency.total += sign * _FRESH
    for step in range(len(_AGES)):
        old = window.position - _AGES[step]
        if old >= FIRST:
            recency.votes[seats[window.tokens[old]]] -= sign * _DECAY[step]
            recency.total -= sign * _DECAY[step]

    if (
        (traits.rarity[token] >= _TOPICAL)
        & (traits.shapes[token] != SUFFIX)
        & (traits.classes[token] > 0)
    ):
        count = recency.topic_count - (sign < 0)
        slot, kept = count & TOPICS - 1, count & _EVICTIONS - 1
        if sign > 0:
            recency.evicted[kept] = recency.topics[slot]
            recency.topics[slot] = seats[token] * CLASSES + traits.classes[token]
        else:
            recency.topics[slot] = recency.evicted[kept]
        recency.topic_count += sign
