"""The tree of tokens that a search grows."""

from cubbylm.compiled.arrays import I32, U8
from cubbylm.compiled.lanes import bit_length, bits, load, lowest_bit, most, numbered, where
from cubbylm.compiled.parts import called, inlined
from cubbylm.step.chances import CERTAIN
from cubbylm.tokens.spelling import Spelling, letters_of
from cubbylm.writing.state import Node, Search

WHOLE = 1 << 56
"""A root's chance."""


@inlined
def as_chance(part: int, whole: int) -> int:
    """Out of CERTAIN, and neither 0 nor all."""
    dropped = max(bit_length(whole) - 30, 0)
    return min(max((part >> dropped) * CERTAIN // max(whole >> dropped, 1), 1), CERTAIN - 1)


@inlined
def add_node(search: Search, parent: int, chance: int, typed_from: int, typed_to: int) -> Node:
    node, search.chances[search.node_count] = search.nodes[search.node_count], max(chance, 1)
    node.parent, node.offer = parent, -1
    node.typed_from, node.typed_to = min(typed_from, typed_to), typed_to
    node.token = node.depth = node.size = node.as_word = 0
    node.typed_size = typed_to - typed_from if parent < 0 else search.nodes[parent].typed_size
    search.node_count += 1
    return node


@inlined
def trace(search: Search, number: int) -> I32:
    """The tokens from the root to a node."""
    path = search.path[: search.nodes[number].depth]
    for at in range(len(path) - 1, -1, -1):
        path[at], number = search.nodes[number].token, search.nodes[number].parent
    return path


@called
def spell(spelling: Spelling, path: I32, room: U8) -> U8:
    size = 0
    for token in path:
        letters = letters_of(spelling, token)
        room[size : size + len(letters)] = letters
        size += len(letters)
    return room[:size]


@called
def likeliest(search: Search) -> tuple[int, int]:
    """Of the nodes that are not yet expanded, and its chance; or -1 and 0."""
    best, best_chance = -1, 0
    for at in range(0, search.node_count, 16):
        chances = where(numbered(16) < search.node_count - at, load(search.chances, at, 16), 0)
        top = most(chances)
        best = at + lowest_bit(bits(chances == top)) if top > best_chance else best
        best_chance = max(top, best_chance)
    return best, best_chance
