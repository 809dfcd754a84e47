"""Arguments that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from cubbylm.cli.terminal import announce_compiling, note

if TYPE_CHECKING:
    from cubbylm.model import Model
    from cubbylm.text.files import Files

ModelPath = Annotated[Path, Argument(metavar="MODEL", help="A model file.")]
Paths = Annotated[
    list[Path], Argument(metavar="FILE...", help="Files or folders; - is standard input.")
]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Lines = Annotated[bool, Option("--lines", help="Each line of a plain file is a document.")]
Column = Annotated[str | None, Option(help="The column of a CSV or TSV that holds the text.")]
RoleColumn = Annotated[str | None, Option(help="The column that says who wrote each row.")]
GroupColumn = Annotated[str | None, Option(help="The column that names each row's conversation.")]
Role = Annotated[str | None, Option(help="Who is writing: user or assistant.")]
Seed = Annotated[int, Option(help="The same input and seed give the same result.")]


def open_model(path: Path) -> "Model":
    from cubbylm.model import load

    announce_compiling()
    return load(path)


def open_files(paths: list[Path], lines: bool = False, *columns: str | None) -> "Files":
    from cubbylm.text.files import Files
    from cubbylm.text.sheets import Columns

    return Files(paths, lines, Columns(*columns))


def note_skipped(files: "Files") -> None:
    if files.skipped:
        note(f"skipped {files.skipped:,} file{'s' * (files.skipped > 1)} with no text")
