"""`memory` and `teach`."""

import os
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from cubbylm.cli import options, terminal
from cubbylm.cli.terminal import counted
from cubbylm.errors import CubbyError

if TYPE_CHECKING:
    from cubbylm.corpus.files import Files
    from cubbylm.recall.facts import Fact, Hit
    from cubbylm.recall.memory import Memory, Time
    from cubbylm.serve.managing import Said


class Action(StrEnum):
    TELL = "tell"
    ASK = "ask"
    SEARCH = "search"
    LIST = "list"
    HISTORY = "history"
    PUT = "put"
    FORGET = "forget"
    CLEAR = "clear"


def memory(
    path: Annotated[Path, Argument(metavar="FILE", help="A memory file; `tell` makes one.")],
    action: Action,
    words: Annotated[
        list[str] | None,
        Argument(
            metavar="TEXT",
            help="A statement or question; a fact's number, from `list`;"
            " or for `put`, an entity, an attribute and a value.",
        ),
    ] = None,
    sources: Annotated[
        list[Path] | None,
        Option("--from", metavar="FILE", help="`tell` a file or folder of chats. Repeat for more."),
    ] = None,
    speaker: Annotated[str, Option(metavar="NAME", help="Who says it: any name.")] = "user",
    at: Annotated[
        str | None, Option(metavar="TIME", help="When it was said: ISO 8601 or Unix seconds.")
    ] = None,
    k: Annotated[int, Option("-k", help="How many messages `search` gives.")] = 5,
    past: Annotated[bool, Option("--past", help="`list` replaced and denied values too.")] = False,
    yes: Annotated[bool, Option("--yes", help="`clear` without asking.")] = False,
    scope: options.Scope = "",
    column: options.Column = None,
    role_column: options.RoleColumn = None,
    group_column: options.GroupColumn = None,
    encoding: options.Encoding = None,
    ranker: options.Ranker = None,
    json: options.Json = False,
) -> None:
    """Keep what was said in a file.

    `tell -` reads standard input. `ask` and `search` exit with 1 if they find nothing.
    """
    from cubbylm.recall.memory import Memory

    words = words or []
    text, chat = " ".join(words), None
    if action is Action.TELL and not sources and (text == "-" or not text and terminal.is_piped()):
        words, sources = [], [Path("-")]
    _check(action, words, bool(sources), at)
    if sources:
        columns = column, role_column, group_column
        files = options.open_files(sources, True, *columns, encoding=encoding, bylines=True)
        chat = _chat_in(files, speaker, _time(at))
    if action not in (Action.TELL, Action.PUT):
        path.stat()
    with Memory(path, scope, ranker) as store:
        match action:
            case Action.TELL if chat is not None:
                _tell_all(store, chat, json)
            case Action.TELL:
                facts = store.tell(text, speaker, _time(at))
                if not facts:
                    terminal.note("the message is kept, but it states no new fact")
                say_facts(facts, json)
            case Action.ASK:
                _say_answer(store.ask(text, speaker), json)
            case Action.SEARCH:
                _say_hits(store.search(text, k, speaker), json)
            case Action.LIST:
                say_facts(store.facts(past), json)
            case Action.HISTORY:
                say_facts(store.history(_named_fact(store, text, speaker)), json)
            case Action.PUT:
                say_facts([store.put(*words)], json)
            case Action.FORGET:
                forget(store, text, speaker, json)
            case Action.CLEAR:
                _clear(store, f"the scope {scope!r}" if scope else "the default scope", yes)


def _check(action: Action, words: list[str], has_sources: bool, at: str | None) -> None:
    text = " ".join(words)
    if action is not Action.TELL and (has_sources or at):
        raise CubbyError("--from and --at are for `tell`")
    if has_sources and words:
        raise CubbyError("`tell` takes some text or --from, not both")
    if action is Action.CLEAR and words:
        raise CubbyError("`clear` takes no text: it erases a whole --scope. `forget` takes a fact")
    if action is Action.PUT and len(words) != 3:
        raise CubbyError('`put` takes an entity, an attribute and a value: Ana "seat number" 9C')
    if not (text or has_sources or action in (Action.LIST, Action.CLEAR)):
        raise CubbyError(f"`{action}` needs some text")
    # Not by `Path`, which raises on a long text.
    if action is Action.TELL and "." in text and os.path.isfile(text):  # noqa: PTH113
        raise CubbyError(f"{text} is a file; to tell what it holds, put --from before it")


