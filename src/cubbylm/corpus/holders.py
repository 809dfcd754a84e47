"""Tell a conversation from its copies. Exports overlap, and a copy must not vouch for a secret."""

from collections import Counter
from collections.abc import Iterable

from cubbylm.corpus.documents import Parsed

PUBLIC = -1
_COPIES = 4  # more than this are a script that many people follow


def holders_of(documents: Iterable[Parsed]) -> list[int]:
    """For each document, the number of the one that stands for its conversation; or PUBLIC.

    A chat is a copy if another is the same, or begins or ends with all of it. It reads them twice.
    """
    wholes = [_wholes(each) if each.is_chat else None for each in documents]
    copies = Counter(whole[0] for whole in wholes if whole)
    wanted = {each for whole in wholes if whole and copies[whole[0]] <= _COPIES for each in whole}
    longest: dict[int, tuple[int, int]] = {}  # by a chat's hash: a length, and minus a number
    for number, document in enumerate(documents):
        if document.is_chat:
            said = _said(document)
            for part in wanted.intersection(_hashes(said, 0) + _hashes(said[::-1], 1)):
                longest[part] = max(longest.get(part, (0, 0)), (len(said), -number))

    def stands_for(number: int) -> int:
        while whole := wholes[number]:
            found = [longest[each] for each in whole if each in longest]
            if not found or -max(found)[1] == number:
                return number
            number = -max(found)[1]
        return PUBLIC

    return list(map(stands_for, range(len(wholes))))


def _said(chat: Parsed) -> list[str]:
    """Exports differ in their notices, and in whom they take for the user."""
    return [text.strip() for role, text in chat.messages if role != "system"] or [""]


def _hashes(texts: list[str], seed: int) -> list[int]:
    """Of the first text, of the first two, and so on."""
    return [seed := hash((seed, text)) for text in texts]


def _wholes(chat: Parsed) -> tuple[int, int]:
    said = _said(chat)
    return _hashes(said, 0)[-1], _hashes(said[::-1], 1)[-1]
