"""Messages, and the facts and passages that index them, in SQLite. A query stays in one scope."""

import copy
import json
import math
import zlib
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple

from cubbylm.database import Database
from cubbylm.errors import MemoryFileError
from cubbylm.recall import schema
from cubbylm.recall.primes import next_prime

CURRENT, REPLACED, WITHDRAWN = "current", "replaced", "withdrawn"
ITEM, PUT = "item", "put"
"""The families of a list's members, and of values that were given whole."""
_LISTED = "IN (SELECT value FROM json_each(?))"
_CHECK_BITS = 12
_PASSAGES = """SELECT passages.id, message, previous, speaker, start, passages.text, key
    FROM passages CROSS JOIN messages ON messages.id = message WHERE passages.scope = ?"""


class Message(NamedTuple):
    number: int
    speaker: str
    text: str
    at: str | None
    previous: int | None  # the one before it in its conversation


class Entry(NamedTuple):
    """A fact as it is stored. Its offsets are in its message."""

    number: int
    message: int
    clause: tuple[int, int]
    value: tuple[int, int]
    slot: tuple[str, ...]
    family: str
    key: int  # the product of its atoms' primes
    origin: int  # the first fact of its history
    state: str

    @classmethod
    def of(cls, row: Any) -> "Entry":
        slot, key = tuple(filter(None, row[7].split("\t"))), int.from_bytes(row[9])
        return cls(
            row[0], row[2], row[3:5], row[5:7], slot, row[8], key, row[10] or row[0], row[11]
        )


class Passage(NamedTuple):
    """A message, or a part of a long one."""

    number: int
    message: int
    previous: int | None
    speaker: str
    start: int
    text: str
    key: bytes


class Atom(NamedTuple):
    prime: int
    passages: int


def fingerprint(text: str) -> int:
    """Finds a message again after part of it is forgotten, and is too short to give that back."""
    text = text.rstrip()
    return len(text) << _CHECK_BITS | zlib.crc32(text.encode()) % (1 << _CHECK_BITS)


