"""The figures of every batch judged so far, on disk. They outlive a kill, and bound the memory."""

import contextlib
import sqlite3
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from cubbylm.compiled.arrays import Array
from cubbylm.errors import CubbyError
from cubbylm.filtering.judging import FIGURES, State

_SET_UP = """
PRAGMA locking_mode = EXCLUSIVE;
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
CREATE TABLE IF NOT EXISTS batches (number INTEGER PRIMARY KEY, plan TEXT, figures BLOB);
"""


class Journal:
    def __init__(self, database: sqlite3.Connection, plan: str) -> None:
        self._database, self._plan = database, plan
        stale = database.execute("DELETE FROM batches WHERE plan != ?", [plan])
        self.was_stale = stale.rowcount > 0

    def __len__(self) -> int:
        return self._database.execute("SELECT count(*) FROM batches").fetchone()[0]

    def __iter__(self) -> Iterator[Array]:
        """A query for each, as one that is left open would keep the file locked."""
        for number in range(1, len(self) + 1):
            rows = self._database.execute("SELECT figures FROM batches WHERE number = ?", [number])
            yield np.frombuffer(rows.fetchone()[0], FIGURES)

    def append(self, figures: Array) -> None:
        row = self._plan, figures.tobytes()
        self._database.execute("INSERT INTO batches (plan, figures) VALUES (?, ?)", row)


@contextlib.contextmanager
def open_journal(path: Path, plan: str) -> Iterator[Journal]:
    """What another `plan` left is thrown away. It is deleted unless the work is left half done."""
    is_needed = True
    try:
        with contextlib.closing(sqlite3.connect(path, timeout=0, isolation_level=None)) as database:
            database.executescript(_SET_UP)
            journal = Journal(database, plan)
            try:
                yield journal
                is_needed = False
            except CubbyError:
                is_needed = any(State.SCORED in figures["state"] for figures in journal)
                raise
    except sqlite3.Error as error:
        if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
            raise CubbyError(f"another `filter` has this output, and holds {path}") from None
        raise CubbyError(f"cannot use {path}: {error}") from None
    finally:
        if not is_needed:
            path.unlink()
