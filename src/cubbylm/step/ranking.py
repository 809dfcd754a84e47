"""The last part of a step: judge each admitted token that has a chance on its own evidence.

A candidate's votes are multiplied by one learned factor for each feature. Divided by the new total,
this has the form of a log-linear model.
"""

import itertools

from cubbylm.compiled.lanes import bit_length, bits, load, lowest_bit, store
from cubbylm.compiled.parts import called, inlined
from cubbylm.format import contexts as field
from cubbylm.format import kinds
from cubbylm.format.contexts import FIELDS, MOST_CONTEXTS
from cubbylm.format.kinds import RANKS
from cubbylm.format.rows import SHELF
from cubbylm.format.schema import FEATURE_BANK, Engine
from cubbylm.pointer.window import horizon, last_position
from cubbylm.step.consulting import consult, history_votes, read_with_history
from cubbylm.step.document import Document
from cubbylm.step.mixture import model_votes
from cubbylm.step.state import MOST_CANDIDATES, Step
from cubbylm.step.tallying import admit, tally, tally_history
from cubbylm.step.weights import half_octave, match_level

# A candidate's facts are one number. A model's features are masks over it, so new ones go last.
FACT_WIDTHS = {
    "token": 18,
    "class": 6,
    "subclass": 8,
    "shape": 3,
    "rarity": 4,
    "share": 4,  # of the votes, in half octaves
    "distance": 4,  # to its last use in the document, in octaves; 0 for none
    "recent": 4,  # its votes in the row of recent tokens, in half octaves
    "in message": 1,
    "match": 4,  # the longest that it follows
    "sources": 2,
    "rank": 2,  # among the pointer's copies
}
FACT_SHIFTS = dict(
    zip(FACT_WIDTHS, itertools.accumulate(FACT_WIDTHS.values(), initial=0), strict=False)
)
(
    _,
    _CLASS,
    _SUBCLASS,
    _SHAPE,
    _RARITY,
    _SHARE,
    _DISTANCE,
    _RECENT,
    _IN_MESSAGE,
    _MATCH,
    _SOURCES,
    _RANK,
) = FACT_SHIFTS.values()
# A feature's cues are fields of the past, or these.
(
    DEPTH, MATCH, LAST_SHAPE, LAST_CLASS, SECOND_CLASS, IN_SENTENCE, IN_MESSAGE, IN_DOCUMENT,
    CANDIDATES, BUCKET,
) = range(FIELDS, FIELDS + 10)  # fmt: skip
"""From BUCKET on, there is one for each context."""

MOST_VOTES = 1 << 37


@inlined
def _choose_candidates(engine: Engine, step: Step) -> None:
    least, count = step.total * engine.ranking.least_share >> 10, 0
    for first in range(0, step.shelf_count, 4):  # four shelves to a loop, for fewer wrong guesses
        lanes = 0
        for at in range(first, min(first + 4, step.shelf_count)):
            shelf = step.shelves[at]
            is_likely = bits(load(step.votes, shelf * SHELF, SHELF) > least) & step.admitted[shelf]
            lanes |= is_likely << (at - first) * SHELF
        while lanes and count < MOST_CANDIDATES:
            lane, lanes = lowest_bit(lanes), lanes & lanes - 1
            step.candidates[count].seat = step.shelves[first + (lane >> 4)] * SHELF + (lane & 15)
            count += 1
    step.candidate_count = count


@inlined
def _describe(engine: Engine, document: Document, step: Step) -> None:
    """Write each candidate's facts."""
    traits, window, copies = engine.traits, document.window, step.copies[0]
    per_vote, in_message = (1 << 56) // step.total, document.past[field.IN_MESSAGE]
    copied = load(copies.ranked_tokens, 0, RANKS)
    for candidate in step.candidates[: step.candidate_count]:
        seat = candidate.seat
        token, candidate.votes = engine.board.tokens[seat], step.votes[seat]
        distance = window.position - last_position(window, engine.registry.atoms[token])
        is_used = distance <= horizon(window)
        facts = token | traits.classes[token] << _CLASS | traits.subclasses[token] << _SUBCLASS
        facts |= traits.shapes[token] << _SHAPE | min(traits.rarity[token], 15) << _RARITY
        facts |= min(half_octave(candidate.votes * per_vote >> 48), 15) << _SHARE
        facts |= min(bit_length(distance) + 1, 15) * is_used << _DISTANCE
        facts |= min(half_octave(document.recency.votes[seat] >> 1), 15) << _RECENT
        facts |= (is_used & (distance < in_message)) << _IN_MESSAGE
        rank = lowest_bit(bits(copied == token) | 1 << RANKS)
        copy = copies.ranked[rank & RANKS - 1]
        as_copy = match_level(copy.matched) << _MATCH | min(copy.sources, 3) << _SOURCES
        candidate.facts = facts | (as_copy | min(rank, 3) << _RANK) * (rank < copies.count)


