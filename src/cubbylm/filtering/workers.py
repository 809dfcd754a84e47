"""Run one function over a stream of batches: on threads, on processes or on a Dask cluster."""

import contextlib
import multiprocessing
import operator
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor, ThreadPoolExecutor
from typing import Any, NamedTuple, TypeVar

from cubbylm.cluster import client_of
from cubbylm.errors import CubbyError

Label = TypeVar("Label")
Work = Callable[[Any], Any]

_AHEAD = 2  # tasks for each worker, so that none waits for the reader
_RESUMABLE = "run the command again to resume"
_own_work: Work  # in a worker process


class Workers(NamedTuple):
    submit: Callable[[Any], Any]  # gives a future
    width: int

    def in_order(self, tasks: Iterable[tuple[Any, Label]]) -> Iterator[tuple[Any, Label]]:
        """Each task's result, with its label. Only a few are held at a time."""
        running: deque[tuple[Any, Label]] = deque()
        for task, label in tasks:
            running.append((self.submit(task), label))
            if len(running) > _AHEAD * self.width:
                yield running[0][0].result(), running.popleft()[1]
        for future, label in running:
            yield future.result(), label


@contextlib.contextmanager
def threads(work: Work, jobs: int) -> Iterator[Workers]:
    with ThreadPoolExecutor(jobs) as pool:
        yield Workers(lambda task: pool.submit(work, task), jobs)


@contextlib.contextmanager
def processes(work: Work, jobs: int) -> Iterator[Workers]:
    """For work that is partly Python. They are spawned, as a fork is unsafe beside threads."""
    try:
        with ProcessPoolExecutor(
            jobs, multiprocessing.get_context("spawn"), _adopt, (work,)
        ) as pool:
            yield Workers(lambda task: pool.submit(_run, task), jobs)
    except BrokenExecutor:
        raise CubbyError(f"a worker was killed; {_RESUMABLE}, with fewer --jobs") from None


@contextlib.contextmanager
def cluster(work: Work, address: str, note: Callable[[str], None]) -> Iterator[Workers]:
    """Batches travel through this process, so the workers need no access to its files."""
    with client_of(address, f"; {_RESUMABLE}") as client:
        if not client.nthreads():
            note(f"waiting for a worker at {address}")
            client.wait_for_workers(1)
        [sent] = client.scatter([work], broadcast=True, hash=False)
        width = sum(client.nthreads().values())
        yield Workers(lambda task: client.submit(operator.call, sent, task, pure=False), width)


def _adopt(work: Work) -> None:
    global _own_work
    _own_work = work
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    """A parent that is killed cannot dismiss its workers."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _run(task: Any) -> Any:
    return _own_work(task)
