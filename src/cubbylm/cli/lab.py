"""`lab`."""

from collections.abc import Callable
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from cubbylm import extras
from cubbylm.cli import options, terminal
from cubbylm.errors import CubbyError

if TYPE_CHECKING:
    from cubbylm.corpus.documents import Parsed
    from cubbylm.lab.report import Report
    from cubbylm.lab.rows import Study

app = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="Run an experiment.")
Targets = StrEnum("Targets", "all assistant")
Arm = StrEnum("Arm", "unguarded interval screened")
Objective = StrEnum("Objective", "margin rank")

Train = Annotated[Path, Argument(help="The text to learn from.")]
Dev = Annotated[Path, Argument(help="The text to measure on.")]
MaybeTrain = Annotated[Path | None, Argument(help="The text to learn from.")]
MaybeDev = Annotated[Path | None, Argument(help="The text to measure on.")]
Which = Annotated[Targets, Option(help="Predict every token, or only replies.")]
Seeds = Annotated[int, Option(min=1, max=100, help="How many seeds, from --seed on.")]
First = Annotated[int, Option(min=0, help="The first seed.")]
Folder = Annotated[Path, Option("--output", "-o", help="The folder for the reports.")]
Progress = Callable[[str], None]
_FOLDER = Path("lab-reports")


def _run(experiment: Callable[[Progress], "Report"], folder: Path, json: bool) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    terminal.announce_compiling()
    with terminal.progress() as progress:
        report = experiment(progress)
    paths = report.write(folder)
    if json:
        terminal.say_json(report.fields())
        return
    for caption, rows in report.tables.items():
        terminal.say(caption)
        terminal.say_table(rows)
        terminal.say()
    terminal.say(f"Wrote {paths[0]} and {paths[1]}")


@app.callback()
def _needs_extra() -> None:
    extras.require("lab")


def _read(path: Path, encoding: str | None) -> list["Parsed"]:
    return list(options.open_files([path], encoding=encoding))


def _study(train: Path, dev: Path, targets: Targets, encoding: str | None) -> "Study":
    from cubbylm.lab.rows import Study

    files = options.open_files([train], encoding=encoding)
    return Study.of(files, _read(dev, encoding), targets is Targets.assistant)


@app.command()
def preflight(
    train: Train,
    dev: Dev,
    targets: Which = Targets.all,
    seeds: Seeds = 3,
    seed: First = 0,
    encoding: options.Encoding = None,
    output: Folder = _FOLDER,
    json: options.Json = False,
) -> None:
    """Reach of each table with no training, beside the controls."""
    from cubbylm.lab.preflight import preflight

    chosen = list(range(seed, seed + seeds))
    _run(
        lambda _: preflight(_study(train, dev, targets, encoding), chosen, {"targets": targets}),
        output,
        json,
    )


@app.command()
def census(
    table: Annotated[str, Argument(help="A table's name, a model file, or an exported table.")],
    texts: Annotated[
        list[Path] | None, Argument(metavar="[TRAIN] [DEV]", help="A model needs no TRAIN.")
    ] = None,
    export: Annotated[Path | None, Option(help="Write the table here, as JSON.")] = None,
    targets: Which = Targets.all,
    seed: First = 0,
    encoding: options.Encoding = None,
    output: Folder = _FOLDER,
    json: options.Json = False,
) -> None:
    """Distinct vectors, occupancy, alias ceiling, tie mass and crowding."""
    from cubbylm.board.placements import TABLES, named_table
    from cubbylm.board.roots import Shape
    from cubbylm.board.zeta import prime_zeta_table
    from cubbylm.format.files import is_model_file
    from cubbylm.lab.census import Placed, census
    from cubbylm.lab.rows import Rows

    def experiment(_: Progress) -> "Report":
        if table not in TABLES and is_model_file(Path(table)):
            model = options.open_model(Path(table))
            ids = model.vocabulary.encode_all(_read(texts[-1], encoding)) if texts else None
            dev = None if ids is None else Rows.of(ids, targets is Targets.assistant)
            placed = Placed.of_model(model)
        else:
            study = _study(texts[0], texts[-1], targets, encoding) if texts else None
            dev = study.dev if study else None
            if table not in TABLES:
                placed = Placed.read(Path(table))
            elif study:
                placed = Placed.of(named_table(table, study.bigrams, Shape(), seed))
            elif table == "prime-zeta":
                placed = Placed.of(prime_zeta_table(4096, Shape()))
            else:
                raise CubbyError(f"the {table} table needs text: name a TRAIN file")
        if export:
            placed.write(export)
        return census(Path(table).name, placed, dev)

    if export:
        options.check_output(export, "table")
    _run(experiment, output, json)


@app.command()
def dose(
    train: Train,
    dev: Dev,
    arm: Annotated[list[Arm] | None, Option(help="Repeat for several; all by default.")] = None,
    objective: Annotated[Objective, Option()] = Objective.margin,
    cells: Annotated[int, Option(min=1, max=256, help="K: 8 or 16 in the reference.")] = 8,
    batches: Annotated[int, Option(min=1)] = 16_404,
    checkpoint: Annotated[
        int, Option(min=0, help="The batch of the first stop; 0 for none.")
    ] = 4096,
    targets: Which = Targets.all,
    seeds: Seeds = 3,
    seed: First = 0,
    encoding: options.Encoding = None,
    output: Folder = _FOLDER,
    json: options.Json = False,
) -> None:
    """Let Relation and its control learn on the predecessor table. Run it again to resume."""
    from cubbylm.lab.dose import dose
    from cubbylm.lab.learning import Plan

    plans = [
        Plan(each.value, True, objective.value, cells, batches, checkpoint, number)
        for each in dict.fromkeys(arm or Arm)
        for number in range(seed, seed + seeds)
    ]
    _run(
        lambda progress: dose(_study(train, dev, targets, encoding), plans, output, progress),
        output,
        json,
    )


@app.command()
def placement(
    train: Train,
    dev: Dev,
    seed: First = 0,
    encoding: options.Encoding = None,
    output: Folder = _FOLDER,
    json: options.Json = False,
) -> None:
    """Other boards and placements, under the product's reader."""
    from cubbylm.lab.placement import placement

    _run(
        lambda progress: placement(_read(train, encoding), _read(dev, encoding), seed, progress),
        output,
        json,
    )


@app.command()
def pointer(
    train: MaybeTrain = None,
    dev: MaybeDev = None,
    panel: Annotated[Path | None, Option(help="Recall rows; generated by default.")] = None,
    keys_only: Annotated[
        bool, Option("--keys-only", help="Leave out the language models' own replies.")
    ] = False,
    seeds: Seeds = 3,
    seed: First = 0,
    encoding: options.Encoding = None,
    output: Folder = _FOLDER,
    json: options.Json = False,
) -> None:
    """Recall with the slot key, without it and with control keys; and the forced-copy oracle."""
    from cubbylm.lab.pointer import own_text, pointer
    from cubbylm.recall.rows import read_rows

    if train and not dev:
        raise CubbyError("name both TRAIN and DEV, or neither")
    texts = (_read(train, encoding), _read(dev, encoding)) if train and dev else own_text()
    rows = list(read_rows(panel, encoding)) if panel else None
    chosen = list(range(seed, seed + seeds))
    _run(lambda progress: pointer(*texts, rows, chosen, progress, keys_only), output, json)
