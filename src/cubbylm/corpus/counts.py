"""Exact counts of more strings than memory holds."""

import itertools
import sqlite3
import weakref
from collections import Counter
from collections.abc import Iterable, Iterator

from cubbylm.corpus.scratch import disk_is_full

MOST_IN_MEMORY = 1 << 18  # strings
_ADD = "INSERT INTO counts VALUES (?, ?) ON CONFLICT (key) DO UPDATE SET n = n + excluded.n"


class Counts:
    """A `Counter` that overflows into SQLite's temporary database, whose file has no name."""

    def __init__(self) -> None:
        self._recent: Counter[str] = Counter()
        self._earlier: sqlite3.Connection | None = None

    def __getitem__(self, key: str) -> int:
        count = self._recent.get(key, 0)
        if self._earlier:
            for (earlier,) in self._earlier.execute("SELECT n FROM counts WHERE key = ?", (key,)):
                count += earlier
        return count

    def __iter__(self) -> Iterator[str]:
        """A key may come twice."""
        rows = self._earlier.execute("SELECT key FROM counts") if self._earlier else ()
        return itertools.chain(self._recent, (key for (key,) in rows))

    def update(self, keys: Iterable[str]) -> None:
        self._recent.update(keys)
        if len(self._recent) > MOST_IN_MEMORY:
            self._overflow()

    def _overflow(self) -> None:
        if not self._earlier:
            self._earlier = sqlite3.connect("", check_same_thread=False)
            weakref.finalize(self, self._earlier.close)
            self._earlier.executescript(
                "PRAGMA temp_store = FILE; PRAGMA journal_mode = OFF; PRAGMA cache_size = -16000;"
                "CREATE TABLE counts (key TEXT PRIMARY KEY, n INTEGER) WITHOUT ROWID"
            )
        try:
            with self._earlier:
                keys = sorted(self._recent)  # so that each page is written once
                self._earlier.executemany(_ADD, ((key, self._recent[key]) for key in keys))
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode == sqlite3.SQLITE_FULL:
                raise disk_is_full() from None
            raise
        self._recent.clear()
