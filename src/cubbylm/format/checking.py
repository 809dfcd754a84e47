"""Kernels check no bounds, so loading checks every offset that one will follow."""

import numpy as np

from cubbylm.compiled.arrays import I32, U32, Array
from cubbylm.compiled.kernels import kernel
from cubbylm.compiled.lanes import bits, numbered, set_bits, total, where
from cubbylm.compiled.parts import called, inlined
from cubbylm.compiled.spans import viewed
from cubbylm.format import rows as layout
from cubbylm.format import schema
from cubbylm.format.contexts import FIELDS, LINK, MOST_CONTEXTS, NESTED
from cubbylm.format.kinds import (
    BANK,
    CUE_STARTS,
    HISTORY_CUE_ROWS,
    IDENTITY,
    LAST_TOKEN,
    padded_kinds,
)
from cubbylm.format.rows import DIRECTORY_WORD, SHELF, Rows
from cubbylm.format.schema import Board, Engine, Mixture, Ranking, Weights
from cubbylm.tokens.borrowed import FIRST_BORROWED, Borrowed
from cubbylm.tokens.characters import ASCII, BROKEN, CURLY, NO_CHARACTER, STRAIGHT, Characters
from cubbylm.tokens.slips import Slips
from cubbylm.tokens.spelling import BREAKS, MARKS, PADDING, SMALLEST, Spelling
from cubbylm.tokens.traits import CLASSES, RAREST, SHAPES

_TOKEN_CUE = CUE_STARTS[LAST_TOKEN]
_MOST_SHORT_VOTES = 2 * layout.ROW_TOTAL  # rounding the roots adds under half
LONGEST_TOKEN = 512  # bytes


@kernel
def is_sound(engine: Engine) -> bool:
    tokens, groups = len(engine.board.seats), len(engine.traits.affinity) // CLASSES
    return (
        _is_board(engine.board)
        and _is_spelling(engine.spelling, tokens)
        and _are_tables(engine, tokens)
        and _spells_without_marks(engine)
        and 0 < engine.cells <= len(engine.board.filled)
        and schema.REACH <= engine.reach <= schema.LONG_REACH
        and _is_borrowed(engine.borrowed, tokens)
        and _is_mixture(engine.mixture, groups)
        and _is_mixture(engine.scoring, groups)
        and engine.scoring.routes == 0
        and _is_ranking(engine.ranking)
        and _is_weighing(engine.history, BANK, HISTORY_CUE_ROWS)
        and _are_slips(engine.slips)
        and _are_rows(engine.rows, len(engine.board.tokens))
    )


@called
def _fits(numbers: Array, count: int, low: int, high: int) -> bool:
    """Whether there are `count`, each at least `low` and below `high`."""
    is_inside = len(numbers) == count
    for number in numbers:
        is_inside &= (low <= number) & (number < high)
    return is_inside


@called
def _rises(numbers: I32, count: int, most: int, most_step: int) -> bool:
    is_rising = _fits(numbers, count, 0, most + 1)
    for at in range(1, len(numbers)):
        is_rising &= 0 <= numbers[at] - numbers[at - 1] <= most_step
    return is_rising


