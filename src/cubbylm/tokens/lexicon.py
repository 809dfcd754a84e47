"""The words of the training text, as a tree of their tokens. No other word is made up."""

from collections import Counter
from collections.abc import Iterable

import numpy as np

from cubbylm.compiled.arrays import I32, U8, U16
from cubbylm.compiled.parts import called
from cubbylm.compiled.structs import Struct
from cubbylm.tokens.spelling import BOUNDARY
from cubbylm.tokens.vocabulary import BOUNDARY_BYTE, Vocabulary
from cubbylm.tokens.words import LONGEST_WORD, WORD

MOST_WORDS = 150_000
_MOST_COUNTED = 600_000


class Lexicon(Struct):
    """Arrays by node. Node t is the word start that token t makes; longer starts follow."""

    tokens: U16
    ends_word: U8
    children: I32  # those of node n are children[n] : children[n + 1]


@called
def child_of(lexicon: Lexicon, node: int, token: int) -> int:
    """Or -1, as is any child of -1."""
    if node >= 0:
        for child in range(lexicon.children[node], lexicon.children[node + 1]):
            if lexicon.tokens[child] == token:
                return child
    return -1


@called
def is_word(lexicon: Lexicon, path: I32) -> bool:
    node = path[0]
    for token in path[1:]:
        node = child_of(lexicon, node, token)
    return node >= 0 and lexicon.ends_word[node] > 0


def lexicon_of(words: Iterable[str], vocabulary: Vocabulary) -> Lexicon:
    """Each word is spelled with and without a space before it."""
    texts = [space + word.encode() + BOUNDARY_BYTE for word in words for space in (b" ", b"")]
    ids, size = vocabulary.encode_marked(b"".join(texts)), len(vocabulary)
    places = np.flatnonzero(np.roll(ids, 1) == BOUNDARY)
    nodes, count = ids[places].astype(np.int64), size
    tokens, parents, ends = [np.arange(size)], [np.full(size, -1)], [nodes[:0]]
    while len(places):  # a level of the tree at a time
        goes_on = ids[places + 1] != BOUNDARY
        ends.append(nodes[~goes_on])
        places = places[goes_on] + 1
        edges, which = np.unique(nodes[goes_on] * size + ids[places], return_inverse=True)
        tokens.append(edges % size)
        parents.append(edges // size)
        nodes, count = count + which, count + len(edges)
    return Lexicon(
        tokens=np.concatenate(tokens),
        ends_word=np.isin(np.arange(count), np.concatenate(ends)),
        children=np.searchsorted(np.concatenate(parents), np.arange(count + 1)),
    )


def commonest_words(texts: Iterable[str], most: int) -> list[str]:
    chunks: Counter[str] = Counter()
    for text in texts:
        chunks.update(text.split())
        if len(chunks) > _MOST_COUNTED:
            chunks = Counter(dict(chunks.most_common(_MOST_COUNTED // 2)))
    words: Counter[str] = Counter()
    for chunk, count in chunks.items():
        for word in [chunk] if chunk.isascii() and chunk.isalpha() else WORD.findall(chunk):
            if len(word) <= LONGEST_WORD:
                words[word] += count
    return [word for word, _ in words.most_common(most)]
