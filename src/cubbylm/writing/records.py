"""A profile's records, as its owner stores them and as the kernel reads them.

A record is text with a few control characters, and END follows it. A document is its messages, each
a role's mark, a space and the text. The digits of its conversation's number go before a chat.
"""

import re
from collections.abc import Iterable

from cubbylm.corpus.documents import ROLES, Parsed

ROLE_MARKS = {role: chr(1 + number) for number, role in enumerate(ROLES)}
BLOCKED, APPROVED = "\x05", "\x06"
"""Each opens the record of a phrase, as a role's mark does a message."""
WITHHELD, END = "\x07", "\x08"
LONGEST_LISTED = 1000  # bytes of a phrase

_CONTROLS = re.compile(f"[\0-{END}]")
# Words that the model knows, joined by marks as no prose joins them: a password, by its shape.
_JOINED = re.compile(r" ?(?<![!-~])(?=[!-~]{8})[!-~]*?[A-Za-z][!#$%*+=?^~]++[A-Za-z][!-~]*")
_MESSAGE = re.compile("([\x01-\x04]) ?([^\x01-\x04]*)")


def plain(text: str) -> str:
    """Without the characters that records use."""
    return _CONTROLS.sub(" ", text)


def record_of(document: Parsed) -> str:
    """Without its identifiers and secrets."""
    from cubbylm.corpus.private import hidden_in  # its patterns take a fifth of a command's start

    document = document._replace(messages=[(role, plain(text)) for role, text in document.messages])
    hidden = hidden_in(document)
    return "".join(
        ROLE_MARKS[role] + _JOINED.sub(WITHHELD, _without(text, hidden.get(number, ())))
        for number, (role, text) in enumerate(document.messages)
        if text.strip()
    )


def _without(text: str, spans: Iterable[tuple[int, int, int]]) -> str:
    """A gap takes the space before it, as a word's first token does."""
    kept, at = " ", 0
    for start, end, _ in spans:
        kept, at = (kept + text[at:start]).removesuffix(" ") + WITHHELD, end
    return kept + text[at:]


def messages_in(record: str) -> list[tuple[str, str]]:
    return [(ROLES[ord(mark) - 1], text) for mark, text in _MESSAGE.findall(record)]
