"""Sort tokens into classes by the company they keep, and measure each token's other traits.

The method is exchange clustering (Kneser and Ney, 1993), on pairs of neighbouring tokens.
"""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from cubbylm.compiled.arrays import Array
from cubbylm.compiled.kernels import offline
from cubbylm.compiled.logs import LOG_BITS, fixed_log2
from cubbylm.tokens.bigrams import Bigrams
from cubbylm.tokens.spelling import MARKS
from cubbylm.tokens.traits import CLASSES, RAREST, SUBCLASSES, Traits, layouts_of, shapes_of

_PASSES = {CLASSES: 4, SUBCLASSES: 2}
_MOST_PAIRS = 1 << 22  # counts are scaled down to about this sum, which bounds the table of logs


def learn_traits(tokens: list[bytes], bigrams: Bigrams, most_alone: int) -> Traits:
    """Only the `most_alone` commonest tokens get a group of their own."""
    frequencies = bigrams.frequencies() + 1
    rarity = fixed_log2(frequencies.sum() // frequencies) >> LOG_BITS
    classes, subclasses = _cluster(bigrams)
    alone, groups = bigrams.commonest()[:most_alone], classes.copy()
    groups[alone] = CLASSES + np.arange(len(alone))

    following = np.zeros((CLASSES + len(alone), CLASSES), np.int64)
    np.add.at(following, (groups[bigrams.first], classes[bigrams.second]), bigrams.counts)
    observed = (following << 24) // np.maximum(following.sum(axis=1, keepdims=True), 1)
    expected = (following.sum(axis=0) << 24) // following.sum()
    affinity = np.minimum(-(-16 * observed // np.maximum(expected, 1)), 255)
    affinity[:, 0] = 0
    return Traits(
        shapes=shapes_of(tokens),
        layouts=layouts_of(tokens),
        rarity=np.minimum(rarity, RAREST),
        classes=classes,
        subclasses=subclasses,
        groups=groups,
        affinity=affinity,
    )


def _cluster(bigrams: Bigrams) -> list[Array]:
    scale = 1 + bigrams.counts.sum() // _MOST_PAIRS
    before = bigrams._replace(counts=-(-bigrams.counts // scale))
    after, order = before.reversed(), before.commonest()
    order = order[order >= MARKS]
    numbers = np.arange(before.counts.sum() + 1)
    n_log_n = numbers * fixed_log2(numbers)

    def cluster(count: int) -> Array:
        classes = np.zeros(bigrams.tokens, np.int64)
        classes[order] = 1 + np.arange(len(order)) % (count - 1)
        _exchange(before, after, np.tile(order, _PASSES[count]), classes, count, n_log_n)
        return classes

    with ThreadPoolExecutor(2) as pool:
        return list(pool.map(cluster, _PASSES))


@offline
def _exchange(
    before: Bigrams, after: Bigrams, order: Array, classes: Array, count: int, n_log_n: Array
) -> None:
    """Move each token in turn to the class that makes a class-bigram model of the text likeliest.

    Its log-likelihood is the sum of n log n over pairs of classes, less twice that over classes.
    """
    pairs = np.zeros((count, count), np.int64)
    for at in range(len(before.first)):
        pairs[classes[before.first[at]], classes[before.second[at]]] += before.counts[at]
    sizes, gains = pairs.sum(axis=0), np.zeros(count, np.int64)

    for token in order:
        left, repeats = _neighbours(before, classes, token, count)
        right, _ = _neighbours(after, classes, token, count)
        size = left.sum() + repeats
        _move(pairs, sizes, classes[token], -left, -right, -repeats)
        for home in range(count):
            own, both = pairs[home, home], left[home] + right[home] + repeats
            gains[home] = n_log_n[own + both] + n_log_n[own]  # the loops below count `own` twice
            gains[home] -= n_log_n[own + left[home]] + n_log_n[own + right[home]]
            gains[home] -= 2 * (n_log_n[sizes[home] + size] - n_log_n[sizes[home]])
        for other in range(count):
            for home in range(count if left[other] else 0):
                gains[home] += (
                    n_log_n[pairs[other, home] + left[other]] - n_log_n[pairs[other, home]]
                )
            for home in range(count if right[other] else 0):
                gains[home] += (
                    n_log_n[pairs[home, other] + right[other]] - n_log_n[pairs[home, other]]
                )
        classes[token] = 1 + gains[1:].argmax()
        _move(pairs, sizes, classes[token], left, right, repeats)


@offline
def _neighbours(bigrams: Bigrams, classes: Array, token: int, count: int) -> tuple[Array, int]:
    """How often each class stands beside the token, and apart from that, the token itself."""
    counts, repeats = np.zeros(count, np.int64), 0
    for at in range(bigrams.starts[token], bigrams.starts[token + 1]):
        if bigrams.first[at] == token:
            repeats += bigrams.counts[at]
        else:
            counts[classes[bigrams.first[at]]] += bigrams.counts[at]
    return counts, repeats


@offline
def _move(pairs: Array, sizes: Array, home: int, left: Array, right: Array, repeats: int) -> None:
    for other in range(len(sizes)):
        pairs[other, home] += left[other]
        pairs[home, other] += right[other]
    pairs[home, home] += repeats
    sizes[home] += left.sum() + repeats
