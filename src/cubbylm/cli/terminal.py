"""Results go to standard output, and everything else to standard error."""

import contextlib
import functools
import json
import re
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence

import typer

from cubbylm.errors import CubbyError

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """Text from a corpus could otherwise move the cursor or retitle the window."""
    return _CONTROL.sub(lambda control: ascii(control[0])[1:-1], text)


def say(text: str = "") -> None:
    print(printable(text))


def say_json(value: object) -> None:
    print(json.dumps(value))


def say_table(rows: Sequence[Sequence[object]]) -> None:
    cells = [[printable(str(cell)) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        print("  ".join(map(str.ljust, row, widths)).rstrip())


def say_fields(fields: Mapping[str, object]) -> None:
    say_table([(name.replace("_", " "), value) for name, value in fields.items()])


def note(text: str) -> None:
    """One line on standard error."""
    print("cubbylm:", printable(text).replace("\n", "\\n"), file=sys.stderr)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def is_piped() -> bool:
    return not sys.stdin.isatty()


def confirm_clearing(what: str, is_confirmed: bool) -> None:
    if is_confirmed:
        return
    if is_piped():
        raise CubbyError(f"`clear` erases everything in {what} for good; add --yes")
    typer.confirm(f"Erase everything in {what} for good?", abort=True, err=True)


@contextlib.contextmanager
def progress() -> Iterator[Callable[[str], None]]:
    """Yields a function that shows the current stage, on a terminal only."""
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    from rich.console import Console
    from rich.text import Text

    with Console(stderr=True).status("Starting") as status:
        yield lambda stage: status.update(Text(stage))


@functools.cache
def announce_compiling() -> None:
    """Explain the pause, if a kernel turns out not to be cached."""
    from numba.core import event

    class Announcer(event.Listener):
        announced = False

        def on_start(self, _: event.Event) -> None:
            if not self.announced:
                self.announced = True
                note("compiling for this machine; later runs start at once")

        def on_end(self, _: event.Event) -> None:
            pass

    event.register("numba:compile", Announcer())