def _time(at: str | None) -> "Time":
    """What cannot be read is left for the memory to refuse."""
    if at is None:
        return None
    from cubbylm.corpus.bylines import time_of

    return time_of(at) or at


def _chat_in(files: "Files", speaker: str, at: "Time") -> list["Said"]:
    """`speaker` stands for the nameless user, and `at` for a missing time."""
    from cubbylm.corpus.bylines import Byline
    from cubbylm.corpus.documents import speaker_named

    chat: list[Said] = [
        (
            speaker if speaker_named(name) == "user" else str(name),
            text,
            isinstance(name, Byline) and name.at or at,
        )
        for document in files
        for name, text in document.messages
        if text.strip()
    ]
    options.note_skipped(files)
    return chat


def _tell_all(store: "Memory", chat: list["Said"], json: bool) -> None:
    from cubbylm.serve import managing

    with terminal.progress() as progress:
        progress(f"Reading {counted(len(chat), 'message')}")
        told = managing.tell(store, chat)
    if json:
        terminal.say_json(told)
    else:
        read, facts = counted(len(chat), "message"), counted(len(told["facts"]), "fact")
        terminal.say(f"Read {read}: {told['new']:,} new, with {facts}.")


def _named_fact(store: "Memory", text: str, speaker: str) -> "Fact":
    from cubbylm.serve import managing

    if text.isdecimal() and len(text) < 20:  # `int` refuses thousands of digits
        return managing.find(store, int(text), None, speaker)
    return managing.find(store, None, text, speaker)


def forget(store: "Memory", text: str, speaker: str = "user", json: bool = False) -> "Fact":
    """By a fact's number, or a question. The value is not shown again."""
    from cubbylm.serve import managing

    fact = _named_fact(store, text, speaker)
    gone = managing.forget(store, fact)
    if json:
        asked = (each for each in gone["facts"] if each["id"] == fact.id)
        terminal.say_json(next(asked, {}) | gone)
    else:
        slots = dict.fromkeys(" x ".join(each["slot"]) for each in gone["facts"] if each["slot"])
        what = ", ".join(slots) or "the answer"
        terminal.say(f"Forgot {what}, in {counted(gone['messages'], 'message')}.")
    return fact


def _clear(store: "Memory", scope: str, is_confirmed: bool) -> None:
    terminal.confirm_clearing(scope, is_confirmed)
    store.clear()
    terminal.note(f"cleared {scope}")


def say_facts(facts: list["Fact"], json: bool = False) -> None:
    if json:
        terminal.say_json([fact.fields() for fact in facts])
    else:
        terminal.say_table(
            [(f.id or "-", " x ".join(f.slot), f.value, f"({f.speaker})") for f in facts]
        )


def _say_answer(fact: "Fact | None", json: bool) -> None:
    if json:
        terminal.say_json(fact and fact.fields())
    elif fact:
        terminal.say(fact.value)
    else:
        terminal.note("I don't know")
    if not fact:
        raise typer.Exit(1)


def _say_hits(hits: list["Hit"], json: bool) -> None:
    from cubbylm.serve.managing import hit_fields

    if json:
        terminal.say_json([hit_fields(hit) for hit in hits])
    elif hits:
        terminal.say_table([
            (f"{hit.at:%Y-%m-%d %H:%M}" if hit.at else "", hit.speaker, " ".join(hit.text.split()))
            for hit in hits
        ])  # fmt: skip
    else:
        terminal.note("no message bears on that")
    if not hits:
        raise typer.Exit(1)


def teach(
    output: Annotated[Path, Option("--output", "-o", help="Where to write the ranker.")],
    paths: Annotated[
        list[Path] | None, Argument(metavar="ROWS...", help="Your own recall rows, as JSON Lines.")
    ] = None,
    encoding: options.Encoding = None,
    seed: options.Seed = 0,
) -> None:
    """Adapt the shipped recall reader to your rows. It takes seconds."""
    from cubbylm.atomic import replace_file
    from cubbylm.recall.rows import read_rows
    from cubbylm.recall.teaching.adapting import teach as teach_ranker

    options.check_output(output, "ranker")
    rows = [row for path in paths or () for row in read_rows(path, encoding)]
    terminal.announce_compiling()
    with terminal.progress() as progress:
        ranker = teach_ranker(rows, seed, progress)
    replace_file(output, [ranker])
    how = f"adapted to {counted(len(rows), 'row')}" if rows else "unchanged, as no rows were given"
    terminal.say(f"Wrote {output}: the shipped reader, {how}")
