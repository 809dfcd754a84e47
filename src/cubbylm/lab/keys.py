"""Ways to point at the answer to a recall row. All choose among the same stored values."""

import math
from typing import NamedTuple

from cubbylm.compiled.jit import Array, Record, kernel
from cubbylm.compiled.primes import first_primes
from cubbylm.model import Model
from cubbylm.pointer.registry import NAT
from cubbylm.pointer.routes import nlet_score, shared_atoms
from cubbylm.pointer.window import KEY, WINDOW
from cubbylm.reader.steps import pushed, start
from cubbylm.recall.memory import Memory
from cubbylm.recall.rows import Row

_LONGEST_REPLY = 24  # tokens


class Pointed(NamedTuple):
    value: str | None
    admitted: list[str]


class Source(NamedTuple):
    """A stored value, and how the tokens before it match those of the question."""

    value: str
    log_gcd: int
    identity: int
    nlet: int
    exact_log_gcd: float


@kernel
def _scores(trail: Record, logs: Array, distance: int) -> tuple[int, int, int]:
    log_gcd, identity = shared_atoms(trail, logs, distance)
    return log_gcd, identity, nlet_score(trail, logs, distance)[0]


def sources(model: Model, row: Row) -> list[Source]:
    """The latest first. The question ends in "is", so that it repeats a statement's frame."""
    vocabulary, reader = model.parts.vocabulary, model.parts.reader
    ids: list[int] = []
    places = []
    with Memory() as memory:
        for role, text in row.messages[:-1]:
            for fact in memory.tell(text, role):
                lead = vocabulary.encode_message(role, text[: fact.span[0]].rstrip())
                places.append((fact.value, len(ids) + len(lead)))
            ids += vocabulary.encode_message(role, text)
    role, question = row.messages[-1]
    ids += vocabulary.encode_message(role, question.rstrip("?.! ") + " is")
    trail = pushed(reader, start(reader), ids).window.trail
    atoms, primes = reader.registry.atoms, first_primes(len(reader.registry.logs))

    def key(end: int) -> int:
        before = [0, *ids[:end]][-KEY:]
        return math.prod(set(primes[atoms[before] - 1].tolist()))

    return [
        Source(
            value,
            *_scores(trail, reader.registry.logs, len(ids) - end),
            NAT * math.log(math.gcd(key(end), key(len(ids)))),
        )
        for value, end in reversed(places)
        if len(ids) - end <= WINDOW
    ]


def by_token_keys(found: list[Source]) -> dict[str, Pointed]:
    """Each admits the sources that score above 0. Ties go to the latest."""
    scores = {
        "copy the latest": [1] * len(found),
        "one shared atom": [each.log_gcd for each in found],
        "n-let": [each.nlet for each in found],
        "identity term": [each.log_gcd and each.log_gcd + each.identity for each in found],
    }
    pointed = {}
    for arm, each in scores.items():
        ranked = sorted(zip(each, found, strict=True), key=lambda pair: -pair[0])
        admitted = [source.value for score, source in ranked if score]
        pointed[arm] = Pointed(next(iter(admitted), None), admitted)
    return pointed


def by_model(model: Model, row: Row) -> Pointed:
    """Its own greedy reply, token by token, with no slots."""
    session = model.session()
    for token in model.encode([{"role": role, "content": text} for role, text in row.messages])[
        :-1
    ]:
        session.push(token)
    reply = "".join(token.text for token in session.generate("", _LONGEST_REPLY, role="assistant"))
    return Pointed(reply or None, [reply])


def by_slots(row: Row) -> dict[str, Pointed]:
    """The slot key, and the oracle's arms. They force a span only if the key admits it."""
    role, question = row.messages[-1]
    with row.told() as memory:
        answers = memory.explain(question, role)
        _, admitted = memory.admitted(memory.question(question, role))
    spans = [(each.entry.number, each.text(one)) for each in admitted for one in each.choices]
    texts = [text for _, text in spans]
    true = sorted((span for span in spans if row.is_right(span[1])), key=lambda span: len(span[1]))
    passed = {answer.fact.id for answer in answers if answer.score > 0}
    values = {
        "slot key": answers[0].fact.value if passed else None,
        "true span, learned gate": next((text for number, text in true if number in passed), None),
        "true span, forced": next((text for _, text in true), None),
        "distractor's span, forced": next(
            (text for text in texts if text in row.distractors), None
        ),
    }
    return {arm: Pointed(value, texts) for arm, value in values.items()}
