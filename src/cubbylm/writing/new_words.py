"""Words that training never saw, as a tree of their tokens. One is shown once it has two holders.

A node is its slot in a hash table. It is linked to its parent last, so readers need no lock.
"""

from cubbylm.compiled.arrays import I32, I64, U8
from cubbylm.compiled.parts import called, inlined
from cubbylm.compiled.structs import Struct, reserved
from cubbylm.format.schema import Engine
from cubbylm.tokens.slips import add_prefixes
from cubbylm.tokens.spelling import letters_of

VOUCHED = 0
"""A holder whose word needs no second one."""
_ROOT = 0
_SHOWN, _ENDS_WORD = 1, 2


class NewWords(Struct):
    """Arrays by node, but for the last two. There is no node 0."""

    count: int
    keys: I64  # parent << 17 | 1 << 16 | token
    holders: I32  # the first to hold the word that ends here
    flags: U8
    children: I32  # the last to be shown
    siblings: I32
    starts: I32  # by token: its node, if a shown word starts with it
    prefixes: I64  # as in `Slips`


@inlined
def reserve_new_words(head: Struct, words: NewWords, engine: Engine, nodes: int) -> None:
    words.keys = reserved(head, words.keys, nodes)
    words.holders = reserved(head, words.holders, nodes)
    words.flags = reserved(head, words.flags, nodes)
    words.children = reserved(head, words.children, nodes)
    words.siblings = reserved(head, words.siblings, nodes)
    words.starts = reserved(head, words.starts, len(engine.board.seats))
    words.prefixes = reserved(head, words.prefixes, nodes >> 3)


@inlined
def is_full(words: NewWords) -> bool:
    return 4 * words.count > 3 * len(words.keys)


@inlined
def _key(parent: int, token: int) -> int:
    return parent << 17 | 1 << 16 | token


@called
def _slot(words: NewWords, key: int) -> int:
    slot = key * -0x61C8864680B583EB >> 38 & len(words.keys) - 1
    while slot == _ROOT or words.keys[slot] not in (0, key):
        slot = slot + 1 & len(words.keys) - 1
    return slot


@inlined
def token_at(words: NewWords, node: int) -> int:
    return words.keys[node] & 0xFFFF


@inlined
def ends_word(words: NewWords, node: int) -> bool:
    return words.flags[node] & _ENDS_WORD > 0


@called
def shown_node(words: NewWords, path: I32) -> int:
    """Where the tokens lead; 0 if no shown word begins with them."""
    node = words.starts[path[0]]
    for token in path[1:]:
        node = node and _slot(words, _key(node, token))
        node *= words.flags[node] & _SHOWN
    return node


@called
def hold(engine: Engine, words: NewWords, path: I32, holder: int) -> bool:
    """Note that the holder has this word. Returns whether it is shown."""
    node = _ROOT
    for token in path:
        key = _key(node, token)
        node = _slot(words, key)
        if words.keys[node] == 0:
            if is_full(words):
                return False
            words.keys[node], words.count = key, words.count + 1
    first = words.holders[node] = words.holders[node] or holder
    if not ends_word(words, node) and (holder == VOUCHED or holder != first):
        _show(engine, words, path)
    return ends_word(words, node)


@inlined
def _show(engine: Engine, words: NewWords, path: I32) -> None:
    node, prefix = _ROOT, 0
    for token in path:
        parent, node = node, _slot(words, _key(node, token))
        prefix = add_prefixes(words.prefixes, prefix, letters_of(engine.spelling, token))
        if parent == _ROOT:
            words.starts[token] = node
        elif not words.flags[node]:
            words.siblings[node] = words.children[parent]
            words.children[parent] = node
        words.flags[node] |= _SHOWN
    words.flags[node] |= _ENDS_WORD
