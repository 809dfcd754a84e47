"""Conversations that the server keeps, each behind an id that only its client knows."""

import contextlib
import secrets
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Annotated, Any

from fastapi import HTTPException
from pydantic import AfterValidator, Field

from cubbylm.corpus.documents import parse, role_named
from cubbylm.errors import CubbyError
from cubbylm.memory.memory import Memory
from cubbylm.memory.ranker import Ranker
from cubbylm.model import Model
from cubbylm.results import Reply
from cubbylm.serve import limits
from cubbylm.session import Session


def _checked(message: dict[str, Any]) -> dict[str, Any]:
    """A training file may name its speakers and hold pictures. In a request those are mistakes."""
    parse([message])
    role_named(message.get("role"))
    parts = message.get("content")
    for part in parts if isinstance(parts, list) else ():
        if isinstance(part, dict) and "text" not in part and "refusal" not in part:
            raise CubbyError('the model reads text alone, and a part has no "text"')
    return message


Messages = Annotated[
    list[Annotated[dict[str, Any], AfterValidator(_checked)]],
    Field(max_length=limits.MESSAGES, description='Objects with "role" and "content".'),
]


@dataclass
class Kept:
    session: Session
    used: float
    lock: threading.Lock = field(default_factory=threading.Lock)
    messages: int = 0
    characters: int = 0


class Sessions:
    def __init__(self, model: Model, ranker: Ranker | None) -> None:
        self.model, self._ranker = model, ranker
        self._kept: dict[str, Kept] = {}
        self._lock = threading.Lock()

    def passing(self, messages: Messages) -> Session:
        """One that lasts for a single request."""
        return self.model.session(messages, Memory(ranker=self._ranker) if messages else None)

    def open(self, messages: Messages) -> str:
        parsed, name = parse(messages).messages, secrets.token_urlsafe(18)
        with self._lock:
            self._drop_idle()
            if len(self._kept) >= limits.SESSIONS:
                raise HTTPException(429, f"the server keeps at most {limits.SESSIONS} sessions")
            session = self.model.session(memory=Memory(ranker=self._ranker))
            self._kept[name] = Kept(session, time.monotonic())
        try:
            self.add(name, parsed)
        except HTTPException:
            self.close(name)
            raise
        return name

    def close(self, name: str) -> None:
        with self._lock:
            self._kept.pop(name, None)

    def add(
        self, name: str, messages: list[tuple[str, str]], answers: bool = False
    ) -> Reply | None:
        """With `answers`, add a reply too. A refusal changes nothing."""
        kept, size = self._find(name), sum(len(content) for _, content in messages)
        with self._lock:
            self._drop_idle()
            held = sum(each.characters for each in self._kept.values())
            if kept.characters + size > limits.SESSION_TEXT:
                raise HTTPException(413, f"a session holds {limits.SESSION_TEXT:,} characters")
            if kept.messages + len(messages) + answers > limits.MESSAGES:
                raise HTTPException(413, f"a session holds {limits.MESSAGES:,} messages")
            if held + size > limits.ALL_SESSION_TEXT:
                raise HTTPException(429, "the server holds as much text as it may; close a session")
            kept.characters += size
            kept.messages += len(messages) + answers
        with kept.lock:
            for role, content in messages:
                kept.session.add(role, content)
            if not answers:
                return None
            reply = kept.session.reply()
            kept.session.add("assistant", reply.text)
            kept.characters += len(reply.text)
            return reply

    def is_busy(self, name: str) -> bool:
        return self._find(name).lock.locked()

    @contextlib.contextmanager
    def use(self, name: str) -> Iterator[Session]:
        kept = self._find(name)
        with kept.lock:
            yield kept.session

    def _find(self, name: str) -> Kept:
        kept, now = self._kept.get(name), time.monotonic()
        if kept is None or now - kept.used > limits.IDLE:
            raise HTTPException(404, "there is no such session; it may have expired")
        kept.used = now
        return kept

    def _drop_idle(self) -> None:
        oldest = time.monotonic() - limits.IDLE
        for name in [name for name, kept in self._kept.items() if kept.used < oldest]:
            del self._kept[name]
