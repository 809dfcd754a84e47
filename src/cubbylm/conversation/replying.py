"""Answer a message: from a fact, with "I don't know", or in the model's own words."""

import re
from collections.abc import Callable

from cubbylm.memory import english
from cubbylm.memory.memory import Memory
from cubbylm.memory.values import shape_of
from cubbylm.memory.words import read_words
from cubbylm.results import Reply

DO_NOT_KNOW = "I don't know."
_NOTHING_TO_ADD = "Okay."
_ATTEMPTS = 8
_SENTENCE = re.compile(r"[^\n]*?(?:[.!?。！？]+(?=\s|$)|(?=\n)|$)")


def reply_to(
    memory: Memory, role: str, message: str, draft: Callable[[int | None], str], seed: int | None
) -> Reply:
    """`draft` writes the model's own reply for a seed."""
    question = memory.question(message, role)
    if question.is_asked and (fact := memory.ask(message, role)):
        return Reply(fact.value, fact)
    if question.wants_value:
        return Reply(DO_NOT_KNOW, None)
    for attempt in range(_ATTEMPTS):
        text = draft(seed if attempt == 0 else ((seed or 0) + attempt * 7919) % 2**64).strip()
        sentence = _SENTENCE.match(text)
        if sentence and sentence[0] and not _holds_value(sentence[0]):
            return Reply(sentence[0], None)
    return Reply(_NOTHING_TO_ADD, None)


def _holds_value(text: str) -> bool:
    """The model has no way to know that a number, name or date of its own is true."""
    return any(
        shape_of(word.text, word.tag) not in ("word", "verb", "name", word.tag)
        or word.tag == "number"
        or (word.tag == "name" and (at > 0 or bool(english.KINDS.get(word.text))))
        for at, word in enumerate(read_words(text, "assistant"))
        if word.text not in english.DAYS
    )
