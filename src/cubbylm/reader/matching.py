"""Admit the tokens that can spell a word: one of the training text, or of this document."""

from typing import NamedTuple

from cubbylm.board.admission import SHELF
from cubbylm.compiled.jit import Array, inlined
from cubbylm.compiled.lanes import lowest_bit
from cubbylm.pointer.window import RING, WINDOW
from cubbylm.reader.ranking import admit_token
from cubbylm.reader.state import Cursor, Reader
from cubbylm.text.lexicon import Lexicon
from cubbylm.text.traits import BREAKS, GLUES, JOINS, OPENS, SPACE, Spelling

_POSTINGS = 48


class Words(NamedTuple):
    spelling: Spelling
    lexicon: Lexicon


@inlined
def length_in_bytes(spelling: Spelling, token: int) -> int:
    return spelling.starts[token + 1] - spelling.starts[token]


@inlined
def _first_with(spelling: Spelling, low: int, high: int, at: int, letter: int) -> int:
    """Among alphabetical[low:high], the first whose byte `at` is `letter` or greater."""
    while low < high:
        middle = (low + high) // 2
        token = spelling.alphabetical[middle]
        is_short = length_in_bytes(spelling, token) <= at
        if is_short or spelling.letters[spelling.starts[token] + at] < letter:
            low = middle + 1
        else:
            high = middle
    return low


@inlined
def admit_matching(reader: Reader, cursor: Cursor, spelling: Spelling, typed: Array) -> None:
    """Admit the tokens that begin `typed`, and those that begin with it, wherever they sit."""
    low, high = 0, len(spelling.alphabetical)
    for at in range(len(typed)):
        low = _first_with(spelling, low, high, at, typed[at])
        high = _first_with(spelling, low, high, at, typed[at] + 1)
        if low < high and length_in_bytes(spelling, spelling.alphabetical[low]) == at + 1:
            admit_token(reader, cursor, spelling.alphabetical[low])
    for place in range(low, high):
        admit_token(reader, cursor, spelling.alphabetical[place])


@inlined
def keep_word_starts(reader: Reader, cursor: Cursor, words: Words, after_space: bool) -> None:
    """Of the admitted tokens, keep those that may start a word."""
    lexicon, window = words.lexicon, cursor.window
    edges = 1 << OPENS | 1 << SPACE | (not after_space) << GLUES
    for shelf in cursor.shelves[: cursor.step.shelf_count]:
        seats, kept = cursor.admitted[shelf], 0
        while seats:
            lane, seats = lowest_bit(seats), seats & seats - 1
            token = reader.board.tokens[shelf * SHELF + lane]
            if token >= 0:
                is_known = lexicon.ends_word[token] | (
                    lexicon.children[token] < lexicon.children[token + 1]
                )
                is_here = window.latest[reader.registry.atoms[token]] >= RING
                kept |= (edges >> words.spelling.edges[token] & (is_known | is_here)) << lane
        cursor.admitted[shelf] = kept


@inlined
def _admit_if_typed(
    reader: Reader, cursor: Cursor, spelling: Spelling, token: int, typed: Array
) -> None:
    for at in range(min(len(typed), length_in_bytes(spelling, token))):
        if spelling.letters[spelling.starts[token] + at] != typed[at]:
            return
    admit_token(reader, cursor, token)


@inlined
def follow_lexicon(reader: Reader, cursor: Cursor, words: Words, node: int, typed: Array) -> bool:
    """Admit the tokens that go on from a node. Returns whether a word ends there."""
    for child in range(words.lexicon.children[node], words.lexicon.children[node + 1]):
        _admit_if_typed(reader, cursor, words.spelling, words.lexicon.tokens[child], typed)
    return words.lexicon.ends_word[node] > 0


@inlined
def lexicon_child(lexicon: Lexicon, node: int, token: int) -> int:
    for child in range(lexicon.children[node], lexicon.children[node + 1]):
        if lexicon.tokens[child] == token:
            return child
    return -1


@inlined
def _edge_at(cursor: Cursor, spelling: Spelling, position: int) -> int:
    trail = cursor.window.trail
    return spelling.edges[trail.tokens[position % RING]] if position <= trail.position else BREAKS


@inlined
def _spells(reader: Reader, cursor: Cursor, spelling: Spelling, path: Array, start: int) -> bool:
    """Whether a word of the document begins here with `path`, give or take a leading space."""
    tokens = cursor.window.trail.tokens
    first = tokens[start % RING]
    if spelling.edges[first] == GLUES and _edge_at(cursor, spelling, start - 1) in (GLUES, OPENS):
        return False
    for at in range(1, len(path)):
        if tokens[(start + at) % RING] != path[at]:
            return False
    ours = spelling.letters[spelling.starts[path[0]] + (spelling.edges[path[0]] == OPENS)]
    theirs = spelling.letters[spelling.starts[first] + (spelling.edges[first] == OPENS)]
    return reader.registry.atoms[first] == reader.registry.atoms[path[0]] and ours == theirs


@inlined
def follow_document(
    reader: Reader, cursor: Cursor, spelling: Spelling, path: Array, typed: Array
) -> bool:
    """Admit the tokens that go on from `path` in the document's words. Says if one ends."""
    trail = cursor.window.trail
    position, ends_word = cursor.window.latest[reader.registry.atoms[path[-1]]], False
    for _ in range(_POSTINGS):
        start = position + 1 - len(path)
        if start <= max(trail.position - WINDOW, RING):
            break
        if _spells(reader, cursor, spelling, path, start):
            edge = _edge_at(cursor, spelling, position + 1)
            if edge == GLUES or (
                edge == JOINS and _edge_at(cursor, spelling, position + 2) == GLUES
            ):
                _admit_if_typed(
                    reader, cursor, spelling, trail.tokens[(position + 1) % RING], typed
                )
            else:
                ends_word |= spelling.edges[path[-1]] in (GLUES, OPENS)
        position -= trail.atom_gaps[position % RING]
    return ends_word
