"""After the ranking, add the history's votes, if the document has one.

The model is one more row here, so that a history can outvote all that training taught. Each length
of match has two rows: a broad one, and one that heeds mostly its latest places.
"""

from cubbylm.compiled.lanes import bit_length, load, numbered, repeated, store, total, where, wide
from cubbylm.compiled.parts import called, inlined
from cubbylm.format import kinds
from cubbylm.format.contexts import TOKEN_1
from cubbylm.format.kinds import BANK, HISTORY_CUE_STARTS, HISTORY_LEVELS, MERITS
from cubbylm.format.rows import SHELF
from cubbylm.format.schema import Engine
from cubbylm.pointer.history import MERIT_BITS, History, find_samples, request_samples
from cubbylm.pointer.window import Window
from cubbylm.step.document import Document
from cubbylm.step.mixture import model_votes, read
from cubbylm.step.state import MOST_FOLLOWERS, Consulted, Step
from cubbylm.step.weights import half_octave, match_level, weigh
from cubbylm.tokens.traits import CLASSES, SHAPES

MODEL, USES, FIRST_LEVEL = range(3)
_MOST_VOTES = 1 << 43
_LEAST_MODEL = 256  # it keeps one part in this many of the weight


@inlined
def _level(length: int) -> int:
    """Level 0 is for the last token alone. Then come 2, 3, 4, 6, 10 and 20 tokens or more."""
    return min(length, 4) - 1 + (length >= 6) + (length >= 10) + (length >= 20)


@inlined
def _link_samples(engine: Engine, consulted: Consulted) -> int:
    """Returns the number of the latest sample among the longest, or -1."""
    samples, count, best, longest = consulted.samples, 0, -1, 1
    for at in range(samples.count):
        length = samples.vouched[at]
        if length >= 2:
            level, seat = _level(length), engine.board.seats[samples.tokens[at]]
            row = consulted.levels[level]
            if row.count == 0:
                row.latest, row.age = seat, samples.ages[at]
            row.streak += (seat == row.latest) & (row.streak == row.count)
            row.agreeing += seat == row.latest
            broad, recent = 4096 // (row.count + 8), 4096 >> min(row.count, 12)
            row.count, row.broad, row.recent = row.count + 1, row.broad + broad, row.recent + recent
            consulted.seats[count], consulted.link_levels[count] = seat, level
            consulted.broad[count], consulted.recent[count], count = broad, recent, count + 1
            best, longest = (at, length) if length > longest else (best, longest)
    consulted.link_count = consulted.matches = count
    return best


@inlined
def _link_followers(history: History, window: Window, consulted: Consulted) -> None:
    """Level 0's second row is of those that followed the last two atoms: more than a line holds."""
    atom, before = window.atoms[window.position], window.atoms[window.position - 1] or -1
    depth, seen, row = history.depth, history.follower_counts[atom], consulted.levels[0]
    ring, at = history.followers[atom * depth :], consulted.link_count
    row.count, row.latest = min(seen, depth), ring[seen - 1 & depth - 1] & 0xFFFF
    broads = pairs = agreeing = repeated(0, SHELF)
    for first in range(0, row.count, SHELF):
        ranks = (numbered(SHELF) * -1 + (seen - 1 - first)) & depth - 1
        entries, is_held = load(ring, first, SHELF), ranks < row.count
        lately = where(ranks < 16, (ranks - 16) * (ranks - 16), 0)
        broad = where(is_held, lately - ranks + 2 * MOST_FOLLOWERS, 0)
        pair = where(entries >> 16 & 0xFFFF == before, broad, 0)
        store(consulted.seats, at + first, entries & 0xFFFF)
        store(consulted.link_levels, at + first, repeated(0, SHELF))
        store(consulted.broad, at + first, broad)
        store(consulted.recent, at + first, pair)
        broads, pairs = broads + broad, pairs + pair
        agreeing += where(is_held & (entries & 0xFFFF == row.latest), 1, 0)
    row.broad, row.recent, row.agreeing = total(broads), total(pairs), total(agreeing)
    consulted.link_count += row.count
    consulted.latest_follower = at + (seen - 1 & depth - 1)


@inlined
def _write_buckets(history: History, consulted: Consulted) -> None:
    buckets = consulted.buckets
    buckets[MODEL], buckets[USES] = 1, bit_length(history.use_count)
    for level in range(HISTORY_LEVELS):
        row = consulted.levels[level]
        amount, agreement = half_octave(row.count), 4 * row.agreeing // max(row.count, 1)
        age = min(max(bit_length(row.age) - 6, 0) >> 2, 3)
        buckets[FIRST_LEVEL + 2 * level] = (min(amount, 16) * 5 + agreement) * (amount > 0)
        recent = (min(amount, 7) * 7 + min(half_octave(row.streak), 6)) * 4 + age
        buckets[FIRST_LEVEL + 2 * level + 1] = recent * (amount > 0)
    pairs = half_octave(consulted.levels[0].recent + 255 >> 8)
    buckets[FIRST_LEVEL + 1] = pairs * 8 + min(half_octave(consulted.matches) >> 1, 7) * (pairs > 0)


