"""The words of the training text, as a tree of their tokens. No other word is made up."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from cubbylm.compiled.jit import Array, frozen
from cubbylm.text.vocabulary import Vocabulary
from cubbylm.text.words import LONGEST_WORD, WORD

MOST_WORDS = 150_000
_MOST_COUNTED = 600_000


class Lexicon(NamedTuple):
    """Arrays by node. Node t is the word start that token t makes; longer starts follow."""

    tokens: Array
    ends_word: Array
    children: Array  # those of node n are children[n] : children[n + 1]

    @classmethod
    def of(cls, texts: Iterable[str], vocabulary: Vocabulary, most: int) -> "Lexicon":
        """The `most` commonest words, each spelled with and without a space before it."""
        words = {
            tuple(vocabulary.encode_text(space + word))
            for word, _ in _count_words(texts).most_common(most)
            for space in (" ", "")
        }
        longer = {word[:end] for word in words for end in range(2, len(word) + 1)}
        nodes = [(token,) for token in range(len(vocabulary))] + sorted(sorted(longer), key=len)
        numbers = {node: number for number, node in enumerate(nodes)}
        parents = np.array([numbers.get(node[:-1], -1) for node in nodes])
        return cls(
            frozen(np.array([node[-1] for node in nodes], np.uint16)),
            frozen(np.array([node in words for node in nodes], np.uint8)),
            frozen(np.searchsorted(parents, np.arange(len(nodes) + 1)).astype(np.int32)),
        )

    def holds(self, ids: list[int]) -> bool:
        """Whether these tokens spell one of the words."""
        node = ids[0]
        for token in ids[1:]:
            first, last = self.children[node : node + 2].tolist()
            following = self.tokens[first:last].tolist()
            if token not in following:
                return False
            node = first + following.index(token)
        return bool(self.ends_word[node])


def _count_words(texts: Iterable[str]) -> Counter[str]:
    chunks: Counter[str] = Counter()
    for text in texts:
        chunks.update(text.split())
        if len(chunks) > _MOST_COUNTED:
            chunks = Counter(dict(chunks.most_common(_MOST_COUNTED // 2)))
    words: Counter[str] = Counter()
    for chunk, count in chunks.items():
        for word in [chunk] if chunk.isalpha() else WORD.findall(chunk):
            if len(word) <= LONGEST_WORD:
                words[word] += count
    return words
