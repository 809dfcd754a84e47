"""The first part of a step: read the contexts' rows, add the pointer's, and weigh them all."""

from cubbylm.compiled.lanes import (
    Lanes,
    gather,
    load,
    lowest_bit,
    numbered,
    repeated,
    store,
    total,
    where,
    wide,
)
from cubbylm.compiled.parts import called, inlined
from cubbylm.format import rows as stored
from cubbylm.format.contexts import TOKEN_1, hash_contexts
from cubbylm.format.kinds import NLET, RECENCY, SHARED_ATOM, first_kind
from cubbylm.format.rows import ROW_TOTAL, SHELF
from cubbylm.format.schema import Engine
from cubbylm.pointer.recency import TOPICS
from cubbylm.pointer.routes import nlet_route, shared_atom_route
from cubbylm.step.document import Document
from cubbylm.step.finding import find_rows, long_weight, next_links, request_lines
from cubbylm.step.state import Step
from cubbylm.step.weights import add_match_cues, copy_bucket, find_cues, half_octave, weigh_rows
from cubbylm.tokens.traits import CLASSES


@inlined
def _point(engine: Engine, document: Document, step: Step) -> None:
    """Make the pointer's rows, and write their buckets."""
    window, logs, routes, traits = (
        document.window,
        engine.registry.logs,
        engine.mixture.routes,
        engine.traits,
    )
    if routes & NLET:
        nlet_route(window, logs, routes, step.copies[0])
    if routes & SHARED_ATOM:
        shared_atom_route(window, logs, routes, step.copies[1])
    for route in range(2):
        copies, first = (
            step.copies[route],
            first_kind(engine.mixture.contexts, routes, NLET << route),
        )
        for rank in range(copies.count):
            step.found.buckets[first + rank] = copy_bucket(copies.ranked[rank], traits)
    if routes & RECENCY:  # a topic votes as much as its class is likely after the last token
        classes = load(document.recency.topics, 0, TOPICS) & CLASSES - 1
        votes = gather(traits.affinity, classes + traits.groups[document.past[TOKEN_1]] * CLASSES)
        store(step.topic_votes, 0, votes)
        step.topic_total, first = total(votes), first_kind(engine.mixture.contexts, routes, RECENCY)
        step.found.buckets[first] = half_octave(document.recency.total)
        step.found.buckets[first + 1] = half_octave(step.topic_total)


@inlined
def evidence_of(roots: Lanes, context: int) -> Lanes:
    """0 for no vote, and then 1, 2 or 3 for a share of the row of up to 6%, 25% or more."""
    return where(roots > 129, 129, roots) + 63 >> 6 << 2 * context


@inlined
def mix_stored(engine: Engine, step: Step) -> None:
    """Begin the mixture, with the floor and the contexts' rows as they are now weighed."""
    rows, short_rows, count, summed = (
        engine.rows,
        step.found.short_rows,
        0,
        wide(repeated(0, SHELF)),
    )
    while short_rows:
        context, length, seats, roots = next_links(rows, step.found, short_rows)
        votes, short_rows = roots * roots * step.found.weights[context], short_rows & short_rows - 1
        store(step.link_seats, count, seats)
        store(step.link_votes, count, votes)
        store(step.link_evidence, count, evidence_of(roots, context))
        summed, count = summed + votes, count + length
    tokens, long_rows = len(engine.board.seats), step.found.long_rows
    step.floor_votes = max(step.found.weights[engine.mixture.contexts] * ROW_TOTAL // tokens, 1)
    whole = total(summed) + step.floor_votes * tokens
    while long_rows:
        context, long_rows = lowest_bit(long_rows), long_rows & long_rows - 1
        step.long_weights[context], more = long_weight(rows, step.found, context)
        whole += more
    step.link_count = step.placed_links = count
    step.consulted.link_count = step.consulted.has_voted = 0
    step.total, step.recent_weight, step.candidate_count = whole, 0, 0


@inlined
def mix_pointed(engine: Engine, document: Document, step: Step) -> None:
    """Add the pointer's rows. Those of recency have totals of their own, so they are rescaled."""
    count, whole = step.link_count, step.total
    for route in range(2):
        copies = step.copies[route]
        first = first_kind(engine.mixture.contexts, engine.mixture.routes, NLET << route)
        for rank in range(copies.count):
            votes = step.found.weights[first + rank] * ROW_TOTAL
            step.link_seats[count] = engine.board.seats[copies.ranked[rank].token]
            step.link_votes[count], step.link_evidence[count] = votes, 0
            count, whole = count + 1, whole + votes
    step.placed_links = count
    if engine.mixture.routes & RECENCY:
        recency, first = (
            document.recency,
            first_kind(engine.mixture.contexts, engine.mixture.routes, RECENCY),
        )
        step.recent_weight = step.found.weights[first] * ROW_TOTAL // recency.total
        each = step.found.weights[first + 1] * ROW_TOTAL // max(step.topic_total, 1)
        store(step.link_seats, count, load(recency.topics, 0, TOPICS) >> 6)
        store(step.link_votes, count, load(step.topic_votes, 0, TOPICS) * each)
        count += TOPICS
        whole += step.recent_weight * recency.total + each * step.topic_total
    step.link_count, step.total = count, whole


@inlined
def find_all_rows(engine: Engine, document: Document, step: Step) -> None:
    """The rows that vote on the next token, with their buckets and the step's cues."""
    hash_contexts(engine.mixture.links, document.past, step.found.hashes)
    request_lines(engine.rows, engine.mixture, step.found)
    _point(engine, document, step)  # while those lines are on their way
    find_rows(engine.rows, engine.mixture, step.found)
    find_cues(engine.traits, engine.mixture, document.past, step.found)
    if step.copies[0].count:
        add_match_cues(engine.traits, document.past[TOKEN_1], step.copies[0], step.found)


@called
def read(engine: Engine, document: Document, step: Step) -> None:
    """Find the rows, weigh them and mix them."""
    find_all_rows(engine, document, step)
    weigh_rows(engine.mixture, step.found)
    mix_stored(engine, step)
    mix_pointed(engine, document, step)


@inlined
def mixed_votes(engine: Engine, document: Document, step: Step, seat: int) -> int:
    """One seat's votes before the ranking. It need not be admitted."""
    summed, long_rows = repeated(0, SHELF), step.found.long_rows
    for first in range(0, step.link_count, SHELF):
        is_link = numbered(SHELF) < step.link_count - first
        is_its = is_link & (load(step.link_seats, first, SHELF) == seat)
        summed += where(is_its, load(step.link_votes, first, SHELF), 0)
    votes = (
        total(wide(summed)) + step.floor_votes + document.recency.votes[seat] * step.recent_weight
    )
    while long_rows:
        context, long_rows = lowest_bit(long_rows), long_rows & long_rows - 1
        root = stored.seat_root(engine.rows, step.found.places[context], seat)
        votes += root * root * step.long_weights[context]
    return votes


@called
def model_votes(engine: Engine, document: Document, step: Step, seat: int) -> int:
    """After the ranking too, but without the history's."""
    for candidate in step.candidates[: step.candidate_count]:
        if candidate.seat == seat:
            return candidate.votes
    return mixed_votes(engine, document, step, seat)
