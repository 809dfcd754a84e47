"""What the stages need of a file's format."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, ClassVar, Protocol, Self

from cubbylm.compiled.arrays import Array
from cubbylm.corpus.documents import Parsed
from cubbylm.errors import CubbyError

Fields = dict[str, Array]
"""Figures to add to the kept records, by name."""
Reading = Parsed | str | CubbyError | None
"""A record's document, or what is wrong with it. A blank line or a repeated header has None."""


@dataclass
class Batch:
    """Neighbouring records. The same file is always cut into the same batches."""

    path: Path
    first: int  # the line or row that it starts at
    records: Any  # a list of strings, or Arrow's batch
    share_read: float  # of the file, by its end


class Mismatch(Exception):
    """What keeps two files from sharing an output, to follow "they differ in"."""


class Format(Protocol):
    suffixes: ClassVar[tuple[str, ...]]
    """The output's name may not claim to be of another format."""

    @property
    def is_columnar(self) -> bool:
        """Whether its text reaches the kernels with no Python run for each record."""

    def joined(self, other: Any) -> Self:
        """One that serves the files of both, which are of one class. It may raise `Mismatch`."""

    def batches(self, path: Path, is_whole: bool) -> Iterator[Batch]:
        """Unless `is_whole`, records may lack all but their text."""

    def readings(self, batch: Batch) -> list[Reading] | Any:
        """One for each record; or an Arrow column, if all are sound text."""

    def selected(self, batch: Batch, is_kept: Array, fields: Fields) -> Any:
        """The kept records, ready for the writer. Several threads call this at once."""

    def writer(self, file: IO[bytes]) -> AbstractContextManager[Callable[[Any], object]]: ...
