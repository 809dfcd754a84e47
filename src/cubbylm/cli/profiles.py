"""`profile`."""

import os
import re
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from cubbylm.cli import options, terminal
from cubbylm.cli.terminal import counted
from cubbylm.errors import CubbyError

if TYPE_CHECKING:
    from cubbylm.corpus.documents import Parsed
    from cubbylm.corpus.files import Files
    from cubbylm.profile import Profile

# Meant as a file even if there is none, so that a mistyped name is not taken for text.
_FILE_NAME = re.compile(
    r"(?i)-|\.{0,2}/\S+|(?:[a-z]:|\.{1,2})\\\w.*"
    r"|[^\s:]+\.(?:txt|md|(?:nd)?jsonl?|[ct]sv|eml|mbox|parquet|gz|zst|xz|bz2)"
)


class Action(StrEnum):
    LEARN = "learn"
    FORGET = "forget"
    BLOCK = "block"
    APPROVE = "approve"
    LIST = "list"
    CLEAR = "clear"


_ADDING = Action.LEARN, Action.BLOCK, Action.APPROVE


def profile(
    path: Annotated[Path, Argument(metavar="FILE", help="A profile; adding to it makes one.")],
    action: Action,
    words: Annotated[
        list[str] | None,
        Argument(
            metavar="TEXT|FILE...",
            help="For `learn`, some text, or files as `train` reads them. For `block` and"
            " `approve`, phrases, or files of one a line, or a sheet's column."
            " - is standard input.",
        ),
    ] = None,
    sources: Annotated[
        list[Path] | None,
        Option("--from", metavar="FILE", help="A file, whatever its name. Repeat for more."),
    ] = None,
    is_text: Annotated[
        bool, Option("--text", help="The arguments are text, even if they look like files.")
    ] = False,
    role: Annotated[
        str | None, Option(help="Who wrote what is not a chat: user or assistant.")
    ] = None,
    lines: options.Lines = False,
    column: options.Column = None,
    role_column: options.RoleColumn = None,
    group_column: options.GroupColumn = None,
    encoding: options.Encoding = None,
    last: Annotated[
        int | None, Option(min=0, metavar="N", help="`list` only the newest documents.")
    ] = None,
    yes: Annotated[bool, Option("--yes", help="`clear` without asking.")] = False,
    json: options.Json = False,
) -> None:
    """Keep what one typist or desk has taught, for --profile.

    `forget` also lifts a block or an approval. It exits with 1 if it finds nothing.
    """
    from cubbylm.profile import Profile

    words, sources = words or [], sources or []
    if action in _ADDING and not is_text:
        words, sources = _sorted_out(action, words, sources)
    _check(action, words, sources)
    # Files are read first, so that one that is refused leaves no new profile behind.
    if action is Action.LEARN:
        files = options.open_files(
            sources, lines, column, role_column, group_column, encoding=encoding
        )
        documents = _documents(files, " ".join(words), role)
    elif action in _ADDING:
        words = list(dict.fromkeys([*words, *_phrases_in(sources, column, encoding)]))
    else:
        path.stat()
    with Profile(path) as store:
        match action:
            case Action.LEARN:
                _learn(store, documents, sources, json)
            case Action.BLOCK:
                store.block(*words)
                _say_listed("blocked", words, json)
            case Action.APPROVE:
                store.approve(*words)
                _say_listed("approved", words, json)
            case Action.FORGET:
                _forget(store, " ".join(words), json)
            case Action.LIST:
                _list(store, last, json)
            case Action.CLEAR:
                terminal.confirm_clearing(str(path), yes)
                store.clear()
                terminal.note(f"cleared {path}")


def _sorted_out(
    action: Action, words: list[str], sources: list[Path]
) -> tuple[list[str], list[Path]]:
    """The arguments that are text, and the files. A bare word to block is never a file."""
    if not (words or sources) and terminal.is_piped():
        words = ["-"]
    # Not by `Path`, which raises on a long text.
    are_all_files = action is Action.LEARN and all(map(os.path.exists, words))
    named = [
        word
        for word in words
        if are_all_files
        or _FILE_NAME.fullmatch(word)
        or (not word.isalnum() and os.path.isfile(word))  # noqa: PTH113
    ]
    for word in named:
        if word != "-" and not os.path.exists(word):  # noqa: PTH110
            raise CubbyError(f"there is no file {word}; if it is the text itself, add --text")
    return [word for word in words if word not in named], [*map(Path, named), *sources]


