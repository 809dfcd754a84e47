"""What the routes, the agent's tools and the `memory` command all do with a memory."""

from collections.abc import Sequence
from typing import Any

from cubbylm.errors import CubbyError
from cubbylm.recall.english.readings import atoms_of
from cubbylm.recall.english.words import read_words
from cubbylm.recall.facts import Fact, Hit
from cubbylm.recall.memory import Memory, Time

Said = tuple[str, str, Time]  # speaker, text and time


class NoSuchFact(CubbyError):
    """Nothing in this scope has that number, or answers that question."""


def tell(memory: Memory, chat: Sequence[Said]) -> dict[str, Any]:
    """A chat that may have been told before: only its new messages are kept."""
    new = [each for each in memory.tell_all(chat) if each.is_new]
    return told(len(chat), len(new), [fact for each in new for fact in each.facts])


def told(messages: int, new: int, facts: list[Fact]) -> dict[str, Any]:
    return {"messages": messages, "new": new, "facts": [brief(fact) for fact in facts]}


def brief(fact: Fact) -> dict[str, Any]:
    """For lists, where a long message would be repeated for each of its facts."""
    return fact.fields(with_source=False)


def hit_fields(hit: Hit) -> dict[str, Any]:
    return hit._asdict() | {"at": hit.at and hit.at.isoformat()}


def find(memory: Memory, number: int | None, question: str | None, speaker: str) -> Fact:
    """By its number, or by a question that it answers."""
    if (number is None) == (question is None):
        raise CubbyError("give either a fact's `id` or a `question`")
    if question is not None:
        fact, lacking = memory.ask(question, speaker), f"answers {question!r:.200}"
    else:
        fact = next((each for each in memory.facts(past=True) if each.id == number), None)
        lacking = f"has the number {number}"
    if fact is None:
        raise NoSuchFact(f"no fact {lacking}")
    return fact


def forget(memory: Memory, fact: Fact) -> dict[str, Any]:
    """Says which slots went and how many messages changed, but repeats no value."""
    facts, messages = memory.forget(fact)
    # An answer may be a span of the words that name its slot.
    values = ", ".join(each.value for each in (fact, *facts))
    hidden = {atom for atom in atoms_of(read_words(values, "user")) if not atom.startswith("@")}
    slots = [{"id": f.id, "slot": [atom for atom in f.slot if atom not in hidden]} for f in facts]
    return {"facts": slots, "messages": messages}
