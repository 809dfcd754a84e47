"""`chat`: a conversation in the terminal, with suggestions as you type."""

import contextlib
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from cubbylm.cli import options, terminal
from cubbylm.cli.recall import forget, say_facts
from cubbylm.errors import CubbyError

if TYPE_CHECKING:
    from cubbylm.recall.facts import Answer
    from cubbylm.session import Session

_HELP = """Tab takes the first suggestion, and the right arrow takes the grey text.
/facts                   list what is stored
/forget NUMBER|QUESTION  forget a fact
/why                     show how the last question was answered
/quit                    or Ctrl-D"""
_SHOWN = 5  # of the spans that were weighed


def chat(
    model: options.ModelPath,
    memory: Annotated[Path | None, Option(metavar="FILE", help="Keep the chat in a file.")] = None,
    profile: Annotated[
        Path | None,
        Option(metavar="FILE", help="Learn what you type into this profile, and draw on it."),
    ] = None,
    scope: options.Scope = "",
    ranker: options.Ranker = None,
) -> None:
    """Talk to the model. It recalls what you tell it."""
    from cubbylm.recall.memory import Memory

    loaded = options.open_model(model)
    with Memory(memory, scope, ranker) as store, options.open_profile(profile) as taught:
        session = loaded.session(memory=store, profile=taught)
        if taught:
            terminal.note(f"what you type is learned, and kept in {profile}")
        weighed: list[Answer] = []
        for line in filter(None, map(str.strip, _lines(session))):
            if line == "/quit":
                break
            try:
                weighed = (
                    _command(session, line, weighed) if line[0] == "/" else _turn(session, line)
                )
            except CubbyError as error:
                terminal.note(str(error))


def _turn(session: "Session", message: str) -> list["Answer"]:
    from cubbylm.recall.english.intents import DO_NOT_KNOW

    session.add("user", message)
    reply = session.reply()
    weighed = session.memory.explain(message) if reply.fact or reply.text == DO_NOT_KNOW else []
    session.add("assistant", reply.text)
    terminal.say(reply.text)
    if session.profile:
        session.profile.learn(message)
    return weighed


def _command(session: "Session", line: str, weighed: list["Answer"]) -> list["Answer"]:
    """Returns what `/why` may still show."""
    name, _, rest = line.partition(" ")
    if name == "/facts":
        facts = session.memory.facts()
        say_facts(facts) if facts else terminal.say("No facts yet.")
    elif name == "/forget" and rest:
        _forget(session, rest.strip())
        return []
    elif name == "/why":
        _say_why(weighed)
    else:
        terminal.say(f"{_HELP}\nA message cannot start with a slash.")
    return weighed


def _forget(session: "Session", named: str) -> None:
    """The profile learned the same messages, so the values go from it too."""
    before = session.memory.facts(past=True)
    asked = forget(session.memory, named)
    if session.profile:
        left = {fact.id for fact in session.memory.facts(past=True)}
        gone = [*(asked.parts or [asked]), *(fact for fact in before if fact.id not in left)]
        for value in dict.fromkeys(fact.value for fact in gone):
            session.profile.forget(value)


def _say_why(weighed: list["Answer"]) -> None:
    if not weighed:
        terminal.say("Nothing was weighed for the last message.")
        return
    rows = [("score", "value", "gcd", "from")]
    for answer in weighed[:_SHOWN]:
        primes = " x ".join(f"{atom} {prime}" for atom, prime in answer.primes.items())
        said = " ".join(answer.fact.source[slice(*answer.fact.clause)].split())
        rows.append((f"{answer.score:+}", answer.fact.value, f"{answer.gcd} = {primes or 1}", said))
    terminal.say_table(rows)
    terminal.say("The best is copied if it scores above 0.")


def _lines(session: "Session") -> Iterator[str]:
    if terminal.is_piped():
        yield from sys.stdin
        return
    from cubbylm.cli.prompt import prompt_for

    terminal.say(_HELP)
    prompt = prompt_for(session)
    with contextlib.suppress(EOFError, KeyboardInterrupt):
        while True:
            yield prompt.prompt()
