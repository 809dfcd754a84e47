"""Write the same chats in each form that users bring."""

import csv
import datetime
import email.message
import io
import json
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

Chat = list[dict[str, Any]]


class Said(NamedTuple):
    chat: int
    turn: int
    role: str
    name: str
    at: datetime.datetime
    text: str


def _said(chats: list[Chat]) -> Iterator[Said]:
    """A chat a day, and a message a minute."""
    first = datetime.datetime(2001, 1, 1, 9, tzinfo=datetime.UTC)
    for number, chat in enumerate(chats):
        for turn, message in enumerate(chat):
            name = "Mira" if message["role"] == "user" else "Desk"
            at = first + datetime.timedelta(days=number, minutes=turn)
            yield Said(number, turn, message["role"], name, at, message["content"])


def _lines(records: list[Any]) -> str:
    return "".join(json.dumps(record) + "\n" for record in records)


def _sheet(chats: list[Chat], first_column: int) -> str:
    rows = [("ticket", "author", "body"), *((s.chat, s.role, s.text) for s in _said(chats))]
    text = io.StringIO()
    csv.writer(text).writerows(row[first_column:] for row in rows)
    return text.getvalue()


def _whatsapp(chats: list[Chat]) -> str:
    return "".join(f"{s.at:%d/%m/%Y, %H:%M} - {s.name}: {s.text}\n" for s in _said(chats))


def _slack(chats: list[Chat]) -> str:
    return json.dumps([
        {"type": "message", "user": s.name, "text": s.text, "ts": f"{s.at.timestamp():.6f}"}
        for s in _said(chats)
    ])  # fmt: skip


def _telegram(chats: list[Chat]) -> str:
    messages = [
        {
            "id": n,
            "type": "message",
            "date": f"{s.at:%Y-%m-%dT%H:%M:%S}",
            "from": s.name,
            "text": s.text,
        }
        for n, s in enumerate(_said(chats))
    ]
    return json.dumps({"name": "Desk", "type": "personal_chat", "id": 1, "messages": messages})


def _chatgpt(chats: list[Chat]) -> str:
    def node(turn: int, message: dict[str, str]) -> dict[str, Any]:
        content = {"content_type": "text", "parts": [message["content"]]}
        said = {"author": {"role": message["role"]}, "content": content}
        return {"id": f"n{turn}", "parent": f"n{turn - 1}" if turn else None, "message": said}

    return json.dumps([
        {
            "mapping": {f"n{turn}": node(turn, message) for turn, message in enumerate(chat)},
            "current_node": f"n{len(chat) - 1}",
        }
        for chat in chats
    ])  # fmt: skip


def _mbox(chats: list[Chat]) -> str:
    letters = []
    for said in _said(chats):
        letter = email.message.EmailMessage()
        letter["From"], letter["Date"] = f"{said.name}@example.org", said.at
        letter["Message-ID"] = f"<{said.chat}.{said.turn}@example.org>"
        if said.turn:
            letter["In-Reply-To"] = f"<{said.chat}.{said.turn - 1}@example.org>"
        letter.set_content(said.text, cte="base64")
        letters.append(f"From {said.name}@example.org {said.at.ctime()}\n{letter}\n")
    return "".join(letters)


def _log(chats: list[Chat]) -> str:
    return "".join(f"<{s.name}> {s.text}\n" for s in _said(chats))


def _transcripts(chats: list[Chat]) -> str:
    return _lines([{"text": _log([chat])} for chat in chats])


Writer = Callable[[list[Chat]], str]
CHATS: dict[str, Writer] = {
    "JSON Lines": lambda chats: _lines([{"messages": chat} for chat in chats]),
    "JSON rows": lambda chats: _lines(
        [{"conversation_id": s.chat, "role": s.role, "text": s.text} for s in _said(chats)]
    ),
    "CSV": lambda chats: _sheet(chats, 0),
    "WhatsApp": _whatsapp,
    "Slack": _slack,
    "Telegram": _telegram,
    "ChatGPT": _chatgpt,
    "mbox": _mbox,
}
UNGROUPED: dict[str, Writer] = {
    "CSV with no conversations": lambda chats: _sheet(chats, 1),
    "A log, as one prose document": _log,
    "Transcripts, as prose": _transcripts,
}
"""Forms that do not say which messages are one conversation, so only values are protected."""
