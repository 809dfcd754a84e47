"""Make documents of JSON values: chats, rows, prose, and the exports that are JSON."""

import contextlib
from collections.abc import Hashable, Iterable, Iterator
from typing import Any

from cubbylm.corpus.documents import (
    Parsed,
    Turns,
    as_chats,
    checked_text,
    content_text,
    has_names,
    parse,
)
from cubbylm.corpus.exports import chatgpt, slack, telegram
from cubbylm.corpus.exports.archive import Archive
from cubbylm.corpus.logs import logged_messages
from cubbylm.corpus.rows import (
    Columns,
    Groups,
    Layout,
    Row,
    check_filled,
    lacking,
    layout_of,
    plain,
    signed,
)
from cubbylm.corpus.speakers import NOBODY
from cubbylm.errors import CubbyError, NotTextError

_CHAT_KEYS = ("messages", "conversations", "conversation")
_USUAL_NAMES = Columns()
_LOOK_AHEAD = 16_000_000  # characters of chats that wait while named speakers are counted


class Records:
    """Reads one file's values. Posts of Slack and Telegram go to `archive`."""

    def __init__(self, columns: Columns, archive: Archive, slack_channel: Hashable = None) -> None:
        self._columns, self._archive, self._slack_channel = columns, archive, slack_channel
        self._message_columns = columns._replace(guess=True, strict=False)
        self._groups = Groups(columns.bylines)
        self._has_text = False

    def read(self, values: Iterable[tuple[str, Any]]) -> Iterator[Parsed]:
        yield from _with_roles(self._documents(values), self._columns.bylines)
        yield from self._groups.chats()

    def _documents(self, values: Iterable[tuple[str, Any]]) -> Iterator[Parsed | Turns]:
        for place, value in values:
            try:
                yield from self._value(value, self._columns)
            except CubbyError as error:
                # A file can be skipped as holding no text only if none came from it.
                kind = CubbyError if self._has_text else type(error)
                raise kind(f"{place}: {error}") from None

    def _value(self, value: Any, columns: Columns) -> Iterator[Parsed | Turns]:
        if isinstance(value, list):
            yield from self._array(value, columns)
            return
        if not isinstance(value, dict):
            yield parse(value)
        elif slack.is_post(value):
            self._archive.add_posts(self._slack_channel, [slack.post(value)])
        elif chatgpt.is_conversation(value):
            yield chatgpt.turns(value, columns.bylines)
        elif telegram.is_export(value):
            for chat, posts in telegram.chats(value):
                self._archive.add_posts(chat, posts)
        elif (messages := _messages_of(value, columns)) is not None:
            yield from self._array(messages, self._message_columns) if messages else [parse([])]
        elif rows := _wrapped_rows(value, columns):
            yield from self._array(rows, columns)
        else:
            yield from self._groups.add(_row(value, columns))
        self._has_text = True

    def _array(self, items: list[Any], columns: Columns) -> Iterator[Parsed | Turns]:
        if layout := _chat_layout(items, columns):
            yield _turns(items, layout, columns)
            self._has_text = True
            return
        for number, item in enumerate(items, 1):
            try:
                yield from self._value(item, columns)
            except CubbyError as error:
                raise type(error)(f"item {number}: {error}") from None


def document_of(value: Any, columns: Columns, place: str) -> Parsed | str:
    """What one record holds, whatever its neighbours do. A row is its text, as prose."""
    key = prose_key(value, columns) if isinstance(value, dict) else None
    if key and isinstance(value[key], str):
        return value[key]
    archive = Archive()
    documents = [*Records(columns, archive).read([(place, value)]), *archive.chats()]
    if len(documents) > 1:
        raise CubbyError(f"{place}: {len(documents):,} documents in one record; write one a line")
    return documents[0] if documents else ""


def prose_key(record: dict[str, Any], columns: Columns) -> str | None:
    """Where a row has its text. A chat has none."""
    return _layout(record, columns).text if _messages_of(record, columns) is None else None


def _messages_of(record: dict[str, Any], columns: Columns) -> list[Any] | None:
    if columns.text:
        named = record.get(layout_of(_keys(record), columns).text or "")
        if isinstance(named, str):
            return None
        if isinstance(named, list) and _chat_layout(named, _USUAL_NAMES):
            return named
    if (logged := logged_messages(record)) is not None:
        return logged
    for key in _CHAT_KEYS:
        if isinstance(record.get(key), list):
            return record[key]
    is_null = not record.keys().isdisjoint(_CHAT_KEYS[:2]) and not _layout(record, columns).text
    return [] if is_null and not any(map(record.get, _CHAT_KEYS)) else None


