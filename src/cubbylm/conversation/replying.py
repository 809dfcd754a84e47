"""Answer a message: from a fact, with "I don't know", or in the model's own words."""

import itertools
import re
from collections.abc import Callable, Iterator

from cubbylm.conversation.suggesting import CERTAIN
from cubbylm.memory import english
from cubbylm.memory.memory import Memory
from cubbylm.memory.values import shape_of
from cubbylm.memory.words import CONTENT, read_words
from cubbylm.results import Reply, Token

DO_NOT_KNOW = "I don't know."
_NOTHING_TO_ADD = "Okay."
_FORGET = re.compile(r"(?i)\s*(?:please |can you |could you )*forget my ")
_CANNOT_FORGET = "A message cannot make me forget."
_ATTEMPTS = 24
_PLAUSIBLE = CERTAIN >> 10
_PLACING = ("in", "from", "at", "near", "named", "called")
_STOPS = tuple(".!?。！？\n")

Writer = Callable[[int | None], Iterator[Token]]
"""The model's own next message, for a seed."""


def reply_to(memory: Memory, role: str, message: str, write: Writer, seed: int | None) -> Reply:
    if _FORGET.match(message):  # small talk could say "Sure"
        return Reply(_CANNOT_FORGET, None)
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
    """The model has no way to know that a number, name, date or place of its own is true."""
    words = read_words(text, "assistant")
    is_placed = any(a.text in _PLACING and b.tag in CONTENT for a, b in itertools.pairwise(words))
    return is_placed or any(
        shape_of(word.text, word.tag) not in ("word", "verb", "name", word.tag)
        or word.tag == "number"
        or (word.tag == "name" and (at > 0 or bool(english.KINDS.get(word.text))))
        for at, word in enumerate(words)
        if word.text not in english.DAYS
    )