@called
def find_history_cues(engine: Engine, document: Document, step: Step, history: History) -> None:
    """Most are about the favourite: the latest token to follow the longest match."""
    consulted, traits, copies = step.consulted, engine.traits, step.copies[0]
    cues, samples, best = consulted.cues, consulted.samples, consulted.favourite
    level = _level(samples.vouched[best]) if best >= 0 else 0
    row = consulted.levels[level]
    seat = engine.board.seats[samples.tokens[best]] if best >= 0 else row.latest
    token, per_vote, top = max(engine.board.tokens[seat], 0), (1 << 56) // step.total, 0
    for candidate in step.candidates[: step.candidate_count]:
        top = max(top, candidate.votes)
    share = min(bit_length(model_votes(engine, document, step, seat) * per_vote >> 44), 12)
    streak, copied = min(half_octave(row.streak), 7), copies.ranked[0]
    cues[0] = (level * 8 + streak) * 2 + (row.streak == row.count)
    cues[1] = level * 13 + share
    cues[2] = streak * 13 + share
    cues[3] = level * 20 + (step.found.cues[kinds.DEPTH] >> 3)
    match = match_level(copied.matched) * 2 + (copied.token == token) if copies.count else 0
    cues[4] = level * 22 + match
    cues[5] = traits.shapes[document.past[TOKEN_1]] * SHAPES + traits.shapes[token]
    cues[6] = min(bit_length(min(history.count, len(history.text)) >> 5), 19)
    cues[7] = level * 9 + min((top * per_vote >> 53) + (top > 0), 8)
    cues[8] = level * 24 + (min(bit_length(samples.ages[best]), 23) if best >= 0 else 0)
    merit = min(max(history.merit >> MERIT_BITS - 5, 0), MERITS - 1)
    cues[9] = merit * 4 + min(bit_length(history.gauged >> 4) >> 1, 3)
    cues[10] = (merit * 3 + min(streak >> 1, 2)) * 4 + min(share // 3, 3)
    cues[11] = merit * 6 + min(cues[6] // 3, 5)
    for cue in range(len(cues)):
        cues[cue] += HISTORY_CUE_STARTS[cue]


@called
def find_history_rows(engine: Engine, document: Document, step: Step, history: History) -> None:
    consulted, window = step.consulted, document.window
    for row in consulted.levels:
        row.count = row.agreeing = row.streak = row.broad = row.recent = row.age = 0
    find_samples(history, window, consulted.samples)
    consulted.favourite = _link_samples(engine, consulted)
    _link_followers(history, window, consulted)
    affinities = engine.traits.affinity[engine.traits.groups[document.past[TOKEN_1]] * CLASSES :]
    store(consulted.affinities, 0, load(affinities, 0, CLASSES) + 1)
    consulted.use_total = total(
        load(consulted.affinities, 0, CLASSES) * load(history.class_uses, 0, CLASSES)
    )
    _write_buckets(history, consulted)


@inlined
def read_with_history(engine: Engine, document: Document, step: Step) -> None:
    """As `read`. The history's tokens can then be admitted, but have no votes until `consult`."""
    for history in document.history:
        request_samples(history, document.window, step.consulted.samples)
    read(engine, document, step)
    for history in document.history:
        find_history_rows(engine, document, step, history)


@called
def consult(engine: Engine, document: Document, step: Step) -> None:
    """The model's votes stay as they are, and the history's are scaled to them."""
    for history in document.history:
        consulted = step.consulted
        find_history_cues(engine, document, step, history)
        weigh(engine.history, BANK, BANK, consulted)
        weights, each = consulted.weights, consulted.products
        whole = total(load(weights, 0, BANK))
        scale = step.total // max(weights[MODEL], whole // _LEAST_MODEL, 1)
        scale, uses = min(scale, _MOST_VOTES // max(whole, 1)), consulted.use_total
        consulted.has_voted = 1
        consulted.use_votes = scale * weights[USES] // max(uses, 1)
        step.total += consulted.use_votes * uses
        for level in range(HISTORY_LEVELS):
            row, kind = consulted.levels[level], FIRST_LEVEL + 2 * level
            if row.count:
                each[kind] = scale * weights[kind] // row.broad
                each[kind + 1] = scale * weights[kind + 1] // max(row.recent, 1)
                step.total += each[kind] * row.broad + each[kind + 1] * row.recent
        for at in range(consulted.matches):
            kind = FIRST_LEVEL + 2 * consulted.link_levels[at]
            consulted.votes[at] = (
                each[kind] * consulted.broad[at] + each[kind + 1] * consulted.recent[at]
            )
        for at in range(consulted.matches, consulted.link_count, SHELF):
            broad = wide(load(consulted.broad, at, SHELF)) * each[FIRST_LEVEL]
            recent = wide(load(consulted.recent, at, SHELF)) * each[FIRST_LEVEL + 1]
            store(consulted.votes, at, broad + recent)


@inlined
def fitting_uses(history: History, consulted: Consulted, seat: int) -> int:
    """Each use of a token counts as much as its class is likely after the last one."""
    return history.uses[seat] // CLASSES * consulted.affinities[history.uses[seat] % CLASSES]


@inlined
def history_votes(document: Document, consulted: Consulted, seat: int) -> int:
    votes = 0
    for history in document.history:
        votes = fitting_uses(history, consulted, seat) * consulted.use_votes
        for at in range(consulted.link_count):
            votes += consulted.votes[at] * (consulted.seats[at] == seat)
    return votes
