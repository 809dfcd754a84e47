"""Find the likeliest whole words, by a best-first search over the tokens that spell them."""

from typing import NamedTuple

import numpy as np

from cubbylm.compiled.jit import Array, Record, inlined, kernel, record_of
from cubbylm.pointer.window import KEY, RING, WINDOW, leave
from cubbylm.reader.contexts import PAST
from cubbylm.reader.matching import (
    Words,
    admit_matching,
    follow_document,
    follow_lexicon,
    keep_word_starts,
    length_in_bytes,
    lexicon_child,
)
from cubbylm.reader.mixture import push, read
from cubbylm.reader.ranking import admit, admit_nothing, rank, tally
from cubbylm.reader.state import Cursor, Reader
from cubbylm.text.traits import JOINS

_CERTAIN, _FAINT = 1 << 56, 1 << 30
_SHARE_BITS = 24
_DEEPEST = RING - WINDOW - KEY - 1
_LONGEST = 256  # bytes in a word
_SPARE_CHILDREN = 12
_RECASED = 16  # a word is this much less likely to be meant in a case other than the typed one
_SPACE, _LINE_BREAK = b" \n"

NODE = np.dtype([
    ("parent", np.int32),
    ("token", np.int32),
    ("depth", np.int32),
    ("size", np.int32),  # in bytes, from the root
    ("typed_from", np.int32),  # the typed bytes that its tokens have yet to cover
    ("typed_to", np.int32),
    ("in_lexicon", np.int32),  # its node there, or -1
    ("chance", np.int64),  # that its tokens come next; 0 once it has been expanded
    ("as_word", np.int64),  # that they come next and the word ends there
], align=True)  # fmt: skip
SEARCH = np.dtype([
    ("root", PAST),
    ("path", np.int32, _DEEPEST + 1),
    ("node_count", np.int64),
], align=True)  # fmt: skip


class Search(NamedTuple):
    state: Record
    nodes: Array
    children: Array
    leaders: Array  # the nodes of the best words, then -1
    chances: Array  # theirs; and last, the chance of what was typed, whatever follows it
    spelled: Array  # their bytes, each followed by a line break

    @classmethod
    def wanting(cls, words: int) -> "Search":
        children = words + _SPARE_CHILDREN
        return cls(
            record_of(SEARCH),
            np.empty((24 + words) * children, NODE),
            np.empty(children, np.int32),
            np.empty(words, np.int32),
            np.empty(words + 1, np.int64),
            np.empty(words * (_LONGEST + 1), np.uint8),
        )


@inlined
def _share(chance: int, votes: int, total: int) -> int:
    """chance x votes / total, in two halves so that neither overflows."""
    share, low = (votes << _SHARE_BITS) // total, chance & (1 << _SHARE_BITS) - 1
    return (chance >> _SHARE_BITS) * share + (low * share >> _SHARE_BITS)


@inlined
def _add_node(search: Search, parent: int, chance: int, typed_from: int, typed_to: int) -> Record:
    node = search.nodes[search.state.node_count]
    node.parent, node.chance = parent, max(chance, 1)
    node.typed_from, node.typed_to = typed_from, typed_to
    node.token = node.depth = node.size = node.as_word = 0
    search.state.node_count += 1
    return node


@inlined
def _add_child(search: Search, words: Words, parent: int, token: int, chance: int) -> None:
    above, size = search.nodes[parent], length_in_bytes(words.spelling, token)
    if above.depth < _DEEPEST and above.size + size <= _LONGEST:
        node = _add_node(search, parent, chance, above.typed_from + size, above.typed_to)
        node.token, node.depth, node.size = token, above.depth + 1, above.size + size
        node.in_lexicon = -1 if above.depth else token
        if above.depth and above.in_lexicon >= 0:
            node.in_lexicon = lexicon_child(words.lexicon, above.in_lexicon, token)


@inlined
def _trace(search: Search, number: int) -> int:
    """Write the path of tokens from the root to a node, and return its length."""
    path, depth = search.state.path, search.nodes[number].depth
    for at in range(depth - 1, -1, -1):
        path[at], number = search.nodes[number].token, search.nodes[number].parent
    return depth


