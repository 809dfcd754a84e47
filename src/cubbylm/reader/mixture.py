"""The first half of a step: read the contexts' rows, add the pointer's, and weigh them all."""

from cubbylm.compiled.jit import Array, Record, inlined
from cubbylm.compiled.lanes import gather, load, numbered, prefetch, store, total, where, wide
from cubbylm.pointer.routes import NLET, RANKS, RECENCY, SHARED_ATOM, nlet_route, shared_atom_route
from cubbylm.pointer.window import TOPICS, clear, enter
from cubbylm.reader.contexts import CONTEXT_COUNT, advance, context_keys
from cubbylm.reader.rows import ROW_TOTAL, bucket_of, line_of, look_up, seat_votes
from cubbylm.reader.state import Cursor, Reader
from cubbylm.reader.weights import (
    COPIED,
    COPIED_KINDS,
    FLOOR,
    KINDS,
    RECENT,
    TOPIC,
    copy_bucket,
    find_cues,
    half_octave,
    weigh,
)
from cubbylm.text.traits import CLASSES, SUFFIX
from cubbylm.text.vocabulary import BOUNDARY

_TOPICAL = 10  # bits of rarity


@inlined
def push(reader: Reader, cursor: Cursor, token: int) -> None:
    """Append a token to the document."""
    traits, atom = reader.traits, reader.registry.atoms[token]
    if token == BOUNDARY:
        clear(cursor.window)
    advance(cursor.step.past, traits, token, atom)
    topical = (traits.rarity[token] >= _TOPICAL) & (traits.shapes[token] != SUFFIX)
    enter(cursor.window, reader.board.seats, token, atom, traits.classes[token] * topical)


@inlined
def point(reader: Reader, cursor: Cursor) -> None:
    """Make the pointer's rows and write their buckets."""
    step, trail, logs, routes = (
        cursor.step,
        cursor.window.trail,
        reader.registry.logs,
        reader.routes,
    )
    copies, counts = step.copies, step.copy_counts
    counts[0] = nlet_route(trail, logs, routes, copies) if routes & NLET else 0
    counts[1] = (
        shared_atom_route(trail, logs, routes, copies[RANKS:]) if routes & SHARED_ATOM else 0
    )
    store(step.buckets, COPIED, numbered(COPIED_KINDS) * 0)
    for route in range(2):
        for rank in range(route * RANKS, route * RANKS + counts[route]):
            step.buckets[COPIED + rank] = copy_bucket(copies[rank], reader.traits)

    # A topic votes as much as its class is likely after the last token.
    classes = load(trail.topics, 0, TOPICS) & CLASSES - 1
    votes = gather(reader.traits.affinity, classes + step.past.tokens[0] * CLASSES)
    store(step.topic_votes, 0, votes)
    step.topic_total = total(votes)
    switched_on = routes & RECENCY > 0
    step.buckets[RECENT] = half_octave(trail.recent_total) * switched_on
    step.buckets[TOPIC] = half_octave(step.topic_total) * switched_on


@inlined
def request_entries(reader: Reader, past: Record, keys: Array) -> None:
    """Write the contexts' keys, and start fetching their lines of the index."""
    context_keys(past, reader.traits, keys)
    for context in range(CONTEXT_COUNT):
        prefetch(reader.rows.entries, line_of(reader.rows.entries, keys[context]))


@inlined
def find_entries(reader: Reader, keys: Array) -> None:
    """Replace each key by its entry."""
    for context in range(CONTEXT_COUNT):
        keys[context] = look_up(reader.rows, keys[context])


@inlined
def read(reader: Reader, cursor: Cursor) -> None:
    """Find and weigh the rows that vote on the next token."""
    request_entries(reader, cursor.step.past, cursor.step.entries)
    point(reader, cursor)  # while those lines are on their way
    find_entries(reader, cursor.step.entries)
    mix(reader, cursor)


@inlined
def mix(reader: Reader, cursor: Cursor) -> None:
    """Settle what a vote of each row is worth."""
    step = cursor.step
    for context in range(CONTEXT_COUNT):
        step.buckets[context] = bucket_of(step.entries[context])
    step.buckets[FLOOR] = 1
    find_cues(step, reader.traits)
    weigh(step, reader.weights)

    # Three rows have totals of their own, so their votes are rescaled to ROW_TOTAL.
    weights, kinds = load(step.weights, 0, KINDS), numbered(KINDS)
    store(step.worth, 0, wide(weights) * where(kinds < COPIED, 1, ROW_TOTAL))
    votes = total(where((kinds < FLOOR) | (kinds >= COPIED), weights, 0)) * ROW_TOTAL
    for kind, row_total, least in (
        (FLOOR, len(reader.board.seats), 1),
        (RECENT, cursor.window.trail.recent_total, 0),
        (TOPIC, max(step.topic_total, 1), 0),
    ):
        step.worth[kind] = max(step.weights[kind] * ROW_TOTAL // row_total, least)
        votes += step.worth[kind] * row_total
    step.total = votes


@inlined
def row_votes(reader: Reader, cursor: Cursor, token: int, votes: Array) -> int:
    """Write each row's own votes for one token, and return the mixture's. Needs no admission."""
    step, seat = cursor.step, reader.board.seats[token]
    for context in range(CONTEXT_COUNT):
        entry = step.entries[context]
        votes[context] = seat_votes(reader.rows, entry, seat) if entry else 0
    votes[FLOOR] = 1
    votes[RECENT] = cursor.window.recent[seat]
    topics = load(cursor.window.trail.topics, 0, TOPICS) - seat * CLASSES
    is_token = (topics >= 0) & (topics < CLASSES)
    votes[TOPIC] = total(where(is_token, load(step.topic_votes, 0, TOPICS), 0))
    for rank in range(COPIED_KINDS):
        votes[COPIED + rank] = step.copies[rank].token == token
    return total(load(step.worth, 0, KINDS) * load(votes, 0, KINDS))
