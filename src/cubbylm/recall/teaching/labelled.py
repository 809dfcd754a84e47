"""Rows over text that people wrote: the data folder's sets, and our labels for its chats.

The labels are model-written, and hold none of the text. A line that opens with # gives a chat's
digest, and the first and end of the messages taken. Each line under it is a question, and then,
after tabs, the message with the answer and the offsets of each right span.
"""

import hashlib
import re
from collections.abc import Iterator
from pathlib import Path
from random import Random

from cubbylm.corpus.files import Files
from cubbylm.errors import CubbyError
from cubbylm.recall.english.questions import blanks_in
from cubbylm.recall.rows import Row, read_rows

SETS = ("chitchat", "sgd", "restaurants", "qamr")
_LABELS = Path(__file__).with_name("labels")
_MOST = 18_500  # rows of one set, for the sake of memory
_VALUE = re.compile(r"(?:[$A-Z\d][\w'&:-]*(?:[.,]\d+)*(?: [ap]m\b)? ?)+")


def digest(messages: list[tuple[str, str]]) -> str:
    return hashlib.sha256("\n".join(text for _, text in messages).encode()).hexdigest()[:12]


def human_rows(data: Path, name: str, dice: Random) -> list[Row]:
    """Those of one chat are neighbours."""
    rows = list(read_rows(data / "recall" / name / "train.jsonl.gz"))
    rows = dice.sample(rows, min(len(rows), _MOST))
    if (_LABELS / f"{name}.tsv").exists():
        chats = [each.messages for each in Files([data / name / "train.jsonl.gz"])]
        rows += _labelled(_LABELS / f"{name}.tsv", {digest(chat): chat for chat in chats})
        rows += [row for chat in dice.sample(chats, 1_200) for row in _unfinished(chat[:24], dice)]
    rows.sort(key=lambda row: row.messages[:-1])
    # People often type no capitals, and the task sets have few such chats.
    return [
        _lower(row) if digest(row.messages[:-1]) < "2" and name != "qamr" else row for row in rows
    ]


def _labelled(path: Path, chats: dict[str, list[tuple[str, str]]]) -> Iterator[Row]:
    said: list[tuple[str, str]] = []
    for line in path.read_text("utf-8").splitlines():
        question, *rest = line.split("\t")
        if question == "#":
            if rest[0] not in chats:
                raise CubbyError(f"the data lacks the chat {rest[0]} that {path.name} labels")
            said = chats[rest[0]][int(rest[1]) : int(rest[2])]
            continue
        at = int(rest[0]) if rest else None
        spans = [said[at or 0][1][slice(*map(int, each.split(":")))] for each in rest[1:]]
        answer = spans[0] if spans else None
        # A task chat gives a value several times, and any of them will do.
        place = None if path.stem == "sgd" else at
        yield Row("labelled", [*said, ("user", question)], answer, [], tuple(spans[1:]), place)


def _unfinished(chat: list[tuple[str, str]], dice: Random) -> Iterator[Row]:
    """A message cut where a value could begin. What follows is the answer, if said before."""
    cuts = [
        (at, cut) for at, (_, text) in enumerate(chat) for cut in blanks_in(text, 0, set()) if at
    ]
    for at, cut in dice.sample(cuts, min(len(cuts), 1)):
        (role, text), earlier = chat[at], "\n".join(text for _, text in chat[:at])
        value = found[0].strip() if (found := _VALUE.match(text, cut)) else ""
        is_copy = value and re.search(rf"(?<!\w){re.escape(value)}(?!\w)", earlier)
        yield Row(
            "blank", [*chat[:at], (role, text[:cut])], value if is_copy else None, [], is_blank=True
        )


def _lower(row: Row) -> Row:
    return row._replace(
        messages=[(role, text.lower()) for role, text in row.messages[:-1]] + row.messages[-1:]
    )