@inlined
def _is_board(board: Board) -> bool:
    for side in (board.rows, board.columns):
        if not (0 < side <= schema.SIDE and set_bits(side) == 1):
            return False
    cells, room, seats = board.rows * board.columns, board.depth * SHELF, len(board.tokens)
    if not (0 < board.depth <= seats == cells * room <= layout.MOST_SEATS):
        return False
    is_sound = _fits(board.filled, cells, 0, room + 1) & _fits(board.points, seats, -2, 3)
    is_sound &= _fits(board.roots, 2 * schema.AXES * schema.SIDE, -2048, 2049)
    is_sound &= _fits(board.tokens, seats, -1, len(board.seats))
    is_sound &= _fits(board.seats, len(board.seats), 0, seats)
    seated = 0
    for seat in range(seats * is_sound):
        token = board.tokens[seat]
        is_sound &= (token >= 0) | (seat % room >= board.filled[seat // room])
        seated += token >= 0 and board.seats[token] == seat
        is_sound &= token < 0 or board.seats[token] == seat
    return is_sound & (seated == len(board.seats) >= SMALLEST)


@inlined
def _is_spelling(spelling: Spelling, tokens: int) -> bool:
    slots, empty = spelling.slots, 0
    for token in slots:
        empty += token == 0
    is_sound = _fits(slots, len(slots), 0, tokens) & (empty > 0) & (set_bits(len(slots)) == 1)
    is_sound &= _rises(spelling.starts, tokens + 1, len(spelling.letters) - PADDING, LONGEST_TOKEN)
    for token in range(tokens * is_sound):
        is_sound &= (spelling.starts[token] == spelling.starts[token + 1]) == (token < MARKS)
    is_sound &= _fits(spelling.alphabetical, tokens, 0, tokens)
    is_sound &= _fits(spelling.edges, tokens, 0, BREAKS + 1)
    is_sound &= _fits(spelling.speakers, MARKS - 1, 1, MARKS)
    is_sound &= (spelling.apostrophe == STRAIGHT) | (spelling.apostrophe == CURLY)
    return is_sound & _are_characters(spelling.characters)


@inlined
def _are_characters(characters: Characters) -> bool:
    ranges = characters.ranges
    is_sound = 0 < len(characters.cased) == len(characters.upper) == len(characters.lower)
    for at in range(1, len(ranges)):
        is_sound &= ranges[at - 1] < ranges[at]
    return (
        is_sound and len(ranges) > ASCII and ranges[len(ranges) - 1] == NO_CHARACTER << 8 | BROKEN
    )


@inlined
def _are_tables(engine: Engine, tokens: int) -> bool:
    traits, lexicon, logs = engine.traits, engine.lexicon, engine.registry.logs
    nodes = len(lexicon.tokens)
    return (
        _fits(traits.shapes, tokens, 0, SHAPES)
        & _fits(traits.rarity, tokens, 0, RAREST + 1)
        & _fits(traits.classes, tokens, 0, CLASSES)
        & _fits(traits.groups, tokens, 0, len(traits.affinity) // CLASSES)
        & _fits(engine.registry.atoms, tokens, 1, len(logs))
        & _fits(lexicon.tokens, max(nodes, tokens), 0, tokens)
        & _fits(lexicon.ends_word, nodes, 0, 2)
        & _rises(lexicon.children, nodes + 1, nodes, nodes)
        & _fits(engine.controls.successors, tokens, 0, tokens)
        & (len(traits.subclasses) == len(traits.layouts) == tokens)
        & (len(logs) <= tokens + 1)
        & _fits(logs[:1], 1, 0, 1)  # or the pointer would follow postings from before the text
    )


@inlined
def _spells_without_marks(engine: Engine) -> bool:
    """The word search takes its tokens back, and a boundary mark cannot be taken back."""
    following = engine.lexicon.tokens[engine.lexicon.children[0] :]
    is_sound = _fits(following, len(following), MARKS, len(engine.board.seats))
    return is_sound & _fits(engine.spelling.edges[:MARKS], MARKS, BREAKS, BREAKS + 1)


@called
def _is_mixture(mixture: Mixture, groups: int) -> bool:
    links, weights = mixture.links, mixture.weights
    is_sound = (NESTED <= mixture.contexts <= MOST_CONTEXTS) & (0 <= mixture.routes < 2 * IDENTITY)
    is_sound &= len(links) % LINK == 0
    for at in range(0, len(links) * is_sound, LINK):
        is_sound &= 0 <= links[at] < mixture.contexts
        is_sound &= _fits(links[at + 2 : at + LINK], 2, 0, FIELDS)
    kinds = padded_kinds(mixture.contexts, mixture.routes)
    return is_sound and _is_weighing(weights, kinds, _TOKEN_CUE + groups)


@called
def _is_weighing(weights: Weights, kinds: int, cue_rows: int) -> bool:
    is_sound = len(weights.factors) == cue_rows * kinds
    is_sound &= len(weights.buckets) == layout.BUCKETS * kinds
    return is_sound and _fits(weights.buckets[:kinds], kinds, 0, 1)


@inlined
def _is_borrowed(borrowed: Borrowed, tokens: int) -> bool:
    llm_ids = len(borrowed.own_ids)
    return (
        _fits(borrowed.own_ids, llm_ids, FIRST_BORROWED, tokens)
        & _fits(borrowed.llm_ids, tokens * (llm_ids > 0), -1, llm_ids)
        & _fits(borrowed.answers, len(borrowed.answers), 0, tokens)
    )


@inlined
def _are_slips(slips: Slips) -> bool:
    letters = len(slips.alphabet)
    return (set_bits(len(slips.prefixes)) == 1) & (0 < letters * letters == len(slips.confusions))


@inlined
def _is_ranking(ranking: Ranking) -> bool:
    features = len(ranking.facts)
    return (
        (features == len(ranking.evidence) <= schema.MOST_FEATURES)
        & (features % schema.FEATURE_BANK == 0)
        & _fits(ranking.cues, 2 * features, 0, schema.RANKING_CUES)
        & (set_bits(len(ranking.factors)) == 1)
        & (len(ranking.factors) > (features > 0))
        & (0 <= ranking.least_share <= 1024)
    )


@inlined
def _are_rows(rows: Rows, seats: int) -> bool:
    """Each line, and each long row, must begin after the one before, so none is read twice."""
    if not (0 < len(rows.starts) < 1 << 28 and layout.NARROW <= rows.link_size <= layout.WIDE):
        return False
    end = long_end = 0
    for start in rows.starts:
        if not end <= start <= len(rows.lines) - layout.LINE_PADDING:
            return False
        count, first = rows.lines[start], 0
        end = start + 1 + 4 * count
        if count > layout.MOST_ROWS_IN_LINE:
            return False
        for head in viewed(rows.lines[start + 1 : end], np.uint32):
            place, length = end, layout.end_of(head) - first
            first, end = first + length, end + length * rows.link_size
            if not (0 < length <= layout.MOST_SHORT_LINKS and layout.bucket_of(head)):
                return False
            if end > len(rows.lines) - layout.LINE_PADDING:
                return False
            if head & layout.IS_LONG:
                long_end = _long_end(rows, layout.long_place(rows, place), long_end, seats)
            if long_end < 0 or not (
                head & layout.IS_LONG or _are_links(rows, place, length, seats)
            ):
                return False
    return True


@inlined
def _are_links(rows: Rows, place: int, length: int, seats: int) -> bool:
    """A step's sums would overflow if a row had too many votes, or named a seat twice in a lane."""
    wrong = votes = 0
    for first in range(0, length, SHELF):
        found, roots = layout.short_links(rows, place, length, first)
        is_link = numbered(SHELF) < length - first
        wrong |= bits(is_link & (found >= seats))
        for earlier in range(0, first, SHELF):
            wrong |= bits(is_link & (found == layout.short_links(rows, place, length, earlier)[0]))
        votes += total(where(is_link, roots * roots, 0))
    return (wrong == 0) & (votes < _MOST_SHORT_VOTES)


@called
def _long_end(rows: Rows, place: int, earliest: int, seats: int) -> int:
    """Where the long row ends, or -1."""
    word = DIRECTORY_WORD + (seats + 16 * SHELF - 1) // (16 * SHELF)
    if not earliest <= place <= len(rows.long) - 4 * word:
        return -1
    words = layout.long_words(rows, place)
    first_word, word = word, _children_end(words[DIRECTORY_WORD:word], word)
    if not (0 <= word <= len(words) and words[layout.ROOTS_WORD] == 4 * word):
        return -1
    roots = _children_end(words[first_word:word], 0)
    end = place + 4 * word + roots
    if roots < 0 or end > len(rows.long):
        return -1
    whole = 0
    for root in rows.long[end - roots : end]:
        whole += root * root
    return end if whole == words[layout.TOTAL_WORD] else -1


@called
def _children_end(words: U32, end: int) -> int:
    """The children of a level of the directory follow each other from `end` on; if not, -1."""
    for word in words:
        if word and word >> 16 != end:
            return -1
        end += set_bits(word & 0xFFFF)
    return end
