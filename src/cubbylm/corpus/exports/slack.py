"""Slack's export: a folder for each channel, and in it an array of messages for each day."""

import re
from typing import Any

from cubbylm.corpus.exports import expecting
from cubbylm.corpus.exports.archive import Post

# Every other subtype is a notice, such as a join or a new topic.
_WRITTEN = (None, "bot_message", "file_share", "me_message", "thread_broadcast")
_MENTION = re.compile(r"<(?:@|!subteam\^)[^<>]*>[,:]? ?")
_LINK = re.compile(r"<([^<>|]*)(?:\|([^<>]*))?>")


def is_post(record: dict[str, Any]) -> bool:
    return "ts" in record and record.get("type") == "message"


def post(record: dict[str, Any]) -> Post:
    """A notice has no text."""
    with expecting("the Slack message"):
        speaker = record.get("user") or record.get("bot_id") or record.get("username") or ""
        text = record.get("text") if record.get("subtype") in _WRITTEN else None
        thread = str(record.get("thread_ts") or record["ts"])
        name = (record.get("user_profile") or {}).get("real_name") or record.get("username")
        return Post(float(record["ts"]), str(speaker), _plain(text or ""), thread, name)


def _plain(text: str) -> str:
    text = _LINK.sub(_shown, _MENTION.sub("", text))
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&").strip()


def _shown(link: re.Match[str]) -> str:
    target, label = link.groups()
    if target.startswith("#"):
        return f"#{label}" if label else ""
    if target.startswith("!"):
        return label or f"@{target[1:]}"
    return label or target.removeprefix("mailto:")
