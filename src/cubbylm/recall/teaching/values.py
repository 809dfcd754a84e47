"""Learn which span of a clause is its value, for the facts that people see."""

from collections import Counter
from collections.abc import Iterator, Sequence
from random import Random

from cubbylm.recall.english.clauses import clauses, sentences
from cubbylm.recall.english.values import Candidates, spans_in
from cubbylm.recall.english.words import read_words
from cubbylm.recall.rows import Row

_PASSES = 6
_MARGIN = 12
_DROPOUT = 0.15
Group = list[tuple[list[str], bool]]
"""Each span's features, and whether it is the value."""


def fit_values(rows: Sequence[Row], dice: Random) -> dict[str, int]:
    """An averaged perceptron with a margin."""
    groups = [group for row in rows for group in _groups(row)]
    weights: Counter[str] = Counter()
    summed: Counter[str] = Counter()
    for _ in range(_PASSES):
        for group in dice.sample(groups, len(groups)):
            scores = [sum(filter(None, map(weights.get, features))) for features, _ in group]
            right, rival = (
                max(
                    (at for at, each in enumerate(group) if each[1] == wanted),
                    key=scores.__getitem__,
                )
                for wanted in (True, False)
            )
            if scores[right] < scores[rival] + _MARGIN:
                steps = Counter(group[right][0])
                steps.subtract(group[rival][0])
                weights.update({f: step for f, step in steps.items() if dice.random() > _DROPOUT})
        summed.update(weights)
    return {feature: weight for feature, weight in summed.items() if abs(weight) > _PASSES}


def _groups(row: Row) -> Iterator[Group]:
    """The spans of each clause that holds the answer, or else just one distractor."""
    for role, content in row.messages[:-1]:
        for words in sentences(read_words(content, role)):
            for first, end, _ in clauses(words):
                spans = list(spans_in(words, first, end))
                texts = [content[words[a].start : words[b - 1].end] for a, b in spans]
                labelled = [each for each in (row.answer, *row.distractors) if each in texts]
                if (labelled[:1] == [row.answer] or len(labelled) == 1) and len(set(texts)) > 1:
                    candidates = Candidates(words, (first, end))
                    yield [
                        (candidates.features(span), text == labelled[0])
                        for span, text in zip(spans, texts, strict=True)
                    ]
