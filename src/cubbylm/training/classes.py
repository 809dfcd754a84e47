"""Sort tokens into classes by the company they keep, and measure each token's other traits."""

import numpy as np

from cubbylm.compiled.jit import Array, frozen, offline
from cubbylm.compiled.logs import LOG_BITS, fixed_log2
from cubbylm.text.bigrams import Bigrams
from cubbylm.text.traits import CLASSES, RAREST, Traits, shapes_of
from cubbylm.text.vocabulary import MARKS, Vocabulary

_PASSES = 4
_MOST_PAIRS = 1 << 22  # counts are scaled down to about this sum, which bounds the table of logs


def learn_traits(vocabulary: Vocabulary, bigrams: Bigrams) -> Traits:
    frequencies = bigrams.frequencies() + 1
    rarity = fixed_log2(frequencies.sum() // frequencies) >> LOG_BITS
    classes = _cluster(bigrams)

    following = np.zeros((bigrams.tokens, CLASSES), np.int64)
    np.add.at(following, (bigrams.first, classes[bigrams.second]), bigrams.counts)
    observed = (following << 24) // np.maximum(following.sum(axis=1, keepdims=True), 1)
    expected = (following.sum(axis=0) << 24) // following.sum()
    affinity = np.minimum(-(-16 * observed // np.maximum(expected, 1)), 255)
    affinity[:, 0] = 0

    traits = shapes_of(vocabulary), np.minimum(rarity, RAREST), classes, affinity
    return Traits(*(frozen(trait.astype(np.uint8)) for trait in traits))


def _cluster(bigrams: Bigrams) -> Array:
    scale = 1 + bigrams.counts.sum() // _MOST_PAIRS
    bigrams = bigrams._replace(counts=-(-bigrams.counts // scale))
    order = bigrams.commonest()
    order = order[order >= MARKS]
    classes = np.zeros(bigrams.tokens, np.int64)
    classes[order] = 1 + np.arange(len(order)) % (CLASSES - 1)
    numbers = np.arange(bigrams.counts.sum() + 1)
    _exchange(bigrams, bigrams.reversed(), order, classes, numbers * fixed_log2(numbers))
    return classes


@offline
def _exchange(
    before: Bigrams, after: Bigrams, order: Array, classes: Array, n_log_n: Array
) -> None:
    """Move each token in turn to the class that makes a class-bigram model of the text likeliest.

    Its log-likelihood is the sum of n log n over pairs of classes, less twice that over classes.
    """
    pairs = np.zeros((CLASSES, CLASSES), np.int64)
    for at in range(len(before.first)):
        pairs[classes[before.first[at]], classes[before.second[at]]] += before.counts[at]
    sizes = pairs.sum(axis=0)

    for _ in range(_PASSES):
        for token in order:
            left, repeats = _neighbours(before, classes, token)
            right, _ = _neighbours(after, classes, token)
            size = left.sum() + repeats
            _move(pairs, sizes, classes[token], -left, -right, -repeats)
            best_gain = -(1 << 62)
            for home in range(1, CLASSES):
                own = pairs[home, home]
                gain = n_log_n[own + left[home] + right[home] + repeats] - n_log_n[own]
                gain -= 2 * (n_log_n[sizes[home] + size] - n_log_n[sizes[home]])
                for other in range(CLASSES):
                    if other != home:
                        into, out_of = pairs[other, home], pairs[home, other]
                        gain += n_log_n[into + left[other]] - n_log_n[into]
                        gain += n_log_n[out_of + right[other]] - n_log_n[out_of]
                if gain > best_gain:
                    best_gain, classes[token] = gain, home
            _move(pairs, sizes, classes[token], left, right, repeats)


@offline
def _neighbours(bigrams: Bigrams, classes: Array, token: int) -> tuple[Array, int]:
    """How often each class stands beside the token, and apart from that, the token itself."""
    counts, repeats = np.zeros(CLASSES, np.int64), 0
    for at in range(bigrams.starts[token], bigrams.starts[token + 1]):
        if bigrams.first[at] == token:
            repeats += bigrams.counts[at]
        else:
            counts[classes[bigrams.first[at]]] += bigrams.counts[at]
    return counts, repeats


@offline
def _move(pairs: Array, sizes: Array, home: int, left: Array, right: Array, repeats: int) -> None:
    for other in range(CLASSES):
        pairs[other, home] += left[other]
        pairs[home, other] += right[other]
    pairs[home, home] += repeats
    sizes[home] += left.sum() + repeats
