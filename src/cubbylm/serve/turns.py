"""Long work takes turns with the event loop, and ends when its client leaves.

A plain thread would not do: it keeps the interpreter's lock for 5 ms at a time, and one keystroke
needs that lock a dozen times. So the thread checks the clock on each call of a Python function,
and once its turn is over it waits for the loop to go round. The work itself need not know.
That makes it several times slower, so a request that has the server to itself is spared.
"""

import asyncio
import contextlib
import inspect
import sys
import threading
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from time import perf_counter
from types import FrameType
from typing import TypeVar

from fastapi import Request
from fastapi.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect

Result = TypeVar("Result")

TURN = 0.0003  # seconds
SMALL_BODY = 8_192  # bytes
_QUIET = 1.0  # seconds since two requests last overlapped
_QUIET_TURNS = 16  # are then taken together
_SHARE = 0.25  # of the time that it waited, added to the next turn: a busy loop starves no work
# One long call into C overruns a turn. The requests that it delayed then finish before the next.
_OVERRUN, _ROUNDS_OWED = 0.003, 5
_PATIENCE = 0.1  # seconds; the loop may be waiting for a lock that this thread holds, as Numba's
_queue = threading.Lock()  # one thread is woken each time round, however many there are
_is_committed: ContextVar[Callable[[], bool]] = ContextVar("is_committed", default=lambda: False)


class _Traffic:
    """Only the event loop changes it."""

    requests, overlapped = 0, float("-inf")

    @contextlib.contextmanager
    def request(self) -> Iterator[None]:
        self.requests += 1
        try:
            yield
        finally:
            self.requests -= 1
            self.overlapped = perf_counter() if self.requests else self.overlapped

    def is_quiet(self) -> bool:
        return self.requests == 1 and perf_counter() - self.overlapped > _QUIET


traffic = _Traffic()


async def in_turns(request: Request, work: Callable[[], Result]) -> Result:
    """What `work` returns. If the client leaves, `ClientDisconnect` is raised inside it."""
    if len(await request.body()) <= SMALL_BODY and traffic.is_quiet():
        return await run_in_threadpool(work)  # it is soon over, so it need not be stopped
    departure = asyncio.create_task(_departure(request))
    try:
        return await run_in_threadpool(_traced, work, asyncio.get_running_loop(), departure.done)
    finally:
        departure.cancel()


@contextlib.contextmanager
def finishing(once: Callable[[], bool] = lambda: True) -> Iterator[None]:
    """For a change that must not be left half made. It goes on without its client."""
    before = _is_committed.set(once)
    try:
        yield
    finally:
        _is_committed.reset(before)


async def _departure(request: Request) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass


def _traced(
    work: Callable[[], Result], loop: asyncio.AbstractEventLoop, has_left: Callable[[], bool]
) -> Result:
    deadline, turns_taken = perf_counter() + TURN, 0

    def on_call(frame: FrameType, _event: str, _argument: object) -> None:
        nonlocal deadline, turns_taken
        if (now := perf_counter()) < deadline:
            return
        turns_taken += 1
        if turns_taken % _QUIET_TURNS and traffic.is_quiet() and not has_left():
            deadline = now + TURN
            return
        if has_left() and not _is_committed.get()():
            if _can_stop_in(frame):
                raise ClientDisconnect
            if now < deadline + TURN:  # the next call may do
                return
        for _ in range(_ROUNDS_OWED if now > deadline + _OVERRUN else 1):
            _wait_for_round(loop)
        waited = perf_counter() - now
        deadline = now + waited + max(TURN, _SHARE * min(waited, _PATIENCE))

    before = sys.gettrace()
    sys.settrace(on_call)
    try:
        return work()
    finally:
        sys.settrace(before)


def _wait_for_round(loop: asyncio.AbstractEventLoop) -> None:
    woken = threading.Event()
    with _queue:
        loop.call_soon_threadsafe(woken.set)
        woken.wait(_PATIENCE)


def _can_stop_in(frame: FrameType) -> bool:
    """Not in a library, nor in a generator, which may be closing and would swallow the error."""
    is_ours = frame.f_globals.get("__name__", "").startswith("cubbylm.")
    return is_ours and not frame.f_code.co_flags & inspect.CO_GENERATOR
