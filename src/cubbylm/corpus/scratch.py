"""Arrays and lists that move to the disk when they grow.

They hold users' private text, so their files have no name: no other user can open one, and the
system frees it however the process ends. They are read, not mapped, as mapped pages are memory.
"""

import contextlib
import errno
import io
import itertools
import marshal
import tempfile
import threading
import weakref
from array import array
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from cubbylm.errors import CubbyError

ITEMS_IN_MEMORY = 1 << 22
_BLOCK = 1 << 16  # bytes of a spool's items that are read together


class Column:
    """An array that is written and read by ranges, from any thread."""

    def __init__(self, kind: DTypeLike) -> None:
        self.kind, self._length, self._lock = np.dtype(kind), 0, threading.Lock()
        self._size = self.kind.itemsize
        # The system gives memory only to the pages that are written.
        self._memory: memoryview | None = np.empty(ITEMS_IN_MEMORY * self._size, np.uint8).data

    def __len__(self) -> int:
        return self._length

    def append(self, values: NDArray[Any]) -> None:
        self.write(values, (len(self), len(self) + len(values)))

    def write(self, values: NDArray[Any], *ranges: tuple[int, int]) -> None:
        """The values are dealt out to the ranges in turn. Each is a start and an end."""
        last = max((end for _, end in ranges), default=0)
        with self._lock, _on_a_full_disk():
            if self._memory is not None and last > ITEMS_IN_MEMORY:
                self._move_to_disk(self._memory[: len(self) * self._size])
            self._length = max(self._length, last)
            pieces = self._pieces(np.ascontiguousarray(values, self.kind), ranges)
            if self._memory is not None:
                for start, piece in pieces:
                    self._memory[start : start + len(piece)] = piece
                return
            with self._opened() as file:
                for start, piece in pieces:
                    file.seek(start)
                    file.write(piece)
                file.flush()

    def read(self, *ranges: tuple[int, int]) -> NDArray[Any]:
        """One after another."""
        values = np.empty(sum(end - start for start, end in ranges), self.kind)
        with self._lock:
            if self._memory is not None:
                for start, piece in self._pieces(values, ranges):
                    piece[:] = self._memory[start : start + len(piece)]
                return values
            with self._opened() as file:
                for start, piece in self._pieces(values, ranges):
                    file.seek(start)
                    if file.readinto(piece) != len(piece):
                        raise CubbyError("a temporary file of training's was cut short")
        return values

    def ranges(self, size: int) -> list[tuple[int, int]]:
        """That cover it, none longer than `size`."""
        return list(itertools.pairwise([*range(0, len(self), size), len(self)]))

    def _pieces(
        self, values: NDArray[Any], ranges: Iterable[tuple[int, int]]
    ) -> Iterator[tuple[int, memoryview]]:
        """The bytes of each range's values, after their offset."""
        rest = values.view(np.uint8).data
        for start, end in ranges:
            size = (end - start) * self._size
            yield start * self._size, rest[:size]
            rest = rest[size:]

    def _move_to_disk(self, held: memoryview) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, _discard, self._file)
        self._file.write(held)
        self._memory = None

    def _opened(self) -> contextlib.AbstractContextManager[io.BufferedRandom]:
        return contextlib.nullcontext(self._file)


class NamedColumn(Column):
    """One in a file that exists already. It can be sent to other processes that see the file."""

    def __init__(self, kind: DTypeLike, path: Path) -> None:
        super().__init__(kind)
        self._path, self._memory = path, None

    def __reduce__(self) -> tuple[Any, ...]:
        return NamedColumn, (self.kind, self._path)

    def _opened(self) -> io.BufferedRandom:
        return self._path.open("r+b")


class Spool:
    """A list of plain values, which is written once and then read in order."""

    def __init__(self, items: Iterable[Any]) -> None:
        self._bytes, self._ends = Column(np.uint8), array("q", [0])
        self.size = self._count = 0
        block: list[bytes] = []
        flushed = 0
        for packed in map(marshal.dumps, items):
            block.append(packed)
            self.size, self._count = self.size + len(packed), self._count + 1
            if self.size - flushed >= _BLOCK:
                self._add(block)
                block, flushed = [], self.size
        self._add(block)

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[Any]:
        return self.sample(1)

    def sample(self, every: int) -> Iterator[Any]:
        """The items of one block in so many."""
        for block in self._blocks(every):
            yield from map(marshal.loads, marshal.loads(self._bytes.read(block).data))

    def sample_size(self, every: int) -> int:
        return sum(end - start for start, end in self._blocks(every))

    def _blocks(self, every: int) -> Iterator[tuple[int, int]]:
        return itertools.islice(itertools.pairwise(self._ends), 0, None, every)

    def _add(self, block: list[bytes]) -> None:
        self._bytes.append(np.frombuffer(marshal.dumps(block), np.uint8))
        self._ends.append(len(self._bytes))


def disk_is_full() -> CubbyError:
    return CubbyError(
        f"no room is left for training's temporary files in {tempfile.gettempdir()};"
        " free some, or set TMPDIR to a folder on a larger disk"
    )


@contextlib.contextmanager
def _on_a_full_disk() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise disk_is_full() from None
        raise


def _discard(file: io.BufferedRandom) -> None:
    with contextlib.suppress(OSError):  # what a full disk would not take is not wanted now
        file.close()
