"""An SQLite file of people's text: private to its owner, and shared by threads and processes."""

import contextlib
import sqlite3
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import ClassVar

from cubbylm.errors import CubbyError

_PATIENCE = 60  # seconds to wait for another process's write


class Database:
    """With no path, it lives in this process."""

    kind: ClassVar[str]  # as messages name it
    application: ClassVar[bytes]  # four bytes in the file's header
    newest_version: ClassVar[int]
    error: ClassVar[type[CubbyError]]

    def __init__(self, path: Path | None) -> None:
        self.path, self._lock = path, threading.RLock()
        # A file that exists is not opened here: closing it would drop the locks of this process's
        # other connections.
        if path:
            with contextlib.suppress(FileExistsError):
                path.resolve().touch(0o600, exist_ok=False)
        with self._explained():
            name = path.absolute() if path else ":memory:"
            self._db = sqlite3.connect(
                name, timeout=_PATIENCE, isolation_level=None, check_same_thread=False
            )
            self._db.execute("PRAGMA secure_delete = ON")
        with self.transaction():
            is_behind = self._version() < self.newest_version
        if is_behind:
            with self.transaction(writes=True):
                if (version := self._version()) < self.newest_version:
                    self._upgrade(version)
                    self._db.execute(f"PRAGMA application_id = {int.from_bytes(self.application)}")
                    self._db.execute(f"PRAGMA user_version = {self.newest_version}")

    def _upgrade(self, version: int) -> None:
        """Bring the tables up to date, in the caller's transaction. An empty file has version 0."""
        raise NotImplementedError

    def _version(self) -> int:
        asked = "PRAGMA application_id", "PRAGMA user_version", "SELECT count(*) FROM sqlite_master"
        application, version, tables = (self._db.execute(each).fetchone()[0] for each in asked)
        is_ours = application == int.from_bytes(self.application)
        if tables and not is_ours:
            raise self.error(f"{self.path} is a database, but not a CubbyLM {self.kind}")
        if is_ours and version > self.newest_version:
            raise self.error(f"{self.path} has schema version {version}; it needs a newer CubbyLM")
        return version if is_ours else 0

    def _run(self, script: str) -> None:
        """`executescript` would commit first."""
        for statement in script.split(";"):
            self._db.execute(statement)

    def _explanation(self, error: sqlite3.Error) -> CubbyError:
        cause = str(error).replace("file is not a database", f"not a CubbyLM {self.kind}")
        return self.error(f"{self.path or self.kind}: {cause}")

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise self._explanation(error) from None

    @contextlib.contextmanager
    def transaction(self, writes: bool = False) -> Iterator[None]:
        with self._lock, self._explained(), self._db:
            self._db.execute("BEGIN IMMEDIATE" if writes else "BEGIN")
            yield

    def close(self) -> None:
        with self._lock:
            self._db.close()

    def outside_changes(self) -> int:
        """A number that moves when another connection writes. Every key asks, so it is brief."""
        if not self.path:
            return 0
        try:
            with self._lock:
                return self._db.execute("PRAGMA data_version").fetchone()[0]
        except sqlite3.Error as error:
            raise self._explanation(error) from None

    def scrub(self) -> None:
        """Deleting zeroes a row, but a split page or a write-ahead log may keep a stale copy."""
        with self._lock, self._explained():
            self._db.execute("VACUUM")
            if self._db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                raise self.error(f"{self.path}: a reader keeps forgotten text in its log")
