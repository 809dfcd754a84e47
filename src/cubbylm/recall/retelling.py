"""Know a chat that is told again: it must undo no later correction, and no forgetting."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from cubbylm.recall.store import Message, Store, fingerprint

_TELLING = 3  # words; "yes" and "52" are said anew in many chats


class Said(NamedTuple):
    speaker: str
    text: str
    at: str | None = None


def recognised(store: Store, chat: Sequence[Said]) -> Iterator[Message | None]:
    """For each message, the stored one that it is. None is taken twice."""
    taken: set[int] = set()
    last: Message | None = None
    found = {said: _candidates(store, said) for said in chat}
    for place, said in enumerate(chat):
        following = {
            each.previous for later in chat[place + 1 : place + 2] for each in found[later]
        }
        free = [each for each in found[said] if each.number not in taken]
        in_turn = (m for m in free if (last and m.previous == last.number) or m.number in following)
        # Out of turn, a message must speak for itself, unless it is all that there is.
        is_telling = len(said.text.split(maxsplit=_TELLING)) >= _TELLING
        alone = (
            m
            for m in free
            if (m.text.rstrip() == said.text.rstrip() and is_telling)
            or place == 0
            or m.at == said.at
        )
        if last := next(in_turn, None) or next(alone, None):
            taken.add(last.number)
        yield last


def _candidates(store: Store, said: Said) -> list[Message]:
    def could_be(message: Message) -> bool:
        pairs = zip(message.text, said.text.rstrip(), strict=False)
        is_same = all(kept in (" ", given) for kept, given in pairs)
        return is_same and (said.at is None or message.at in (None, said.at))

    alike = store.messages("fingerprint = ? AND speaker = ?", fingerprint(said.text), said.speaker)
    if "   " in said.text:  # it may come as it was left by forgetting
        alike += store.messages("speaker = ? AND text = ?", said.speaker, said.text)
    return list(filter(could_be, alike))