@inlined
def _expand(
    reader: Reader,
    cursor: Cursor,
    words: Words,
    search: Search,
    typed: Array,
    number: int,
    cells: int,
) -> None:
    """Settle whether a word ends at a node, and add the tokens that can follow as its children."""
    node, path = search.nodes[number], search.state.path[: _trace(search, number)]
    chance, node.chance = node.chance, 0
    untyped = typed[node.typed_from : node.typed_to]
    after_space = len(untyped) > 0 and untyped[0] == _SPACE
    is_any_word = len(path) == 0 and len(untyped) == after_space
    admit_nothing(cursor)
    if len(path):
        ends_word = follow_document(reader, cursor, words.spelling, path, untyped)
        if node.in_lexicon >= 0:
            ends_word |= follow_lexicon(reader, cursor, words, node.in_lexicon, untyped)
        node.as_word = chance if ends_word and len(untyped) == 0 else 0
        if cursor.step.shelf_count == 0:
            return
    elif not is_any_word:
        admit_matching(reader, cursor, words.spelling, untyped)

    for token in path:
        push(reader, cursor, token)
    read(reader, cursor)
    if is_any_word:
        admit(reader, cursor, cells)
        search.chances[-1] += chance
    if len(path) == 0:
        keep_word_starts(reader, cursor, words, after_space)
    tally(reader, cursor)
    ranked = rank(reader, cursor, search.children)
    for _ in path:
        leave(cursor.window, reader.board.seats)
    cursor.step.past = search.state.root

    # A full stop or hyphen ends the word before it, unless letters follow.
    shortened = (
        search.nodes[node.parent]
        if len(path) and words.spelling.edges[node.token] == JOINS
        else node
    )
    children = search.children[:ranked]
    whole = cursor.step.total
    if len(path) and len(untyped) == 0 and not shortened.as_word:
        whole = 0  # no word ends here and none is made up, so the children share all of it
        for token in children:
            whole += cursor.votes[reader.board.seats[token]]
    for token in children:
        share = _share(chance, cursor.votes[reader.board.seats[token]], whole)
        _add_child(search, words, number, token, share)
        if not is_any_word and length_in_bytes(words.spelling, token) >= len(untyped) > 0:
            search.chances[-1] += share
        if shortened.as_word and words.spelling.edges[token] != JOINS:
            shortened.as_word = max(shortened.as_word - share, 1)


@inlined
def _survey(search: Search) -> int:
    """Rank the words found so far. Returns the best node that could still beat one, or -1."""
    nodes, leaders, chances = search.nodes, search.leaders, search.chances[:-1]
    leaders[:], chances[:] = -1, 0
    best, best_chance = -1, 0
    for number in range(search.state.node_count):
        if nodes[number].chance > best_chance:
            best, best_chance = number, nodes[number].chance
        at = len(leaders)
        while at and nodes[number].as_word > chances[at - 1]:
            at -= 1
            if at + 1 < len(leaders):
                leaders[at + 1], chances[at + 1] = leaders[at], chances[at]
            leaders[at], chances[at] = number, nodes[number].as_word
    return best if best_chance > chances[-1] else -1


@inlined
def _magnify(search: Search) -> None:
    """Unlikely typing would leave no bits to tell its completions apart."""
    search.chances[-1] <<= _SHARE_BITS
    for node in search.nodes[: search.state.node_count]:
        node.chance <<= _SHARE_BITS
        node.as_word <<= _SHARE_BITS


@kernel
def find_words(
    reader: Reader,
    cursor: Cursor,
    words: Words,
    search: Search,
    typed: Array,
    split: int,
    cells: int,
) -> int:
    """Find words that begin with typed[:split] or, in another case, with typed[split:].

    Returns how many bytes of `search.spelled` it wrote. The document is left as it was.
    """
    state, spelling = search.state, words.spelling
    state.root = cursor.step.past
    state.node_count = search.chances[-1] = 0
    _add_node(search, -1, _CERTAIN, 0, split)
    if split < len(typed):
        _add_node(search, -1, _CERTAIN // _RECASED, split, len(typed))

    number = _survey(search)
    while number >= 0 and state.node_count + len(search.children) <= len(search.nodes):
        if max(search.nodes[number].chance, search.chances[-1]) < _FAINT:
            _magnify(search)
        _expand(reader, cursor, words, search, typed, number, cells)
        number = _survey(search)

    size = 0
    for leader in search.leaders:
        if leader >= 0:
            for token in state.path[: _trace(search, leader)]:
                for at in range(spelling.starts[token], spelling.starts[token + 1]):
                    search.spelled[size] = spelling.letters[at]
                    size += 1
            search.spelled[size] = _LINE_BREAK
            size += 1
    return size
