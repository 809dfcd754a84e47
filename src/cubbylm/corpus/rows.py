"""Make documents of rows, whether a sheet or JSON holds them."""

import functools
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from cubbylm.corpus.bylines import Byline, time_of
from cubbylm.corpus.documents import Parsed, Turns, as_chats, role_of
from cubbylm.corpus.speakers import NOBODY
from cubbylm.errors import CubbyError, NotTextError

# The usual names of the text, the speaker and the conversation, likeliest first.
_USUAL = (
    "text content body message utterance comment messagetext messagebody commentbody msg",
    "role authorrole senderrole authortype sendertype speaker from sender author speakerid senderid"
    " authorid speakername sendername authorname username user userid who",
    "conversationid conversation convid dialogueid dialogid ticketid ticket ticketnumber chatid"
    " chat threadid thread sessionid session caseid",
)
_NAMES = "speakername sendername authorname username".split()
_TIMES = "at timestamp createdat sentat createtime created datetime date time ts".split()


class Columns(NamedTuple):
    """The columns that the user named. Case and outer spaces do not matter."""

    text: str | None = None
    role: str | None = None
    group: str | None = None
    guess: bool = True  # take those not named by their usual names
    strict: bool = True  # if not, JSON that lacks a named one is read by its usual names
    bylines: bool = False  # in place of each role, give the `Byline` that the file has

    @property
    def named(self) -> list[str]:
        return [plain(name) for name in (self.text, self.role, self.group) if name]


class Layout(NamedTuple):
    """The same columns as a header spells them, where it has them."""

    text: str | None
    role: str | None
    group: str | None


# The text, speaker and conversation. The last two are None where there is no such column.
Row = tuple[str | None, str | None, str | None]


def plain(name: str) -> str:
    return " ".join(name.split()).casefold()


def _bare(name: str) -> str:
    return re.sub(r"[\W_]", "", name).casefold()


@functools.lru_cache(1024)
def layout_of(header: tuple[str, ...], columns: Columns) -> Layout:
    spelled = {plain(name): name for name in header}
    others = {_bare(key): name for key, name in spelled.items() if key not in columns.named}
    found = []
    for named, usual in zip(columns[:3], _USUAL, strict=True):
        guesses = (others[name] for name in usual.split() if columns.guess and name in others)
        found.append(spelled.get(plain(named)) if named else next(guesses, None))
    return Layout(*found)


def lacking(header: Iterable[str], columns: Columns, place: str) -> NotTextError:
    """The error for a header without the text's column, or without one that was named."""
    names = [name for name in header if name]
    missing = [name for name in columns.named if name not in map(plain, names)]
    problem = f"has no column {missing[0]!r}" if missing else "needs --column to name its text"
    return NotTextError(f"{place} {problem}; it has {', '.join(map(repr, names))[:300] or 'none'}")


def check_filled(row: Row, columns: Columns) -> None:
    """A row with text has a value in each column that was named."""
    text, speaker, group = row
    for column, value in ((columns.role, speaker), (columns.group, group)):
        if text and column and not value:
            raise CubbyError(f"the {column!r} column is empty")


def signed(row: Row, record: Mapping[str, Any]) -> Row:
    """With a byline for its speaker. Of the roles, only a user's gives way to a name."""
    text, speaker, group = row
    cells = {_bare(str(key)): value for key, value in record.items() if value}
    role = role_of(speaker or "user")
    names = [cells.get(key) for key in (*_NAMES, *["name"] * (role == "user"))]
    names += [each.get("name") for each in map(cells.get, _USUAL[1].split()) if type(each) is dict]
    name = next((each.strip() for each in names if isinstance(each, str)), None)
    times = (time_of(cells[key]) for key in _TIMES if key in cells)
    shown = name if name and role in ("user", None) else speaker
    return text, Byline(shown or NOBODY, next(filter(None, times), None)), group


class Groups:
    """Gathers each conversation's rows, which need not be neighbours."""

    def __init__(self, bylines: bool) -> None:
        self._bylines = bylines
        self.conversations: dict[str, Turns] = {}

    def add(self, row: Row) -> Iterator[Parsed]:
        """A row of no conversation comes straight back: prose, unless it has a speaker."""
        text, speaker, group = row
        turns = [(speaker or NOBODY, text)] if text else []
        if group is not None:
            if turns:
                self.conversations.setdefault(group, []).extend(turns)
        elif speaker is None and text is not None:
            yield Parsed([("user", text)], is_chat=False)
        else:
            yield from as_chats([turns], self._bylines)  # even if empty: scores line up with rows

    def chats(self) -> list[Parsed]:
        return as_chats(list(self.conversations.values()), self._bylines)