class Store(Database):
    kind, application, newest_version, error = "memory", b"Cuby", 2, MemoryFileError

    def __init__(self, path: Path | None, scope: str, index: Callable[["Store"], None]) -> None:
        """`index` gives passages to the messages of an older file."""
        self.scope, self._index = scope, index
        super().__init__(path)

    def _upgrade(self, version: int) -> None:
        self._db.create_function("fingerprint", 1, fingerprint)
        self._run(schema.FROM_VERSION_1 if version else schema.TABLES)
        for (scope,) in self._db.execute("SELECT DISTINCT scope FROM messages").fetchall():
            other = copy.copy(self)
            other.scope = scope
            self._index(other)

    def _rows(self, query: str, *values: object) -> list[Any]:
        """The scope is the first value."""
        return self._db.execute(query, (self.scope, *values)).fetchall()

    def _insert(self, table: str, *values: object) -> int:
        query = f"INSERT INTO {table} VALUES (NULL, ?{', ?' * len(values)})"
        return self._db.execute(query, (self.scope, *values)).lastrowid or 0

    def clear(self) -> None:
        self._rows("DELETE FROM postings WHERE prime IN (SELECT prime FROM atoms WHERE scope = ?)")
        for table in ("atoms", "passages", "facts", "messages"):
            self._rows(f"DELETE FROM {table} WHERE scope = ?")

    # Messages

    def add_message(self, speaker: str, text: str, at: str, previous: int | None) -> Message:
        number = self._insert("messages", speaker, text, at, previous, fingerprint(text))
        return Message(number, speaker, text, at, previous)

    def messages(self, condition: str = "1", *values: object, last: int = -1) -> list[Message]:
        """Those that meet an SQL condition, oldest first; with `last`, only that many."""
        query = f"""SELECT id, speaker, text, at, previous FROM messages
            WHERE scope = ? AND {condition} ORDER BY id DESC LIMIT ?"""
        return list(map(Message._make, reversed(self._rows(query, *values, last))))

    def message(self, number: int | None) -> Message | None:
        return next(iter(self.messages("id = ?", number)), None)

    def partner_of(self, speaker: str) -> str:
        """Whom this speaker last answered; "" if no one."""
        query = """SELECT earlier.speaker FROM messages later
            CROSS JOIN messages earlier ON earlier.id = later.previous
            WHERE later.scope = ? AND later.speaker = ? AND earlier.speaker != later.speaker
            AND earlier.speaker NOT IN ('system', 'tool') ORDER BY later.id DESC LIMIT 1"""
        return next((row[0] for row in self._rows(query, speaker)), "")

    def set_text(self, number: int, text: str) -> None:
        self._rows("UPDATE messages SET text = ?3 WHERE scope = ?1 AND id = ?2", number, text)

    # Facts

    def entries(self, condition: str = "1", *values: object, last: int = -1) -> list[Entry]:
        """As `messages`."""
        query = f"SELECT * FROM facts WHERE scope = ? AND {condition} ORDER BY id DESC LIMIT ?"
        return list(map(Entry.of, reversed(self._rows(query, *values, last))))

    def entries_in(self, message: int, start: int = 0, end: int = 1 << 62) -> list[Entry]:
        query = """SELECT * FROM facts INDEXED BY facts_by_place
            WHERE scope = ? AND message = ? AND value_start >= ? AND value_start < ?"""
        return list(map(Entry.of, self._rows(query, message, start, end)))

    def entries_by_passage(self, numbers: Iterable[int]) -> dict[int, list[Entry]]:
        query = f"""SELECT facts.*, passages.id FROM passages CROSS JOIN facts USING (message)
            WHERE passages.id {_LISTED} AND value_start >= start AND value_start < stop"""
        found: dict[int, list[Entry]] = {}
        for row in self._db.execute(query, (json.dumps([*numbers]),)):
            found.setdefault(row[-1], []).append(Entry.of(row))
        return found

    def history(self, entry: Entry) -> list[Entry]:
        query = "SELECT * FROM facts WHERE id = ?1 OR origin = ?1 ORDER BY id"
        return list(map(Entry.of, self._db.execute(query, (entry.origin,))))

    def in_slot(self, slot: tuple[str, ...], family: str, last: int = -1) -> list[Entry]:
        return self.entries("slot = ? AND family = ?", "\t".join(slot), family, last=last)

    def lapsed(self, numbers: Iterable[int]) -> set[int]:
        query = f"SELECT id FROM facts WHERE id {_LISTED} AND state != ?"
        return {row[0] for row in self._db.execute(query, (json.dumps([*numbers]), CURRENT))}

    def add_entry(self, entry: Entry, atoms: Iterable[str]) -> Entry:
        """Store a fact under these atoms, and return it with its number and key."""
        key = math.prod(self._primes(atoms))
        number = self._insert(
            "facts", entry.message, *entry.clause, *entry.value, "\t".join(entry.slot),
            entry.family, _packed(key), entry.origin or None, entry.state,
        )  # fmt: skip
        return entry._replace(number=number, key=key, origin=entry.origin or number)

    def replace(self, entry: Entry) -> None:
        query = "UPDATE facts SET state = ? WHERE id = ? AND state = ?"
        self._db.execute(query, (REPLACED, entry.number, CURRENT))

    def withdraw(self, entry: Entry) -> None:
        """With the values before it: to deny the latest brings no older one back."""
        query = "UPDATE facts SET state = ?1 WHERE id = ?2 OR origin = ?2"
        self._db.execute(query, (WITHDRAWN, entry.origin))

    def remove(self, numbers: Iterable[int]) -> None:
        self._db.execute(f"DELETE FROM facts WHERE id {_LISTED}", (json.dumps([*numbers]),))

    def set_slot(self, entry: Entry, slot: Iterable[str]) -> None:
        self._db.execute("UPDATE facts SET slot = ? WHERE id = ?", ("\t".join(slot), entry.number))

    # Passages, and the atoms that find them

    def add_passage(
        self, message: int, start: int, text: str, atoms: Iterable[str], number: int | None = None
    ) -> None:
        primes = self._primes(atoms)
        row = (
            number,
            self.scope,
            message,
            start,
            start + len(text),
            text,
            _packed(math.prod(primes)),
        )
        number = self._db.execute(
            "INSERT INTO passages VALUES (?, ?, ?, ?, ?, ?, ?)", row
        ).lastrowid
        listed = json.dumps(primes)
        self._db.execute("INSERT INTO postings SELECT value, ? FROM json_each(?)", (number, listed))
        self._db.execute(
            f"UPDATE atoms SET passages = passages + 1 WHERE prime {_LISTED}", (listed,)
        )

    def remove_passages(self, numbers: Iterable[int]) -> None:
        listed = (json.dumps([*numbers]),)
        counting = f"SELECT count(*), prime FROM postings WHERE passage {_LISTED} GROUP BY prime"
        counts = self._db.execute(counting, listed).fetchall()
        self._db.executemany("UPDATE atoms SET passages = passages - ? WHERE prime = ?", counts)
        self._db.execute(f"DELETE FROM postings WHERE passage {_LISTED}", listed)
        self._db.execute(f"DELETE FROM passages WHERE id {_LISTED}", listed)

    def drop_unused_atoms(self) -> None:
        self._rows("DELETE FROM atoms WHERE scope = ? AND passages = 0")

    def passages(
        self, condition: str, *values: object, most: int, order: str = ""
    ) -> list[Passage]:
        query = f"{_PASSAGES} AND {condition} ORDER BY passages.id {order} LIMIT ?"
        return list(map(Passage._make, self._rows(query, *values, most)))

    def atoms(self, words: Iterable[str]) -> dict[str, Atom]:
        """Those of the words that have a prime."""
        query = f"SELECT word, prime, passages FROM atoms WHERE scope = ? AND word {_LISTED}"
        return {word: Atom(*rest) for word, *rest in self._rows(query, json.dumps([*words]))}

    def postings(self, prime: int, most: int) -> list[tuple[int, bytes]]:
        """The number and key of the latest passages that a prime divides."""
        query = """SELECT id, key FROM postings CROSS JOIN passages ON id = passage
            WHERE prime = ? ORDER BY passage DESC LIMIT ?"""
        return self._db.execute(query, (prime, most)).fetchall()

    def _primes(self, words: Iterable[str]) -> list[int]:
        """A new word takes the next prime, so common words tend to have the small ones."""
        wanted = dict.fromkeys(words)
        primes = {word: atom.prime for word, atom in self.atoms(wanted).items()}
        if new := [word for word in wanted if word not in primes]:
            prime = self._db.execute("SELECT max(prime) FROM atoms").fetchone()[0] or 1
            rows = [(prime := next_prime(prime), self.scope, word) for word in new]
            self._db.executemany("INSERT INTO atoms VALUES (?, ?, ?, 0)", rows)
            primes |= {word: each for each, _, word in rows}
        return list(primes.values())


def _packed(key: int) -> bytes:
    return key.to_bytes(key.bit_length() // 8 + 1)
