"""Answer a message: from a fact, with "I don't know", or in the model's own words."""

from collections.abc import Callable, Iterator

from cubbylm.conversation.writing import CERTAIN
from cubbylm.memory import english
from cubbylm.memory.memory import Memory
from cubbylm.memory.values import shape_of
from cubbylm.memory.words import read_words
from cubbylm.results import Reply, Token

DO_NOT_KNOW = "I don't know."
_NOTHING_TO_ADD = "Okay."
_ATTEMPTS = 24
_PLAUSIBLE = CERTAIN >> 10
_STOPS = tuple(".!?。！？\n")

Writer = Callable[[int | None], Iterator[Token]]
"""The model's own next message, for a seed."""


def reply_to(memory: Memory, role: str, message: str, write: Writer, seed: int | None) -> Reply:
    question = memory.question(message, role)
    if question.is_asked and (fact := memory.ask(message, role)):
        return Reply(fact.value, fact)
    return Reply(DO_NOT_KNOW if question.wants_value else _small_talk(write, seed), None)


def _small_talk(write: Writer, seed: int | None) -> str:
    """The first attempt that is plausible as a whole, or else the likeliest."""
    chances = {}
    for attempt in range(_ATTEMPTS):
        another = ((seed or 0) + attempt * 7919) % 2**64
        text, chance = _sentence(write(another if attempt else seed))
        if text and not _holds_value(text):
            chances[text] = chance
            if chance >= _PLAUSIBLE:
                break
    return max(chances, key=chances.__getitem__, default=_NOTHING_TO_ADD)


def _sentence(tokens: Iterator[Token]) -> tuple[str, int]:
    text, chance = "", CERTAIN
    for token in tokens:
        text, chance = text + token.text, chance * token.votes // token.total
        if text.endswith(_STOPS):
            break
    return text.strip(), chance


def _holds_value(text: str) -> bool:
    """The model has no way to know that a number, name or date of its own is true."""
    return any(
        shape_of(word.text, word.tag) not in ("word", "verb", "name", word.tag)
        or word.tag == "number"
        or (word.tag == "name" and (at > 0 or bool(english.KINDS.get(word.text))))
        for at, word in enumerate(read_words(text, "assistant"))
        if word.text not in english.DAYS
    )
