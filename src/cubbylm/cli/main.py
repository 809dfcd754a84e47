"""The `cubbylm` command, and how it fails."""

import atexit
import gc
import io
import sys
from collections.abc import Callable
from typing import Annotated

import typer

from cubbylm import __version__
from cubbylm.cli import (
    chat,
    demo,
    exporting,
    filtering,
    lab,
    measuring,
    profiles,
    recall,
    serving,
    terminal,
    training,
    using,
)
from cubbylm.errors import CubbyError

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
_COMMANDS: dict[str, Callable[..., None]] = {
    "train": training.train,
    "suggest": using.suggest,
    "complete": using.complete,
    "score": using.score,
    "filter": filtering.filter_records,
    "eval": measuring.evaluate,
    "info": using.info,
    "chat": chat.chat,
    "memory": recall.memory,
    "profile": profiles.profile,
    "teach": recall.teach,
    "export": exporting.export,
    "serve": serving.serve,
    "mcp": serving.mcp,
    "demo": demo.demo,
}
for name, command in _COMMANDS.items():
    app.command(name)(command)
app.add_typer(lab.app, name="lab")


def _show_version(asked: bool) -> None:
    if asked:
        terminal.say(__version__)
        raise typer.Exit


@app.callback()
def _about(
    _: Annotated[bool, typer.Option("--version", callback=_show_version, is_eager=True)] = False,
) -> None:
    """A small language model that trains on your own text and serves on integers alone."""


def main() -> None:
    # Loading the compiler makes many objects and no garbage. Collecting would slow start and exit.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="cubbylm")
    except CubbyError as error:
        _fail(str(error))
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except MemoryError:
        _fail("out of memory")


def _fail(message: str) -> None:
    terminal.note(message)
    sys.exit(1)
