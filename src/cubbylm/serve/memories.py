"""The scopes of one memory file."""

import asyncio
import contextlib
from collections.abc import Callable
from pathlib import Path

from fastapi import Request

from cubbylm.recall.memory import Memory
from cubbylm.recall.ranker import Ranker
from cubbylm.serve import limits
from cubbylm.serve.turns import Result, in_turns


class Memories:
    """The event loop never touches the file: a thread that awaits its turn may have locked it."""

    def __init__(self, path: Path, ranker: Ranker | None = None) -> None:
        self._path, self._ranker = path.absolute(), ranker
        self._connections = asyncio.Semaphore(limits.CONNECTIONS)
        # SQLite has one writer at a time. The others queue here, where they hold no thread.
        self.writing = asyncio.Lock()
        self.open("").close()  # a wrong file is refused, and an old one upgraded, before serving

    def open(self, scope: str) -> Memory:
        return Memory(self._path, scope, self._ranker)

    async def run(
        self, request: Request, scope: str, work: Callable[[Memory], Result], writes: bool = False
    ) -> Result:
        """On a connection of its own, so that a scope costs nothing between its requests."""

        def connected() -> Result:
            with self.open(scope) as memory:
                return work(memory)

        async with self.writing if writes else contextlib.nullcontext(), self._connections:
            return await in_turns(request, connected)
