"""Ways to point at the answer to a recall row.

One reader, the shipped one, reads the same passages in every arm. It is not retrained: an arm
changes only what the stored facts of those passages tell it.
"""

import functools
import itertools
import math
from typing import NamedTuple

from cubbylm.compiled.arrays import U16
from cubbylm.compiled.kernels import kernel
from cubbylm.compiled.primes import first_primes
from cubbylm.format.schema import REACH
from cubbylm.model import Model
from cubbylm.pointer.registry import NAT
from cubbylm.pointer.routes import KEY, match_length, nlet_score, shared_atoms
from cubbylm.pointer.window import Window
from cubbylm.recall import answering
from cubbylm.recall.english.questions import Question
from cubbylm.recall.evidence import Admitted
from cubbylm.recall.facts import Answer, Fact
from cubbylm.recall.memory import Memory
from cubbylm.recall.rows import Row
from cubbylm.recall.store import CURRENT, Entry
from cubbylm.step.cursor import pushed, start

_LONGEST_REPLY = 24  # tokens


class Pointed(NamedTuple):
    value: str | None
    admitted: list[str]


class Source(NamedTuple):
    """A stored value, and how the tokens before it match those of the question."""

    fact: Fact
    log_gcd: int
    identity: int
    nlet: int
    exact_log_gcd: float


@kernel
def _scores(window: Window, logs: U16, distance: int) -> tuple[int, int, int]:
    log_gcd, identity = shared_atoms(window, logs, distance)
    return log_gcd, identity, nlet_score(window, min(match_length(window, distance), KEY))


def sources(model: Model, row: Row, memory: Memory) -> list[Source]:
    """The latest first. The question ends in "is", so that it repeats a statement's frame."""
    vocabulary, engine = model.vocabulary, model.engine
    role, question = row.messages[-1]
    messages = [*row.messages[:-1], (role, question.rstrip("?.! ") + " is")]
    encoded = [vocabulary.encode_message(*message) for message in messages]
    ids, starts = [*itertools.chain(*encoded)], [0, *itertools.accumulate(map(len, encoded))]
    places = []
    for fact in memory.facts(past=True):
        lead = vocabulary.encode_message(fact.speaker, fact.source[: fact.span[0]].rstrip())
        places.append((fact, starts[fact.message - 1] + len(lead)))
    window = pushed(engine, start(engine), ids).document.window
    atoms, primes = engine.registry.atoms, first_primes(len(engine.registry.logs))

    def key(end: int) -> int:
        before = [0, *ids[:end]][-KEY:]
        return math.prod(set(primes[atoms[before] - 1].tolist()))

    return [
        Source(
            fact,
            *_scores(window, engine.registry.logs, len(ids) - end),
            NAT * math.log(math.gcd(key(end), key(len(ids)))),
        )
        for fact, end in reversed(places)
        if len(ids) - end <= REACH
    ]


def _ranked(found: list[Source]) -> dict[str, list[Fact]]:
    """For each control key, the facts that score above 0, best first. Ties go to the latest."""
    scores = {
        "copy the latest": [1] * len(found),
        "one shared atom": [each.log_gcd for each in found],
        "n-let": [each.nlet for each in found],
        "identity term": [each.log_gcd and each.log_gcd + each.identity for each in found],
    }
    ranked = {}
    for key, each in scores.items():
        pairs = sorted(zip(each, found, strict=True), key=lambda pair: -pair[0])
        ranked[key] = [source.fact for score, source in pairs if score]
    return ranked


def rekeyed(question: Question, admitted: list[Admitted], chosen: int | None) -> list[Admitted]:
    """The fact numbered `chosen` fills the slot asked for. No other has a slot, or a history."""
    asked = tuple(filter(None, (question.party, *(term.atom for term in question.terms))))

    def bare(entry: Entry) -> Entry:
        slot = asked if entry.number == chosen else ()
        return entry._replace(slot=slot, family="", origin=entry.number, state=CURRENT)

    return [Admitted(passage, list(map(bare, entries))) for passage, entries in admitted]


def by_keys(row: Row, memory: Memory, found: list[Source]) -> dict[str, Pointed]:
    """The reader under each key, each control key with no reader, and the oracle."""
    role, text = row.messages[-1]
    question, admitted = memory.admitted(text, role)

    def weighed(shown: list[Admitted]) -> list[Answer]:
        if not (shown and question.words):
            return []
        with memory._store.transaction():
            return list(answering.answers(memory._store, memory.ranker, question, shown))

    @functools.cache
    def pointing_at(chosen: int | None) -> Pointed:
        return _best(weighed(rekeyed(question, admitted, chosen)))

    answers = weighed(admitted)
    arms = {
        "slot key": _best(answers),
        "no slot key": _best(weighed([each._replace(entries=[]) for each in admitted])),
        "values with no key": pointing_at(None),
    }
    numbers = {entry.number for each in admitted for entry in each.entries}
    for key, facts in _ranked(found).items():
        arms[key] = pointing_at(next((fact.id for fact in facts if fact.id in numbers), None))
        values = [fact.value for fact in facts]
        arms[f"{key}, alone"] = Pointed(next(iter(values), None), values)
    return arms | _oracle(row, answers)


def _best(answers: list[Answer]) -> Pointed:
    values = [each.fact.value for each in answers]
    return Pointed(values[0] if answers and answers[0].score > 0 else None, values)


def _oracle(row: Row, answers: list[Answer]) -> dict[str, Pointed]:
    """It forces a span only if the reader weighed it."""
    values = [each.fact.value for each in answers]
    passed = [each.fact.value for each in answers if each.score > 0]
    allowed = {
        "true span, learned gate": filter(row.is_right, passed),
        "true span, forced": filter(row.is_right, values),
        "distractor's span, forced": (each for each in values if each in row.distractors),
    }
    return {arm: Pointed(next(spans, None), values) for arm, spans in allowed.items()}


def by_model(model: Model, row: Row) -> Pointed:
    """Its own greedy reply, token by token, with no slots."""
    session = model.session()
    for token in model.encode([{"role": role, "content": text} for role, text in row.messages])[
        :-1
    ]:
        session.push(token)
    reply = "".join(token.text for token in session.generate("", _LONGEST_REPLY, role="assistant"))
    return Pointed(reply or None, [reply])
