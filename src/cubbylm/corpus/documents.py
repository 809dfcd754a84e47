"""Documents, in the shapes that users bring and in the one shape used inside."""

import functools
import unicodedata
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias, cast

from cubbylm.corpus.speakers import find_assistants
from cubbylm.errors import CubbyError

Document: TypeAlias = str | Sequence[Mapping[str, Any]] | Mapping[str, Any]
Turns: TypeAlias = list[tuple[str, str]]  # (speaker, text); a speaker is a role or any name

ROLES = ("user", "assistant", "system", "tool")
_ALIASES = {
    "user": "human customer client visitor caller end-user requester prompter",
    "assistant": "gpt ai bot chatbot model agent support staff operator admin",
    "system": "developer",
    "tool": "function function_call observation ipython",
}
_ROLE_OF = {name: role for role, names in _ALIASES.items() for name in (role, *names.split())}
_SHAPES = 'a string, a list of messages, or an object with "messages" or "text"'


class Parsed(NamedTuple):
    """A document as (role, content) pairs. Prose is one message."""

    messages: list[tuple[str, str]]
    is_chat: bool

    @property
    def size(self) -> int:
        """In UTF-8 bytes, with one more for the end of each message."""
        return sum(len(content.encode()) + 1 for _, content in self.messages)


def parse(document: object, role: str | None = None) -> Parsed:
    """Accept a document in any usual shape, or say what is wrong. A string is by `role`."""
    if isinstance(document, Parsed):
        return document
    if isinstance(document, Mapping):
        document = _unwrap(document)
    if isinstance(document, str):
        return Parsed([(role_named(role or "user"), checked_text(document))], is_chat=False)
    if not isinstance(document, list | tuple):
        raise CubbyError(f"a document is {_SHAPES}, not {type(document).__name__}")
    messages = map(_message, document)
    return as_chats([[(speaker, text) for speaker, text in messages if text is not None]])[0]


def named_messages(document: object) -> list[tuple[str, str | None, str]]:
    """Each message's role, name and text. A user's name is OpenAI's `name`; any may be the role."""
    messages = parse(document).messages
    given = _unwrap(document) if isinstance(document, Mapping) else document
    if isinstance(given, str | Parsed):
        return [(role, None, text) for role, text in messages]
    said = [(each, _message(each)) for each in cast(list[Any], given)]
    labels = [(each.get("name"), speaker) for each, (speaker, text) in said if text is not None]
    return [
        (role, users_name(role, name) or (None if role_of(label) else label), text)
        for (role, text), (name, label) in zip(messages, labels, strict=True)
    ]


def users_name(role: str, name: object) -> str | None:
    """Only a user is known by name, and one called "admin" is still a user."""
    return None if not name or role != "user" or (named := speaker_named(name)) in ROLES else named


def role_of(speaker: str) -> str | None:
    """None for a person's name."""
    return _ROLE_OF.get(_label(speaker))


def has_names(turns: Turns) -> bool:
    """Whether some speaker is known only by name."""
    return any(_label(speaker) not in _ROLE_OF for speaker in {speaker for speaker, _ in turns})


def as_chats(conversations: Sequence[Turns], bylines: bool = False) -> list[Parsed]:
    """A speaker known only by name gets one role for all the conversations, unless `bylines`."""
    if bylines:
        return [Parsed(turns, is_chat=True) for turns in conversations]
    is_named = any(map(has_names, conversations))
    assistants = find_assistants(map(_people, conversations)) if is_named else set()
    roles = {
        name: _ROLE_OF.get(_label(name)) or ("assistant" if _label(name) in assistants else "user")
        for name in {name for turns in conversations for name, _ in turns}
    }
    return [
        Parsed([(roles[name], text) for name, text in turns], is_chat=True)
        for turns in conversations
    ]


def _people(turns: Turns) -> list[str]:
    labels = dict.fromkeys(_ROLE_OF.get(_label(name), _label(name)) for name, _ in turns)
    return [label for label in labels if label not in ("system", "tool")]


def role_named(name: object) -> str:
    """The role that `name` stands for."""
    role = _ROLE_OF.get(_label(name)) if isinstance(name, str) else None
    if role is None:
        raise CubbyError(f"a role is one of {', '.join(ROLES)}, not {name!r}")
    return role


def speaker_named(name: object) -> str:
    """A role, by any of its names; or else a person's name as it is."""
    if not (isinstance(name, str) and 0 < len(checked_text(name).strip()) <= 200):
        raise CubbyError(f"a speaker is a name of 1 to 200 characters, not {name!r:.80}")
    return _ROLE_OF.get(_label(name), name.strip())


@functools.lru_cache(256)
def _label(name: str) -> str:
    return unicodedata.normalize("NFKC", name).strip().rstrip(".:").casefold()


def checked_text(text: object) -> str:
    """Refuse what is not a string that UTF-8 can hold."""
    if not isinstance(text, str):
        raise CubbyError(f"text must be a string, not {type(text).__name__}")
    if not text.isascii():
        try:
            text.encode()
        except UnicodeEncodeError as error:
            raise CubbyError(f"text holds half a character at offset {error.start}") from None
    return text


def _unwrap(record: Mapping[str, Any]) -> object:
    for field in ("messages", "conversations", "text"):
        if record.get(field) is not None:
            return record[field]
    if record.keys() & {"messages", "conversations", "text"}:
        return []
    fields = ", ".join(map(repr, list(record)[:8])) or "no fields"
    raise CubbyError(f"a document is {_SHAPES}; this object has {fields}")


def _message(message: object) -> tuple[str, str | None]:
    if not isinstance(message, dict | Mapping):
        raise CubbyError(f'a message has "role" and "content"; this is {type(message).__name__}')
    speaker = message.get("role", message.get("from"))
    if not isinstance(speaker, str):
        raise CubbyError('a message has no "role"')
    if not message.keys() & {"content", "value", "tool_calls", "function_call"}:
        raise CubbyError('a message has no "content"')
    return speaker, content_text(message.get("content", message.get("value")))


def content_text(content: object) -> str | None:
    """A message's content is text, a list of parts, or null."""
    if isinstance(content, list):
        parts = (part.get("text") if isinstance(part, Mapping) else part for part in content)
        content = "\n".join(checked_text(part) for part in parts if part is not None)
    return None if content is None else checked_text(content)