@inlined
def _key_features(engine: Engine, document: Document, step: Step) -> None:
    """Hash each feature's two cues, which all the candidates share."""
    past, cues, ranking = document.past, step.ranking_cues, engine.ranking
    store(cues, 0, load(past, 0, FIELDS))
    store(cues, BUCKET, load(step.found.buckets, 0, MOST_CONTEXTS) + 7 >> 3)
    cues[DEPTH], cues[MATCH] = step.found.cues[kinds.DEPTH], step.found.cues[kinds.MATCH] >> 3
    cues[LAST_SHAPE] = engine.traits.shapes[past[field.TOKEN_1]]
    cues[LAST_CLASS], cues[SECOND_CLASS] = past[field.CLASSES_2] & 0xFF, past[field.CLASSES_2] >> 8
    cues[IN_SENTENCE] = half_octave(past[field.IN_SENTENCE])
    cues[IN_MESSAGE] = min(bit_length(past[field.IN_MESSAGE]), 8)
    cues[IN_DOCUMENT] = min(bit_length(past[field.IN_DOCUMENT] >> 3), 9)
    cues[CANDIDATES] = half_octave(step.candidate_count)
    features = len(ranking.facts)
    for at in range(features):
        both = cues[ranking.cues[at]] << 32 ^ cues[ranking.cues[features + at]]
        step.feature_keys[at] = field.mix(at * 0x2545F4914F6CDD1D, both)


@inlined
def _hash_features(engine: Engine, step: Step) -> None:
    ranking, features = engine.ranking, len(engine.ranking.facts)
    for number in range(step.candidate_count):
        candidate = step.candidates[number]
        for first in range(0, features, FEATURE_BANK):
            facts = load(ranking.facts, first, FEATURE_BANK) & candidate.facts
            evidence = load(ranking.evidence, first, FEATURE_BANK) & step.evidence[candidate.seat]
            keys = (load(step.feature_keys, first, FEATURE_BANK) ^ facts) * -0x61C8864680B583EB
            keys += evidence * 0x2545F4914F6CDD1D
            places = keys >> 65 - bit_length(len(ranking.factors)) & len(ranking.factors) - 1
            store(step.features, number * features + first, places)


@called
def find_features(engine: Engine, document: Document, step: Step) -> None:
    """Choose the candidates among the tallied tokens, and write where each one's factors are."""
    _choose_candidates(engine, step)
    _describe(engine, document, step)
    _key_features(engine, document, step)
    _hash_features(engine, step)


@inlined
def _reweigh(engine: Engine, step: Step) -> None:
    factors, features = engine.ranking.factors, len(engine.ranking.facts)
    for number in range(step.candidate_count):
        candidate, places = step.candidates[number], step.features[number * features :]
        votes = candidate.votes
        for at in range(0, features, 4):  # four factors come to under 2**32, in 2**24ths
            product = factors[places[at]] * factors[places[at + 1]]
            product *= factors[places[at + 2]] * factors[places[at + 3]]
            votes = min(votes * (product >> 8) >> 16, MOST_VOTES)
        step.total += max(votes, 1) - candidate.votes
        candidate.votes = step.votes[candidate.seat] = max(votes, 1)


@called
def vote(engine: Engine, document: Document, step: Step, cells: int) -> None:
    """Run a whole step, and leave the tokens of `cells` cells admitted and tallied.

    The ranking always judges what the model's own number of cells admits.
    """
    read_with_history(engine, document, step)
    is_ranked = len(engine.ranking.facts) > 0
    if is_ranked:
        admit(engine, step, engine.cells)
        tally(engine, document, step)
        find_features(engine, document, step)
        _reweigh(engine, step)
    consult(engine, document, step)
    if cells != engine.cells or not is_ranked:
        admit(engine, step, cells)
        tally(engine, document, step)
    elif step.consulted.has_voted:
        tally_history(document, step)


@called
def votes_for(engine: Engine, document: Document, step: Step, token: int) -> int:
    """After `vote`, any token's votes."""
    seat = engine.board.seats[token]
    return model_votes(engine, document, step, seat) + history_votes(document, step.consulted, seat)
