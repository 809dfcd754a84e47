"""Arguments that several commands share."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from cubbylm.cli.terminal import announce_compiling, note
from cubbylm.errors import CubbyError

if TYPE_CHECKING:
    from cubbylm.corpus.files import Files
    from cubbylm.model import Model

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
Scope = Annotated[str, Option(help="Whose facts, where a file holds several people's.")]
Ranker = Annotated[Path | None, Option(metavar="FILE", help="A recall ranker from `teach`.")]
Seed = Annotated[int, Option(help="The same input and seed give the same result.")]


def open_model(path: Path) -> "Model":
    from cubbylm.model import load

    announce_compiling()
    return load(path)


def open_files(paths: list[Path], lines: bool = False, *columns: str | None) -> "Files":
    from cubbylm.corpus.files import Files
    from cubbylm.corpus.sheets import Columns

    return Files(paths, lines, Columns(*columns))


def note_skipped(files: "Files") -> None:
    if files.skipped:
        note(f"skipped {files.skipped:,} file{'s' * (files.skipped > 1)} with no text")


def check_output(output: Path, inputs: list[Path]) -> None:
    """Fail now, not after the training."""
    from cubbylm.corpus.decoding import STANDARD_INPUT
    from cubbylm.corpus.files import files_under
    from cubbylm.tensorfile import is_tensor_file

    if not output.resolve().parent.is_dir():
        raise CubbyError(f"cannot write {output}: there is no folder {output.parent}")
    if not output.exists():
        return
    if not output.is_file():
        raise CubbyError(f"cannot write {output}: it is not a file")
    with output.open("rb") as file:
        if file.read(15) == b"SQLite format 3":
            raise CubbyError(f"cannot write {output}: it is a memory file or another database")
    for path in inputs:
        if path == STANDARD_INPUT:
            read = [os.fstat(sys.stdin.fileno())]
        elif path.is_dir():  # a model in the folder is skipped, not read
            read = [] if is_tensor_file(output) else [file.stat() for file in files_under(path)]
        else:
            read = [path.stat()]
        if any(os.path.samestat(output.stat(), each) for each in read):
            raise CubbyError(f"cannot write {output}: it is one of the inputs")
