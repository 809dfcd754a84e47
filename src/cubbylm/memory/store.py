"""Facts in SQLite, found by their atoms. Every query stays inside one scope."""

import contextlib
import json
import math
import sqlite3
import threading
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from cubbylm.errors import MemoryFileError

VERSION = 1
_APPLICATION = int.from_bytes(b"Cuby")
_PATIENCE = 60  # seconds to wait for another process's write
_SCHEMA = f"""
CREATE TABLE messages (
    id INTEGER PRIMARY KEY AUTOINCREMENT, scope TEXT NOT NULL, speaker TEXT NOT NULL,
    text TEXT NOT NULL);
CREATE TABLE facts (
    id INTEGER PRIMARY KEY AUTOINCREMENT, scope TEXT NOT NULL, message INTEGER NOT NULL,
    places TEXT NOT NULL, slot TEXT NOT NULL, family TEXT NOT NULL, borrowed TEXT NOT NULL,
    key BLOB NOT NULL, line INTEGER, state TEXT NOT NULL);
CREATE TABLE atoms (
    prime INTEGER PRIMARY KEY, scope TEXT NOT NULL, word TEXT NOT NULL, facts INTEGER NOT NULL,
    UNIQUE (scope, word));
CREATE TABLE postings (
    prime INTEGER NOT NULL, fact INTEGER NOT NULL, PRIMARY KEY (prime, fact)) WITHOUT ROWID;
CREATE INDEX by_slot ON facts (scope, slot, family);
CREATE INDEX by_line ON facts (line, state);
CREATE INDEX by_message ON facts (message);
CREATE INDEX by_scope ON facts (scope);
PRAGMA application_id = {_APPLICATION};
PRAGMA user_version = {VERSION}
"""
CURRENT, REPLACED, WITHDRAWN = "current", "replaced", "withdrawn"
_COLUMNS = "id, message, places, slot, family, borrowed, key, coalesce(line, id), state"


class Places(NamedTuple):
    """Offsets in the message."""

    sentence_start: int
    sentence_end: int
    clause_start: int
    clause_end: int
    value_start: int
    value_end: int

    @property
    def clause(self) -> tuple[int, int]:
        return self.clause_start, self.clause_end

    @property
    def value(self) -> tuple[int, int]:
        return self.value_start, self.value_end


class Entry(NamedTuple):
    """A fact as it is stored."""

    number: int
    message: int
    places: Places
    slot: tuple[str, ...]
    family: str
    borrowed: dict[str, str]
    key: int  # the product of its atoms' primes
    line: int  # the first fact of its history
    state: str

    @classmethod
    def of(cls, row: Sequence[Any]) -> "Entry":
        number, message, places, slot, family, borrowed, key, line, state = row
        return cls(
            number, message, Places(*json.loads(places)), tuple(slot.split("\t")), family,
            json.loads(borrowed), int.from_bytes(key), line, state,
        )  # fmt: skip


class Atom(NamedTuple):
    prime: int
    facts: int


