"""`export`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from cubbylm.cli import options, terminal
from cubbylm.errors import CubbyError


def export(
    model: options.ModelPath,
    output: Annotated[Path, Option("--output", "-o", metavar="FOLDER", help="Where to write.")],
    target: Annotated[
        str, Option(help="web, native, or a triple such as aarch64-linux-gnu.")
    ] = "web",
    cpu: Annotated[
        str, Option(help="Use what this processor can do, such as x86-64-v3 or native.")
    ] = "",
) -> None:
    """Write a web page or a C library that serves the model with no Python."""
    from cubbylm.export.building import export

    if output.exists() and not output.is_dir():
        raise CubbyError(f"cannot write {output}: it is not a folder")
    if (
        (output / "index.html").exists()
        and target == "web"
        and not (output / "cubbylm.wasm").exists()
    ):
        raise CubbyError(f"cannot write {output}: its index.html is not an export's; name another")
    loaded = options.open_model(model)
    with terminal.progress() as progress:
        progress("Compiling, once for each target")
        written = export(loaded, output, target, cpu)
    terminal.say_table([(str(path), f"{path.stat().st_size:,} bytes") for path in written])
