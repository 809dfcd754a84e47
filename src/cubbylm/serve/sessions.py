"""Conversations that the server keeps, each behind an id that only its client knows."""

import asyncio
import contextlib
import secrets
import time
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass, field

from fastapi import HTTPException, Request

from cubbylm.model import Model
from cubbylm.recall.memory import Memory
from cubbylm.recall.ranker import Ranker
from cubbylm.serve import limits
from cubbylm.serve.fields import Messages
from cubbylm.serve.lasting import LastingSession
from cubbylm.serve.served import Served
from cubbylm.serve.turns import in_turns
from cubbylm.session import Session


@dataclass
class Kept:
    session: LastingSession
    used: float
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    characters: int = 0  # with those on their way in


class Sessions:
    """Only the event loop changes this, so it needs no lock of its own."""

    def __init__(self, served: Served, ranker: Ranker | None) -> None:
        self.served, self._ranker = served, ranker
        self._kept: dict[str, Kept] = {}

    def passing(self, messages: Messages, model: Model) -> Session:
        """One that lasts for a single request."""
        return model.session(messages, Memory(ranker=self._ranker) if messages else None)

    def open(self) -> str:
        self._drop_idle()
        if len(self._kept) >= limits.SESSIONS:
            raise HTTPException(429, f"the server keeps at most {limits.SESSIONS} sessions")
        name = secrets.token_urlsafe(18)
        session = LastingSession(self.served.model, Memory(ranker=self._ranker))
        self._kept[name] = Kept(session, time.monotonic())
        return name

    def close(self, name: str) -> None:
        self._kept.pop(name, None)

    def find(self, name: str) -> Kept:
        kept, now = self._kept.get(name), time.monotonic()
        if kept is None or now - kept.used > limits.IDLE:
            raise HTTPException(404, "there is no such session; it may have expired")
        kept.used = now
        return kept

    @contextlib.contextmanager
    def room(self, kept: Kept, messages: int, characters: int) -> Iterator[None]:
        """Hold room for so much more while it is being added, or refuse it."""
        self._drop_idle()
        held = sum(each.characters for each in self._kept.values())
        if kept.characters + characters > limits.SESSION_TEXT:
            raise HTTPException(413, f"a session holds {limits.SESSION_TEXT:,} characters")
        if len(kept.session.lengths) + messages > limits.MESSAGES:
            raise HTTPException(413, f"a session holds {limits.MESSAGES:,} messages")
        if held + characters > limits.ALL_SESSION_TEXT:
            raise HTTPException(429, "the server holds as much text as it may; close a session")
        kept.characters += characters
        try:
            yield
        finally:
            kept.characters = sum(kept.session.lengths)

    @contextlib.asynccontextmanager
    async def use(self, name: str, request: Request) -> AsyncIterator[Kept]:
        """The session, for this request alone and under the model that is served now."""
        kept = self.find(name)
        async with kept.lock:
            if kept.session.model is not (model := self.served.model):
                await in_turns(request, lambda: kept.session.carry_on(model))
            yield kept

    def _drop_idle(self) -> None:
        oldest = time.monotonic() - limits.IDLE
        for name in [name for name, kept in self._kept.items() if kept.used < oldest]:
            del self._kept[name]
