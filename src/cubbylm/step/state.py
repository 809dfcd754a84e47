"""What a step works in."""

from typing import Annotated

from cubbylm.board.admission import SCRATCH
from cubbylm.compiled.arrays import I32, I64, U16
from cubbylm.compiled.parts import inlined
from cubbylm.compiled.structs import Struct, reserved
from cubbylm.format.contexts import MOST_CONTEXTS
from cubbylm.format.kinds import BANK, CUES, HISTORY_CUE_STARTS, HISTORY_LEVELS, MOST_KINDS, RANKS
from cubbylm.format.rows import MOST_SHORT_LINKS, SHELF
from cubbylm.format.schema import AXES, MOST_FEATURES, RANKING_CUES, Engine
from cubbylm.pointer.history import SAMPLES, Samples
from cubbylm.pointer.recency import TOPICS
from cubbylm.pointer.routes import Copies
from cubbylm.tokens.traits import CLASSES

MOST_CANDIDATES = MOST_FOLLOWERS = 256
_HISTORY_LINKS = SAMPLES + MOST_FOLLOWERS
_MOST_LINKS = MOST_CONTEXTS * MOST_SHORT_LINKS + 2 * RANKS + TOPICS + SHELF


class Candidate(Struct):
    """An admitted token with enough votes for the ranking to judge it."""

    seat: int
    votes: int
    facts: int


class Found(Struct):
    """The stored rows that vote, by context; and the bucket and weight of every kind of row."""

    hashes: Annotated[I64, MOST_CONTEXTS]
    places: Annotated[I64, MOST_CONTEXTS]  # of a line; then of a row's links, or of a long row
    heads: Annotated[I32, MOST_CONTEXTS]
    firsts: Annotated[I32, MOST_CONTEXTS]  # the links before a row's own, in its line
    lengths: Annotated[I32, MOST_CONTEXTS]
    short_rows: int  # a bit for each context's first 16 links, then for its next 16, and so on
    long_rows: int  # a bit for each context
    buckets: Annotated[I32, MOST_KINDS]
    cues: Annotated[I32, CUES]
    products: Annotated[I64, MOST_KINDS]
    weights: Annotated[I32, MOST_KINDS]  # they sum to under 2**15


class Level(Struct):
    """The history's links from matches of about one length."""

    count: int
    latest: int  # the seat of the latest
    age: int
    agreeing: int  # how many have that seat
    streak: int  # and how many of the latest in a row
    broad: int  # the sums of their shares
    recent: int


class Consulted(Struct):
    """The history's rows. The links of matches come first, and then the last token's followers."""

    samples: Samples
    levels: Annotated[list[Level], HISTORY_LEVELS]
    matches: int
    latest_follower: int
    link_count: int
    has_voted: int
    favourite: int  # the latest sample among the longest, or -1
    seats: Annotated[I32, _HISTORY_LINKS]
    link_levels: Annotated[I32, _HISTORY_LINKS]
    broad: Annotated[I32, _HISTORY_LINKS]  # its share of each of its level's rows
    recent: Annotated[I32, _HISTORY_LINKS]
    votes: Annotated[I64, _HISTORY_LINKS]
    affinities: Annotated[I32, CLASSES]  # after the last token
    use_total: int  # of every token's uses x its affinity
    use_votes: int  # for each of those
    # As in `Found`.
    buckets: Annotated[I32, BANK]
    cues: Annotated[I32, len(HISTORY_CUE_STARTS)]
    products: Annotated[I64, BANK]
    weights: Annotated[I32, BANK]


class Step(Struct):
    found: Found
    copies: Annotated[list[Copies], 2]  # of each route with a key
    topic_votes: Annotated[I32, TOPICS]
    topic_total: int

    # The mixture. The links of every short row lie end to end, the topics' last.
    link_count: int
    placed_links: int  # all but the topics'
    link_seats: Annotated[I32, _MOST_LINKS]
    link_votes: Annotated[I32, _MOST_LINKS]  # weighted
    link_evidence: Annotated[I32, _MOST_LINKS]
    long_weights: Annotated[I32, MOST_CONTEXTS]  # what each vote of a long row counts
    floor_votes: int  # that every token has
    recent_weight: int  # what each vote of the row of recent tokens counts
    total: int  # of all votes for all tokens; below 2**45

    # What is admitted.
    centre: Annotated[I32, 2 * AXES]
    scratch: Annotated[I32, SCRATCH]
    cell_count: int
    cells: I32  # nearest first
    shelf_count: int
    shelves: I32  # those that hold an admitted token
    admitted: U16  # by shelf: a bit for each seat
    votes: I64  # by seat; meaningful on those shelves alone
    evidence: I32  # likewise: two bits for each context, for its share of that row's votes

    # The ranking.
    candidate_count: int
    candidates: Annotated[list[Candidate], MOST_CANDIDATES]
    ranking_cues: Annotated[I32, RANKING_CUES]
    feature_keys: Annotated[I64, MOST_FEATURES]
    features: I32  # (candidate, feature): where its factor is

    consulted: Consulted


@inlined
def reserve_step(head: Struct, step: Step, engine: Engine) -> None:
    seats = len(engine.board.tokens)
    step.cells = reserved(head, step.cells, len(engine.board.filled))
    step.shelves = reserved(head, step.shelves, seats // SHELF + 1)
    step.admitted = reserved(head, step.admitted, seats // SHELF)
    step.votes = reserved(head, step.votes, seats)
    step.evidence = reserved(head, step.evidence, seats)
    step.features = reserved(head, step.features, len(step.candidates) * len(engine.ranking.facts))


@inlined
def clear_step(step: Step) -> None:
    step.admitted[:] = 0