def _wrapped_rows(record: dict[str, Any], columns: Columns) -> list[Any] | None:
    """The one array of objects in an object with no text, such as `{"data": [...]}`."""
    if _layout(record, columns).text or "tool_calls" in record:
        return None
    arrays = [each for each in record.values() if each and isinstance(each, list)]
    arrays = [each for each in arrays if isinstance(each[0], dict)]
    return arrays[0] if len(arrays) == 1 else None


def _chat_layout(items: list[Any], columns: Columns) -> Layout | None:
    """An array is one chat if its items have speakers, and name no conversation."""
    first = items[0] if items else None
    if not isinstance(first, dict) or not _applied(first, columns).guess or slack.is_post(first):
        return None
    layout = _layout(first, columns)
    if not layout.role or _messages_of(first, columns) is not None or _wrapped_rows(first, columns):
        return None
    if layout.group and any(isinstance(it, dict) and _name(it.get(layout.group)) for it in items):
        return None
    return layout


def _turns(items: list[Any], layout: Layout, columns: Columns) -> Turns:
    if not (columns.role or columns.group or columns.bylines):
        # Nearly every chat is plain strings under the same two keys, and this is twice as fast.
        with contextlib.suppress(AttributeError, CubbyError, KeyError, TypeError):
            return [(item[layout.role].strip(), checked_text(item[layout.text])) for item in items]
    turns = []
    for number, item in enumerate(items, 1):
        try:
            text, speaker, _ = _row(item, columns)
        except CubbyError as error:
            raise type(error)(f"item {number}: {error}") from None
        if text is not None:
            turns.append((speaker or NOBODY, text))
    return turns


def _row(record: object, columns: Columns) -> Row:
    if not isinstance(record, dict):
        raise CubbyError(f"a message is an object, not {type(record).__name__}")
    text, role, group = _layout(record, columns)
    is_call = "tool_calls" in record or "function_call" in record
    if not (text or is_call) or columns.strict and not _has_named(record, columns):
        raise lacking(_keys(record), columns, "this object")
    row = (
        _text(record, text) if text else None,
        role and _name(record[role]),
        group and _name(record[group]),
    )
    check_filled(row, _applied(record, columns))
    return signed(row, record) if columns.bylines else row


def _applied(record: dict[str, Any], columns: Columns) -> Columns:
    return columns if columns.strict or _has_named(record, columns) else _USUAL_NAMES


def _has_named(record: dict[str, Any], columns: Columns) -> bool:
    return not any(columns[:3]) or set(columns.named) <= set(map(plain, _keys(record)))


def _keys(record: dict[str, Any]) -> tuple[str, ...]:
    return tuple(map(str, record))


def _layout(record: dict[str, Any], columns: Columns) -> Layout:
    layout = layout_of(_keys(record), _applied(record, columns))
    if not layout.text and layout.role and "value" in record:  # ShareGPT
        return layout._replace(text="value")
    return layout


def _text(record: dict[str, Any], key: str) -> str | None:
    content = record[key]
    if isinstance(content, dict):
        keys = ", ".join(map(repr, record))[:300]
        raise NotTextError(f"this object has an object in place of text; it has {keys}")
    return str(content) if type(content) in (int, float) else content_text(content)


def _name(value: object) -> str:
    """Of a speaker or a conversation, which may be a number or an object."""
    if isinstance(value, str):
        return value.strip()
    if isinstance(value, dict):
        value = value.get("role") or value.get("id") or value
    return "" if value is None else str(value)


def _with_roles(documents: Iterable[Parsed | Turns], bylines: bool) -> Iterator[Parsed]:
    """In order. From the first that has named speakers, documents wait for the others."""
    waiting: list[Parsed | Turns] = []
    size = 0
    for document in documents:
        if waiting or isinstance(document, list) and not bylines and has_names(document):
            waiting.append(document)
            turns = document.messages if isinstance(document, Parsed) else document
            size += 1 + sum(len(text) + 1 for _, text in turns)
            if size > _LOOK_AHEAD:
                yield from _cast(waiting)
                waiting, size = [], 0
        else:
            yield from as_chats([document], bylines) if isinstance(document, list) else [document]
    yield from _cast(waiting)


def _cast(documents: list[Parsed | Turns]) -> list[Parsed]:
    chats = iter(as_chats([each for each in documents if isinstance(each, list)]))
    return [next(chats) if isinstance(each, list) else each for each in documents]
