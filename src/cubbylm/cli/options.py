"""Arguments that several commands share."""

import contextlib
import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from cubbylm.cli.terminal import announce_compiling, note
from cubbylm.errors import CubbyError

if TYPE_CHECKING:
    from cubbylm.corpus.files import Files
    from cubbylm.model import Model
    from cubbylm.profile import Profile

ModelPath = Annotated[Path, Argument(metavar="MODEL", help="A model file.")]
Paths = Annotated[
    list[Path], Argument(metavar="FILE...", help="Files or folders; - is standard input.")
]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Lines = Annotated[bool, Option("--lines", help="Each line of a plain file is a document.")]
Column = Annotated[str | None, Option(help="The column, or JSON key, that holds the text.")]
RoleColumn = Annotated[str | None, Option(help="The column that says who wrote each row.")]
GroupColumn = Annotated[str | None, Option(help="The column that names each row's conversation.")]
Encoding = Annotated[
    str | None, Option(metavar="NAME", help="The files' encoding, such as cp1250; else detected.")
]
Role = Annotated[str | None, Option(help="Who is writing: user or assistant.")]
Scope = Annotated[str, Option(help="Whose facts, where a file holds several people's.")]
Ranker = Annotated[Path | None, Option(metavar="FILE", help="A recall ranker that `teach` wrote.")]
Seed = Annotated[int, Option(help="The same input and seed give the same result.")]


def open_model(path: Path) -> "Model":
    from cubbylm.model import load

    announce_compiling()
    return load(path)


def open_profile(path: Path | None) -> contextlib.AbstractContextManager["Profile | None"]:
    from cubbylm.profile import Profile

    return Profile(path) if path else contextlib.nullcontext()


def open_files(
    paths: list[Path],
    lines: bool = False,
    *columns: str | None,
    encoding: str | None = None,
    guess_columns: bool = True,
    bylines: bool = False,
) -> "Files":
    from cubbylm.corpus.files import Files
    from cubbylm.corpus.rows import Columns

    text, role, group = columns or (None, None, None)
    return Files(paths, lines, Columns(text, role, group, guess_columns, bylines=bylines), encoding)


def note_skipped(files: "Files") -> None:
    for skipped in files.skipped:
        note(f"skipped: {skipped.reason}")


def check_output(output: Path, kind: Literal["model", "ranker", "table"]) -> None:
    """Fail now, not after the work. A forgotten name in `-o *.txt` must not cost a file."""
    if not output.resolve().parent.is_dir():
        raise CubbyError(f"cannot write {output}: there is no folder {output.parent}")
    if not output.exists():
        return
    if not output.is_file():
        raise CubbyError(f"cannot write {output}: it is not a file")
    if output.stat().st_size and not _holds(output, kind):
        raise CubbyError(
            f"cannot write {output}: only a {kind} is replaced, and it is not one;"
            " if it is one of the inputs, name the output too"
        )


def _holds(path: Path, kind: str) -> bool:
    """By its first bytes, so that a damaged or older one can be replaced."""
    from cubbylm.format.files import is_model_file

    if kind == "model":
        return is_model_file(path)
    with path.open("rb") as file:
        return bool(re.match(rb'\{\s*"format":\s*"cubbylm ' + kind.encode(), file.read(64)))
