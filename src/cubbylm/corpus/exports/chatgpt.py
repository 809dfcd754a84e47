"""ChatGPT's `conversations.json`. A conversation is a tree: each edit or retry starts a branch."""

import re
from typing import Any

from cubbylm.corpus.bylines import Byline, time_of
from cubbylm.corpus.documents import Turns
from cubbylm.corpus.exports import expecting

_CITATION = re.compile(r" ?(?:\ue200[^\ue200\ue201]*\ue201|【[^【】†]*†[^【】]*】)")


def is_conversation(record: dict[str, Any]) -> bool:
    return "current_node" in record and isinstance(record.get("mapping"), dict)


def turns(conversation: dict[str, Any], bylines: bool) -> Turns:
    """What was shown on the branch that ends at `current_node`."""
    with expecting("the ChatGPT conversation"):
        nodes = dict(conversation["mapping"])
        key = conversation["current_node"] or next(reversed(nodes), None)
        found = []
        while node := nodes.pop(key, None):
            if (message := node.get("message")) and (text := _shown(message)):
                speaker = message["author"]["role"]
                if bylines:
                    speaker = Byline(speaker, time_of(message.get("create_time")))
                found.append((speaker, text))
            key = node.get("parent")
        return found[::-1]


def _shown(message: dict[str, Any]) -> str:
    content = message.get("content") or {}
    is_shown = (
        message["author"]["role"] in ("user", "assistant")
        and message.get("recipient") in (None, "all")  # not a call to a tool
        and content.get("content_type") in ("text", "multimodal_text")
        and not (message.get("metadata") or {}).get("is_visually_hidden_from_conversation")
    )
    parts = content.get("parts") or () if is_shown else ()
    return _CITATION.sub("", "\n".join(part for part in parts if isinstance(part, str))).strip()
