"""Telegram Desktop's `result.json`, of one chat or of a whole account."""

from datetime import UTC, datetime
from typing import Any

from cubbylm.corpus.exports import expecting
from cubbylm.corpus.exports.archive import Post

_SECTIONS = ("chats", "left_chats")


def is_export(record: dict[str, Any]) -> bool:
    match record:
        case {"messages": [{"type": "message" | "service", "date": _, "text": _}, *_]}:
            return True
        case {"chats": {"list": list()}} | {"left_chats": {"list": list()}}:
            return True
    return False


def chats(export: dict[str, Any]) -> list[tuple[str, list[Post]]]:
    """Each chat's id and posts. What was forwarded is left out, or it would count twice."""
    with expecting("the Telegram export"):
        listed = [chat for name in _SECTIONS for chat in export.get(name, {}).get("list", ())]
        return [
            (str(chat.get("id")), [_post(each) for each in chat["messages"] if _is_written(each)])
            for chat in ([export] if "messages" in export else listed)
        ]


def _is_written(message: dict[str, Any]) -> bool:
    return message["type"] == "message" and "forwarded_from" not in message


def _post(message: dict[str, Any]) -> Post:
    time = message.get("date_unixtime")
    time = time or datetime.fromisoformat(message["date"]).replace(tzinfo=UTC).timestamp()
    text = message.get("text") or ""
    if isinstance(text, list):
        text = "".join(map(_shown, text))
    name, is_local = message.get("from"), "date_unixtime" not in message
    speaker = str(message.get("from_id") or name or "")
    return Post(float(time), speaker, text.strip(), None, name, is_local)


def _shown(part: str | dict[str, Any]) -> str:
    if isinstance(part, str):
        return part
    return "" if part.get("type") in ("mention", "mention_name") else part["text"]
