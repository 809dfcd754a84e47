"""A profile's file. It holds text, and nothing of any one model."""

import zlib
from collections.abc import Callable
from typing import NamedTuple

from cubbylm.corpus.documents import Parsed
from cubbylm.corpus.holders import holders_of
from cubbylm.database import Database
from cubbylm.errors import CubbyError, ProfileFileError
from cubbylm.writing.records import END, messages_in

MOST_LISTED = 500_000  # bytes of blocked and approved phrases
_TABLES = """
CREATE TABLE records (
    id INTEGER PRIMARY KEY,  -- how many bytes had been learned by its end
    record TEXT NOT NULL,
    conversation INTEGER, opening INTEGER, ending INTEGER,  -- of a chat
    phrase TEXT);  -- folded, if it is blocked or approved
CREATE INDEX chats_by_opening ON records (opening) WHERE opening IS NOT NULL;
CREATE INDEX chats_by_ending ON records (ending) WHERE ending IS NOT NULL;
CREATE UNIQUE INDEX phrases ON records (phrase) WHERE phrase IS NOT NULL;
CREATE TABLE counts (conversations INTEGER NOT NULL, removals INTEGER NOT NULL);
INSERT INTO counts VALUES (0, 0)
"""
_CHECK_BITS = 12  # they find a chat again, and are too few to give back what was forgotten
_LIKE_CHATS = 64


class Place(NamedTuple):
    """How far a reader has come."""

    removals: int
    id: int


class RecordStore(Database):
    """Call its methods inside a transaction."""

    kind, application, newest_version, error = "profile", b"CubP", 1, ProfileFileError

    def _upgrade(self, _: int) -> None:
        self._run(_TABLES)

    def _value(self, query: str, *values: object) -> int:
        return (self._db.execute(query, values).fetchone() or [0])[0] or 0

    def _append(self, record: str, *others: object) -> None:
        query = "INSERT INTO records SELECT coalesce(max(id), 0) + ?, ?, ?, ?, ?, ? FROM records"
        self._db.execute(query, (len(record.encode()), record, *others))

    def _remove(self, condition: str, *values: object) -> None:
        if self._db.execute(f"DELETE FROM records WHERE {condition}", values).rowcount:
            self._note_removal()

    def _note_removal(self) -> None:
        self._db.execute("UPDATE counts SET removals = removals + 1")

    def add_prose(self, record: str) -> None:
        self._append(record, None, None, None, None)

    def add_chat(self, record: str) -> None:
        """One that is learned again, or as it grows, is still one conversation."""
        messages = messages_in(record)
        said = [text for role, text in messages if role == "user"] or [messages[-1][1]]
        checks = [zlib.crc32(text.encode()) % (1 << _CHECK_BITS) for text in (said[0], said[-1])]
        query = "SELECT id, record, conversation FROM records WHERE {} = ? ORDER BY id DESC LIMIT ?"
        alike = sorted({
            row
            for column, check in zip(("opening", "ending"), checks, strict=True)
            for row in self._db.execute(query.format(column), (check, _LIKE_CHATS))
        })  # fmt: skip
        chats = [*(messages_in(row[1]) for row in alike), messages]
        *holders, own = holders_of([Parsed(each, is_chat=True) for each in chats])
        versions = [(len(chats[at]), *alike[at]) for at, each in enumerate(holders) if each == own]
        # Only a chat's fullest version need be found, and the others would crowd out other chats.
        outgrown = [(number,) for length, number, *_ in versions if length < len(messages)]
        self._db.executemany(
            "UPDATE records SET opening = NULL, ending = NULL WHERE id = ?", outgrown
        )
        if versions:
            *_, conversation = max(versions)  # a shorter one may be the start of other chats too
        else:
            self._db.execute("UPDATE counts SET conversations = conversations + 1")
            conversation = self._value("SELECT conversations FROM counts")
        self._append(record, conversation, *checks, None)

    def add_phrase(self, record: str, folded: str) -> None:
        """In place of any other record of that phrase."""
        self._remove("phrase = ? AND record != ?", folded, record)
        if not self._value("SELECT 1 FROM records WHERE phrase = ?", folded):
            self._append(record, None, None, None, folded)

    def check_phrases(self) -> None:
        query = "SELECT sum(length(CAST(record AS BLOB))) FROM records WHERE phrase IS NOT NULL"
        if self._value(query) > MOST_LISTED:
            raise CubbyError(f"a profile's phrases may come to {MOST_LISTED:,} bytes at most")

    def trim(self, most_bytes: int) -> None:
        """A tenth goes at once, as every reader must then start again. Phrases stay."""
        last = self._value("SELECT max(id) FROM records")
        start = "id - length(CAST(record AS BLOB))"
        query = f"SELECT {start} FROM records WHERE phrase IS NULL ORDER BY id LIMIT 1"
        if last > most_bytes and last - self._value(query) > most_bytes:
            newest = self._value(
                "SELECT id FROM records WHERE phrase IS NULL ORDER BY id DESC LIMIT 1"
            )
            cut = last - most_bytes * 9 // 10
            self._remove(f"phrase IS NULL AND id < ? AND {start} < ?", newest, cut)

    def edit(self, edited: Callable[[str], str]) -> None:
        """A phrase that would change goes, as does a record that is left empty."""
        for number, record, phrase in self._db.execute(
            "SELECT id, record, phrase FROM records"
        ).fetchall():
            if (new := edited(record)) == record:
                continue
            if phrase or not new:
                self._remove("id = ?", number)
            else:
                self._db.execute("UPDATE records SET record = ? WHERE id = ?", (new, number))
                self._note_removal()

    def clear(self) -> None:
        self._remove("1")

    def documents(self, last: int) -> list[tuple[str, int | None]]:
        """Each record with its conversation, the oldest first."""
        query = (
            "SELECT record, conversation FROM records WHERE phrase IS NULL ORDER BY id DESC LIMIT ?"
        )
        return self._db.execute(query, (last,)).fetchall()[::-1]

    def phrases(self) -> list[str]:
        query = "SELECT id, record FROM records WHERE phrase IS NOT NULL"
        return [record for _, record in sorted(self._db.execute(query))]

    def place(self) -> Place:
        query = "SELECT removals, (SELECT coalesce(max(id), 0) FROM records) FROM counts"
        return Place(*self._db.execute(query).fetchone())

    def records_after(self, number: int) -> bytes:
        """As the kernel reads them."""
        query = """SELECT CAST(group_concat(marked, ?1) || ?1 AS BLOB) FROM (
            SELECT coalesce(conversation || record, record) AS marked
            FROM records WHERE id > ?2 ORDER BY id)"""
        return self._db.execute(query, (END, number)).fetchone()[0] or b""
