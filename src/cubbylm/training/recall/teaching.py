"""From labelled dialogues to a ranker: first what a value looks like, then what answers."""

import bisect
import random
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from cubbylm.evaluation.recall import Row
from cubbylm.memory.answering import Admitted, judged
from cubbylm.memory.clauses import clauses, sentences
from cubbylm.memory.forest import Forest
from cubbylm.memory.questions import Question
from cubbylm.memory.ranker import WHOLE, Ranker
from cubbylm.memory.values import spans_in, value_features
from cubbylm.memory.words import read_words
from cubbylm.training.recall.generated import generated_rows
from cubbylm.training.recall.hinge import FOLDS, UNIT, Choices
from cubbylm.training.recall.trees import boost
from cubbylm.training.recall.written import blanks, variants, written_rows

Group = list[tuple[list[str], float]]
_GENERATED = 3000
_OWN_REPEATS = 3  # a user's row counts this many times, so that its words can get weights
_INEXACT, _MISS, _WRONG = 0.4, 1.0, 1.0
_LINEAR_UNIT = UNIT * 3 // 10  # beside the trees, the plain weights count this much
_LENIENCE = 250  # chosen on held-out authors: it trades about four misses for one wrong value
_MARGINS = [UNIT * step // 2 for step in range(4)]


def teach(
    own: Sequence[Row] = (), seed: int = 0, progress: Callable[[str], None] = lambda _: None
) -> Ranker:
    """On the project's dialogues and a user's `own`."""
    written = [row for rows in written_rows().values() for row in rows]
    return teach_on([*written, *[*own] * _OWN_REPEATS], _GENERATED, seed, progress)


def teach_on(rows: list[Row], generated: int, seed: int, progress: Callable[[str], None]) -> Ranker:
    dice = random.Random(seed)
    rows = rows + generated_rows(generated, dice)
    dialogues = [list(variants(row, rows, dice)) for row in rows]

    progress("Learning what a value looks like")
    values = Choices()
    for source, alike in enumerate(dialogues):
        for group in (group for row in alike[:2] for group in value_groups(row)):
            values.add(group, source)
    ranker = Ranker(values.fit(seed), {}, {}, Forest([]), [], [0])
    # Each stage learns from the mistakes that the one before makes on dialogues new to it.
    folds = [ranker._replace(values=values.fit(seed, fold)) for fold in range(FOLDS)]

    progress("Learning which span answers")
    unfinished = [list(blanks(row, dice)) for row in rows]
    cases = [
        Case.of(source, row, folds[source % FOLDS], is_blank)
        for source, alike in enumerate(dialogues)
        for is_blank, some in ((False, alike), (True, unfinished[source] * (source % 4 == 0)))
        for row in some
    ]
    spans = Choices()
    for case in cases:
        for group in case.span_groups():
            spans.add(group, case.source)
    ranker = ranker._replace(spans=spans.fit(seed))
    folds = [ranker._replace(spans=spans.fit(seed, fold)) for fold in range(FOLDS)]

    progress("Learning which fact answers")
    facts = Choices()
    for case in cases:
        if group := case.fact_group(folds[case.source % FOLDS]):
            facts.add(group, case.source)
    ranker = ranker._replace(
        facts=facts.fit(seed, unit=_LINEAR_UNIT), forest=Forest([_LENIENCE, *boost(facts, seed)])
    )

    progress("Fitting the gate")
    held_out = [row for each in unfinished[1::2] for row in each]
    return ranker._replace(margins=_MARGINS, shares=_gate_shares(held_out, ranker))


def value_groups(row: Row) -> Iterator[Group]:
    """The spans of each clause that holds the answer, or else just one distractor."""
    for role, content in row.messages[:-1]:
        for words in sentences(read_words(content, role)):
            for first, end, _ in clauses(words):
                spans = list(spans_in(words, first, end))
                texts = [content[words[a].start : words[b - 1].end] for a, b in spans]
                labelled = [each for each in (row.answer, *row.distractors) if each in texts]
                if labelled and (len(labelled) == 1 or labelled[0] == row.answer):
                    yield [
                        (value_features(words, span, (first, end)), float(text != labelled[0]))
                        for span, text in zip(spans, texts, strict=True)
                    ]


class Case(NamedTuple):
    """A dialogue, and what its question admits."""

    source: int
    row: Row
    question: Question
    admitted: list[Admitted]

    @classmethod
    def of(cls, source: int, row: Row, ranker: Ranker, is_blank: bool) -> "Case":
        role, text = row.messages[-1]
        with row.told(ranker) as memory:
            question = memory.question(text, role, is_blank)
            return cls(source, row, question, memory.admitted(question)[1])

    def cost(self, text: str) -> float:
        return 0 if text == self.row.answer else _INEXACT if self.row.is_right(text) else _WRONG

    def span_groups(self) -> Iterator[Group]:
        for fact in self.admitted:
            group = [(each.fit + each.edges, self.cost(fact.text(each))) for each in fact.choices]
            if any(cost == 0 for _, cost in group):
                yield group

    def fact_group(self, ranker: Ranker) -> Group:
        """No answer, then each fact. With no right span among them, no answer is best."""
        group: Group = []
        for fact, choice, features in judged(self.question, self.admitted, ranker):
            group.append((sorted(features), _WRONG * (not self.row.is_right(fact.text(choice)))))
        is_answerable = any(cost == 0 for _, cost in group)
        return group and [([], _MISS * is_answerable), *group]


def _gate_shares(unfinished: list[Row], ranker: Ranker) -> list[int]:
    """How often the best span was what came next, by its margin. With none, the gate is shut."""
    hits, tries = [0] * (len(_MARGINS) + 1), [1] * (len(_MARGINS) + 1)
    for row in unfinished:
        role, draft = row.messages[-1]
        with row.told(ranker) as memory:
            for best in memory.explain(draft, role, is_blank=True)[:1]:
                step = bisect.bisect(_MARGINS, best.score)
                hits[step] += step > 0 and row.is_right(best.fact.value)
                tries[step] += 1
    return [WHOLE * hit // tried for hit, tried in zip(hits, tries, strict=True)]
