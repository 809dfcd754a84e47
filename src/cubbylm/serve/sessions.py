"""Conversations that the server keeps, each behind an id that only its client knows."""

import asyncio
import contextlib
import secrets
import time
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass, field

from fastapi import HTTPException, Request

from cubbylm.errors import CubbyError
from cubbylm.model import Model
from cubbylm.profile import Profile
from cubbylm.recall.memory import Memory
from cubbylm.recall.ranker import Ranker
from cubbylm.serve import limits
from cubbylm.serve.fields import Messages
from cubbylm.serve.lasting import LastingSession
from cubbylm.serve.memories import Memories
from cubbylm.serve.served import Served
from cubbylm.serve.turns import in_turns
from cubbylm.session import Session


@dataclass
class Kept:
    session: LastingSession
    used: float
    is_scoped: bool  # its memory is in the file
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    characters: int = 0  # with those on their way in


class Sessions:
    """Only the event loop changes this, so it needs no lock of its own."""

    def __init__(self, served: Served, ranker: Ranker | None, memories: Memories | None) -> None:
        self.served, self._ranker, self._memories = served, ranker, memories
        self._kept: dict[str, Kept] = {}

    def passing(self, messages: Messages, model: Model, profile: Profile | None) -> Session:
        """One that lasts for a single request."""
        return model.session(messages, Memory(ranker=self._ranker) if messages else None, profile)

    async def open(
        self, request: Request, messages: list[tuple[str, str | None, str]], scope: str | None
    ) -> str:
        """The new session's id."""
        is_scoped, size = scope is not None, sum(len(text) for _, _, text in messages)
        if is_scoped and not self._memories:
            raise CubbyError("a `scope` needs a server that was started with --memory")

        def begin() -> LastingSession:
            with contextlib.ExitStack() as on_failure:
                memory = on_failure.enter_context(self._memory(scope))
                session = LastingSession(self.served.model, messages, memory, self.served.profile)
                on_failure.pop_all()
            return session

        async with self._writing(is_scoped):
            self._check_opening(is_scoped, size)
            session = await in_turns(request, begin) if messages or is_scoped else begin()
            try:
                self._check_opening(is_scoped, size)  # others may have come in meanwhile
            except HTTPException:
                session.memory.close()
                raise
            name = secrets.token_urlsafe(18)
            self._kept[name] = Kept(session, time.monotonic(), is_scoped, characters=size)
        return name

    def close(self, name: str) -> None:
        kept = self._kept.pop(name, None)
        if kept and not kept.lock.locked():  # or else its request will
            kept.session.memory.close()

    def find(self, name: str) -> Kept:
        kept, now = self._kept.get(name), time.monotonic()
        if kept is None or now - kept.used > limits.IDLE:
            raise HTTPException(404, "there is no such session; it may have expired")
        kept.used = now
        return kept

    @contextlib.contextmanager
    def room(self, kept: Kept, messages: int, characters: int) -> Iterator[None]:
        """Hold room for so much more while it is being added, or refuse it."""
        self._check_size(kept.characters, characters)
        if len(kept.session.lengths) + messages > limits.MESSAGES:
            raise HTTPException(413, f"a session holds {limits.MESSAGES:,} messages")
        kept.characters += characters
        try:
            yield
        finally:
            kept.characters = sum(kept.session.lengths)

    @contextlib.asynccontextmanager
    async def use(self, name: str, request: Request, writes: bool = False) -> AsyncIterator[Kept]:
        """The session, for this request alone and under the model that is served now."""
        kept = self.find(name)
        async with kept.lock:
            try:
                self.find(name)  # it may have been closed during the wait
                if kept.session.model is not (model := self.served.model):
                    await in_turns(request, lambda: kept.session.carry_on(model))
                async with self._writing(writes and kept.is_scoped):
                    yield kept
            finally:
                if name not in self._kept:
                    kept.session.memory.close()

    def _memory(self, scope: str | None) -> Memory:
        if self._memories and scope is not None:
            return self._memories.open(scope)
        return Memory(ranker=self._ranker)

    def _writing(self, to_file: bool) -> contextlib.AbstractAsyncContextManager[None]:
        return self._memories.writing if self._memories and to_file else contextlib.nullcontext()

    def _check_opening(self, is_scoped: bool, characters: int) -> None:
        self._check_size(0, characters)
        if len(self._kept) >= limits.SESSIONS:
            raise HTTPException(429, f"the server keeps at most {limits.SESSIONS} sessions")
        if is_scoped and sum(k.is_scoped for k in self._kept.values()) >= limits.SCOPED_SESSIONS:
            raise HTTPException(429, f"at most {limits.SCOPED_SESSIONS} sessions have a scope")

    def _check_size(self, present: int, more: int) -> None:
        self._drop_idle()
        if present + more > limits.SESSION_TEXT:
            raise HTTPException(413, f"a session holds {limits.SESSION_TEXT:,} characters")
        if sum(each.characters for each in self._kept.values()) + more > limits.ALL_SESSION_TEXT:
            raise HTTPException(429, "the server holds as much text as it may; close a session")

    def _drop_idle(self) -> None:
        oldest = time.monotonic() - limits.IDLE
        for name in [name for name, kept in self._kept.items() if kept.used < oldest]:
            self.close(name)
