"""`memory` and `teach`."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from cubbylm.cli import options, terminal
from cubbylm.errors import CubbyError

if TYPE_CHECKING:
    from cubbylm.recall.facts import Fact
    from cubbylm.recall.memory import Memory


class Action(StrEnum):
    TELL = "tell"
    ASK = "ask"
    LIST = "list"
    HISTORY = "history"
    FORGET = "forget"


def memory(
    path: Annotated[Path, Argument(metavar="FILE", help="A memory file; `tell` makes one.")],
    action: Action,
    words: Annotated[
        list[str] | None,
        Argument(metavar="TEXT", help="A statement or question; or a fact's number, from `list`."),
    ] = None,
    speaker: Annotated[str, Option(help="Who says it: user or assistant.")] = "user",
    past: Annotated[bool, Option("--past", help="`list` replaced and denied values too.")] = False,
    scope: options.Scope = "",
    ranker: options.Ranker = None,
    json: options.Json = False,
) -> None:
    """Keep facts in a file. `ask` exits with 1 if it does not know."""
    from cubbylm.recall.memory import Memory

    text = " ".join(words or ())
    if not text and action is not Action.LIST:
        raise CubbyError(f"`{action}` needs some text")
    if action is not Action.TELL:
        path.stat()
    with Memory(path, scope, ranker) as store:
        match action:
            case Action.ASK:
                _say_answer(store.ask(text, speaker), json)
            case Action.TELL:
                facts = store.tell(text, speaker)
                if not facts:
                    terminal.note("that states no new fact")
                say_facts(facts, json)
            case Action.LIST:
                say_facts(store.facts(past), json)
            case Action.HISTORY:
                say_facts(store.history(named_fact(store, text)), json)
            case Action.FORGET:
                forget(store, text, json)


def named_fact(store: "Memory", text: str) -> "Fact":
    """By its number, or by a question that it answers."""
    if text.isdecimal():
        fact = next((each for each in store.facts(past=True) if str(each.id) == text), None)
    else:
        fact = store.ask(text)
    if fact is None:
        raise CubbyError(f"no fact {'has the number' if text.isdecimal() else 'answers'} {text!r}")
    return fact


def forget(store: "Memory", text: str, json: bool = False) -> None:
    """The value is not shown again."""
    fact = named_fact(store, text)
    store.forget(fact)
    if json:
        terminal.say_json({"id": fact.id, "slot": fact.slot})
    else:
        terminal.say(f"Forgot {' x '.join(fact.slot)}.")


def say_facts(facts: list["Fact"], json: bool = False) -> None:
    if json:
        terminal.say_json([fact.fields() for fact in facts])
    else:
        terminal.say_table([(f.id, " x ".join(f.slot), f.value, f"({f.speaker})") for f in facts])


def _say_answer(fact: "Fact | None", json: bool) -> None:
    if json:
        terminal.say_json(fact and fact.fields())
    elif fact:
        terminal.say(fact.value)
    else:
        terminal.note("I don't know")
        raise typer.Exit(1)


def teach(
    output: Annotated[Path, Option("--output", "-o", help="Where to write the ranker.")],
    paths: Annotated[
        list[Path] | None, Argument(metavar="ROWS...", help="Your own recall rows, as JSON Lines.")
    ] = None,
    encoding: options.Encoding = None,
    seed: options.Seed = 0,
) -> None:
    """Fit a recall ranker on the project's dialogues and yours. It takes a few minutes."""
    from cubbylm.atomic import replace_file
    from cubbylm.recall.rows import read_rows
    from cubbylm.recall.teaching.adapting import teach as teach_ranker

    options.check_output(output, "ranker")
    rows = [row for path in paths or () for row in read_rows(path, encoding)]
    terminal.announce_compiling()
    with terminal.progress() as progress:
        ranker = teach_ranker(rows, seed, progress)
    replace_file(output, [ranker])
    terminal.say(f"Wrote {output}, from the project's dialogues and {len(rows):,} of yours")
