"""Where counting's tasks run, and where they leave their arrays: here, or on a Dask cluster."""

import contextlib
import os
import subprocess
import sys
import tempfile
import weakref
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from numpy.typing import DTypeLike

from cubbylm.cluster import client_of
from cubbylm.corpus.scratch import Column, NamedColumn
from cubbylm.errors import CubbyError

Result = TypeVar("Result")
_COPIED_AT_ONCE = 1 << 20
# Its input ends when ours does, even if we are killed.
_SWEEPER = "import shutil, sys; sys.stdin.read(1); shutil.rmtree(sys.argv[1], ignore_errors=True)"


class Threads(NamedTuple):
    threads: int

    def map(self, task: Callable[[Any], Result], items: Iterable[Any]) -> list[Result]:
        first, *others = items
        if not others:
            return [task(first)]
        with ThreadPoolExecutor(self.threads) as pool:
            return list(pool.map(task, [first, *others]))

    def column(self, kind: DTypeLike) -> Column:
        return Column(kind)

    def shared(self, column: Column) -> Column:
        return column


class Cluster(NamedTuple):
    """Its workers hold nothing between tasks, so losing one loses only the task in hand."""

    client: Any
    folder: Path

    def map(self, task: Callable[[Any], Result], items: Iterable[Any]) -> list[Result]:
        return list(self.client.gather(self.client.map(task, list(items), pure=False)))

    def column(self, kind: DTypeLike) -> Column:
        descriptor, name = tempfile.mkstemp(dir=self.folder)
        os.close(descriptor)
        column = NamedColumn(kind, Path(name))
        weakref.finalize(column, Path(name).unlink, missing_ok=True)
        return column

    def shared(self, column: Column) -> Column:
        copy = self.column(column.kind)
        for each in column.ranges(_COPIED_AT_ONCE):
            copy.write(column.read(each), each)
        return copy


Workers = Threads | Cluster


@contextlib.contextmanager
def cluster_at(address: str) -> Iterator[Cluster]:
    with client_of(address) as client, swept_folder() as folder:
        if not client.submit(os.access, folder, os.R_OK | os.W_OK, pure=False).result():
            raise CubbyError(
                f"the cluster's workers cannot open {folder}; run them as this user, and set TMPDIR"
                " to a folder that they all share"
            )
        yield Cluster(client, folder)


@contextlib.contextmanager
def swept_folder() -> Iterator[Path]:
    """For its owner alone. Another process removes it, however this one ends."""
    folder = tempfile.mkdtemp(prefix="cubbylm-")
    command = [sys.executable, "-I", "-c", _SWEEPER, folder]
    with subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True) as sweeper:
        try:
            yield Path(folder)
        finally:
            sweeper.communicate(b"\n")