class Store:
    def __init__(self, path: Path | None, scope: str) -> None:
        self.path, self.scope = path, scope
        self._lock = threading.RLock()
        # Other people's details are for the owner's eyes only. A file that exists is not opened
        # here: closing it would drop the locks of this process's other connections.
        if path:
            with contextlib.suppress(FileExistsError):
                path.touch(0o600, exist_ok=False)
        with self._explained():
            name = path.absolute() if path else ":memory:"
            self._db = sqlite3.connect(
                name, timeout=_PATIENCE, isolation_level=None, check_same_thread=False
            )
            self._db.execute("PRAGMA secure_delete = ON")
        with self.transaction():
            is_new = self._is_new()
        if is_new:
            with self.transaction(writes=True):
                for statement in _SCHEMA.split(";") if self._is_new() else ():
                    self._db.execute(statement)

    def _is_new(self) -> bool:
        application, version = self._one("PRAGMA application_id"), self._one("PRAGMA user_version")
        if application != _APPLICATION and self._one("SELECT count(*) FROM sqlite_master"):
            raise MemoryFileError(f"{self.path} is a database, but not a CubbyLM memory")
        if application == _APPLICATION and version > VERSION:
            raise MemoryFileError(
                f"{self.path} has schema version {version}; it needs a newer CubbyLM"
            )
        return application != _APPLICATION

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            cause = str(error).replace("file is not a database", "not a CubbyLM memory")
            raise MemoryFileError(f"{self.path or 'memory'}: {cause}") from None

    @contextlib.contextmanager
    def transaction(self, writes: bool = False) -> Iterator[None]:
        with self._lock, self._explained(), self._db:
            self._db.execute("BEGIN IMMEDIATE" if writes else "BEGIN")
            yield

    def _one(self, query: str, *values: object) -> Any:
        row = self._db.execute(query, values).fetchone()
        return row and row[0]

    def close(self) -> None:
        self._db.close()

    def outside_changes(self) -> int:
        """A number that moves when another connection writes."""
        with self._lock, self._explained():
            return self._one("PRAGMA data_version")

    def rewrite(self) -> None:
        """Deleting zeroes a row, but a page that was split may keep a stale copy of it."""
        with self._lock, self._explained():
            self._db.execute("VACUUM")

    # Messages

    def add_message(self, speaker: str, text: str) -> int:
        query = "INSERT INTO messages (scope, speaker, text) VALUES (?, ?, ?)"
        return self._db.execute(query, (self.scope, speaker, text)).lastrowid or 0

    def message(self, number: int) -> tuple[str, str]:
        """Its speaker and text."""
        return self._db.execute(
            "SELECT speaker, text FROM messages WHERE id = ?", (number,)
        ).fetchone()

    def messages(self) -> list[tuple[int, str]]:
        return self._db.execute(
            "SELECT id, text FROM messages WHERE scope = ?", (self.scope,)
        ).fetchall()

    def numbers_of(self, texts: Iterable[str]) -> dict[tuple[str, str], list[int]]:
        """The stored messages that have these texts, by speaker and text, the latest first."""
        query = """SELECT id, speaker, text FROM messages
            WHERE scope = ? AND text IN (SELECT value FROM json_each(?)) ORDER BY id DESC"""
        numbers: dict[tuple[str, str], list[int]] = {}
        for number, speaker, text in self._db.execute(query, (self.scope, json.dumps([*texts]))):
            numbers.setdefault((speaker, text), []).append(number)
        return numbers

    def set_message(self, number: int, text: str) -> None:
        """A message that no fact needs is deleted."""
        if self._one("SELECT 1 FROM facts WHERE message = ?", number):
            self._db.execute("UPDATE messages SET text = ? WHERE id = ?", (text, number))
        else:
            self._db.execute("DELETE FROM messages WHERE id = ?", (number,))

    # Facts

    def entries(self, condition: str = "1", *values: object, last: int = -1) -> list[Entry]:
        """Those that meet an SQL condition, oldest first; with `last`, only that many."""
        query = (
            f"SELECT {_COLUMNS} FROM facts WHERE scope = ? AND {condition} ORDER BY id DESC LIMIT ?"
        )
        rows = self._db.execute(query, (self.scope, *values, last)).fetchall()
        return [Entry.of(row) for row in reversed(rows)]

    def entry(self, number: int) -> Entry | None:
        return next(iter(self.entries("id = ?", number)), None)

    def lapsed(self, numbers: Iterable[int]) -> set[int]:
        query = "SELECT id FROM facts WHERE id IN (SELECT value FROM json_each(?)) AND state != ?"
        return {row[0] for row in self._db.execute(query, (json.dumps([*numbers]), CURRENT))}

    def history(self, entry: Entry) -> list[Entry]:
        query = f"SELECT {_COLUMNS} FROM facts WHERE id = ?1 OR line = ?1 ORDER BY id"
        return [Entry.of(row) for row in self._db.execute(query, (entry.line,))]

    def following(self, number: int, count: int) -> list[int]:
        query = "SELECT id FROM facts WHERE scope = ? AND id > ? ORDER BY id LIMIT ?"
        return [row[0] for row in self._db.execute(query, (self.scope, number, count))]

    def holder(self, slot: tuple[str, ...], family: str) -> Entry | None:
        """The latest fact in a slot. It may have been withdrawn."""
        condition = "slot = ? AND family = ?"
        return next(iter(self.entries(condition, "\t".join(slot), family, last=1)), None)

    def add(self, entry: Entry, atoms: Iterable[str]) -> Entry:
        """Store a fact under these atoms, and return it with its number and key."""
        primes = [self._register(atom) for atom in dict.fromkeys(atoms)]
        key = math.prod(primes)
        row = (
            self.scope, entry.message, json.dumps(entry.places), "\t".join(entry.slot),
            entry.family, json.dumps(entry.borrowed), _packed(key), entry.line or None, entry.state,
        )  # fmt: skip
        query = "INSERT INTO facts VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
        number = self._db.execute(query, row).lastrowid or 0
        self._db.executemany("INSERT INTO postings VALUES (?, ?)", [(p, number) for p in primes])
        return entry._replace(number=number, key=key, line=entry.line or number)

    def replace(self, entry: Entry) -> None:
        query = "UPDATE facts SET state = ? WHERE id = ? AND state = ?"
        self._db.execute(query, (REPLACED, entry.number, CURRENT))

    def withdraw(self, entry: Entry) -> None:
        """With the values before it: to deny the latest brings no older one back."""
        self._db.execute("UPDATE facts SET state = ? WHERE id = ?", (WITHDRAWN, entry.line))
        query = "UPDATE facts SET state = ? WHERE line = ? AND state IN (?, ?)"
        self._db.execute(query, (WITHDRAWN, entry.line, CURRENT, REPLACED))

    def remove(self, entries: Iterable[Entry]) -> None:
        numbers = json.dumps([entry.number for entry in entries])
        self._db.execute(
            "DELETE FROM facts WHERE id IN (SELECT value FROM json_each(?))", (numbers,)
        )
        self._unpost("fact IN (SELECT value FROM json_each(?))", numbers)

    def disown(self, entry: Entry, atoms: set[str]) -> None:
        """Take from a fact some atoms that it only borrowed."""
        key = entry.key
        for prime, _ in self.atoms(atoms).values():
            key //= math.gcd(key, prime)
            self._unpost("prime = ? AND fact = ?", prime, entry.number)
        slot = "\t".join(atom for atom in entry.slot if atom not in atoms)
        borrowed = {atom: how for atom, how in entry.borrowed.items() if atom not in atoms}
        query = "UPDATE facts SET key = ?, slot = ?, borrowed = ? WHERE id = ?"
        self._db.execute(query, (_packed(key), slot, json.dumps(borrowed), entry.number))

    def _unpost(self, condition: str, *values: object) -> None:
        """An atom goes with its last posting."""
        counting = f"SELECT count(*), prime FROM postings WHERE {condition} GROUP BY prime"
        counts = self._db.execute(counting, values).fetchall()
        self._db.execute(f"DELETE FROM postings WHERE {condition}", values)
        self._db.executemany("UPDATE atoms SET facts = facts - ? WHERE prime = ?", counts)
        unused = "DELETE FROM atoms WHERE prime = ? AND facts = 0"
        self._db.executemany(unused, [(prime,) for _, prime in counts])

    # Atoms

    def atoms(self, words: Iterable[str]) -> dict[str, Atom]:
        """Those of the words that some fact holds."""
        query = """SELECT word, prime, facts FROM atoms
            WHERE scope = ? AND word IN (SELECT value FROM json_each(?))"""
        rows = self._db.execute(query, (self.scope, json.dumps(list(words))))
        return {word: Atom(prime, facts) for word, prime, facts in rows}

    def postings(self, prime: int) -> Iterator[tuple[int, int]]:
        """The number and key of each fact that a prime divides, the latest first."""
        query = """SELECT id, key FROM postings CROSS JOIN facts ON id = fact
            WHERE prime = ? ORDER BY fact DESC"""
        with contextlib.closing(self._db.execute(query, (prime,))) as rows:
            for number, key in rows:
                yield number, int.from_bytes(key)

    def _register(self, word: str) -> int:
        """A new word takes the next prime, so common words tend to have the small ones."""
        prime = self._one("SELECT prime FROM atoms WHERE scope = ? AND word = ?", self.scope, word)
        if prime:
            self._db.execute("UPDATE atoms SET facts = facts + 1 WHERE prime = ?", (prime,))
            return prime
        prime = next_prime(self._one("SELECT max(prime) FROM atoms") or 1)
        self._db.execute("INSERT INTO atoms VALUES (?, ?, ?, 1)", (prime, self.scope, word))
        return prime


def _packed(key: int) -> bytes:
    return key.to_bytes(key.bit_length() // 8 + 1)


def next_prime(number: int) -> int:
    """Miller-Rabin, which these bases make exact below 3 x 10**14."""
    bases = (2, 3, 5, 7, 11, 13, 17)
    while True:
        number += 1
        if number in bases:
            return number
        if math.gcd(number, math.prod(bases)) > 1:
            continue
        twos = ((number - 1) & (1 - number)).bit_length() - 1
        odd = (number - 1) >> twos
        if all(
            pow(base, odd, number) == 1
            or any(pow(base, odd << n, number) == number - 1 for n in range(twos))
            for base in bases
        ):
            return number