def _check(action: Action, words: list[str], sources: list[Path]) -> None:
    if sources and action not in _ADDING:
        raise CubbyError("--from is for `learn`, `block` and `approve`")
    if action in (Action.LIST, Action.CLEAR):
        if words:
            raise CubbyError(f"`{action}` takes no text: it is for the whole profile")
    elif not (sources or "".join(words).strip()):
        raise CubbyError(f"`{action}` needs some text")
    if action is Action.LEARN and words and sources:
        raise CubbyError(f"`learn` takes text or files, not both: {words[0]!r:.80} is not a file")


def _documents(files: "Files", text: str, role: str | None) -> list["Parsed"]:
    from cubbylm.corpus.documents import parse

    found = list(files) if files.paths else map(parse, text.splitlines() if files.lines else [text])
    options.note_skipped(files)
    return [
        parse(each.messages[0][1], role) if role and not each.is_chat else each for each in found
    ]


def _phrases_in(sources: list[Path], column: str | None, encoding: str | None) -> list[str]:
    from cubbylm.corpus.compression import format_suffix
    from cubbylm.corpus.decoding import open_text
    from cubbylm.corpus.files import SHEET_SUFFIXES
    from cubbylm.corpus.rows import Columns
    from cubbylm.corpus.sheets import read_list

    phrases: list[str] = []
    for source in sources:
        with open_text(source, encoding) as file:
            suffix, texts = format_suffix(source), file.lines()
            if column or suffix in SHEET_SUFFIXES:
                texts = read_list(file, Columns(column), suffix == ".tsv")
            phrases += filter(None, map(str.strip, texts))
    return phrases


def _learn(store: "Profile", documents: list["Parsed"], sources: list[Path], json: bool) -> None:
    from cubbylm.profile import MOST_BYTES

    with terminal.progress() as progress:
        progress(f"Learning {counted(len(documents), 'document')}")
        learned = store.learn_all(documents)
    if json:
        terminal.say_json({"learned": learned})
    else:
        names = ["standard input" if each == Path("-") else str(each) for each in sources]
        origin = counted(len(names), "file") if len(names) > 1 else "".join(names) or "the text"
        terminal.say(f"Learned {counted(learned, 'document')} from {origin}.")
    if sum(each.size for each in documents) > MOST_BYTES:
        terminal.note(f"a profile holds {MOST_BYTES // 10**6} MB, so only the last of it is kept")
    if learned == len(store.documents(last=2)) == 1:
        terminal.note(
            "a word that is new to the model is offered once two documents hold it, or once it is"
            " approved; with --lines each line is a document"
        )


def _say_listed(kind: str, phrases: list[str], json: bool) -> None:
    if json:
        terminal.say_json({kind: len(phrases)})
    else:
        terminal.say(f"{kind.capitalize()} {counted(len(phrases), 'phrase')}.")


def _forget(store: "Profile", text: str, json: bool) -> None:
    places = store.forget(text)
    if json:
        terminal.say_json({"places": places})
    elif places:
        terminal.say(f"Forgot it in {counted(places, 'place')}.")
    else:
        terminal.note("the profile does not hold that")
    if not places:
        raise typer.Exit(1)


def _list(store: "Profile", last: int | None, json: bool) -> None:
    documents, blocked, approved = store.documents(last), store.blocked(), store.approved()
    if json:
        terminal.say_json({"documents": documents, "blocked": blocked, "approved": approved})
        return
    rows = []
    for document in documents:
        if isinstance(document, str):
            rows.append(("learned", document))
        else:
            for at, message in enumerate(document):
                rows.append(("" if at else "learned", "{role}: {content}".format_map(message)))
    rows += [("blocked", each) for each in blocked] + [("approved", each) for each in approved]
    for kind, text in rows:  # a table would pad every row to the longest document
        terminal.say(f"{kind:8}  {' '.join(text.split())}")
