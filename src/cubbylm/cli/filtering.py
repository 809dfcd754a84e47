"""`filter`."""

import dataclasses
import math
import re
import shutil
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from cubbylm.cli import options, terminal
from cubbylm.errors import CubbyError, whole_number

if TYPE_CHECKING:
    from cubbylm.filtering.summary import Summary

_MOST_REPEATED = "40%"  # a text that is pasted twice has 50%
_BAR = 40  # characters
_SIDES = {
    "kept": "The worst kept",
    "dropped": "The best dropped",
    "repeating": "The best that repeat themselves",
}


def filter_records(
    model: options.ModelPath,
    paths: Annotated[list[Path], Argument(metavar="FILE...", help="Files or folders.")],
    output: Annotated[
        Path,
        Option("--output", "-o", help="In the input's format; .gz, .zst, .xz or .bz2 packs it."),
    ],
    keep: Annotated[
        str | None, Option(metavar="SHARE", help="Keep the best of the records, such as 30%.")
    ] = None,
    below: Annotated[
        float | None, Option(metavar="BITS", help="Keep those under this many bits per byte.")
    ] = None,
    scores: Annotated[
        bool, Option("--scores", help="Add the scores as fields. Alone, it cuts nothing.")
    ] = False,
    against: Annotated[
        list[Path] | None,
        Option(
            metavar="MODEL",
            help="Subtract the bits of this model, of general text. Of several, the most count.",
        ),
    ] = None,
    max_repeated: Annotated[
        str | None,
        Option(
            metavar="SHARE",
            help=f"Drop a record if more of it copies itself: {_MOST_REPEATED} with a cut.",
        ),
    ] = None,
    column: options.Column = None,
    lines: Annotated[bool, Option("--lines", help="Plain lines, even if like a sheet.")] = False,
    encoding: options.Encoding = None,
    jobs: Annotated[int | None, Option(metavar="N", help="Cores to use; else all.")] = None,
    dask: Annotated[
        str | None, Option(metavar="ADDRESS", help="Score on the cluster of this Dask scheduler.")
    ] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace an existing output.")] = False,
    json: options.Json = False,
) -> None:
    """Keep the records that fit a model, whole and in order. Run it again to resume."""
    cuts = (keep is not None) + (below is not None)
    if cuts > 1 or not (cuts or scores):
        raise CubbyError("give one of --keep 30% and --below BITS, or --scores alone")
    if below is not None and not (math.isfinite(below) and abs(below) < 1000):
        raise CubbyError(f"--below is in bits per byte, such as 2.5, not {below}")
    if output.is_file() and output.stat().st_size and not overwrite:  # as in `-o *.jsonl`
        raise CubbyError(f"{output} is there already; name another output, or add --overwrite")

    from cubbylm.filtering.inputs import Shape
    from cubbylm.filtering.pipeline import Listener, Task, run

    task = Task(
        model,
        paths,
        output,
        Shape(column, encoding, lines),
        None if keep is None else _share("--keep", keep),
        below,
        tuple(against or ()),
        float(_share("--max-repeated", max_repeated or (_MOST_REPEATED if cuts else "100%"))),
        scores,
    )
    jobs = None if jobs is None else whole_number("--jobs", jobs, 1, 1024)
    terminal.announce_compiling()
    with terminal.progress() as progress:
        summary = run(task, Listener(progress, terminal.note), jobs, dask)
    if json:
        terminal.say_json(dataclasses.asdict(summary))
    else:
        _show(summary, output)


def _share(option: str, text: str) -> Fraction:
    """The sign is needed, as "1" could mean one in a hundred or all."""
    number = re.fullmatch(r"(\d{0,3}\.?\d{1,20}) ?%", text.strip())
    if not number or Fraction(number[1]) > 100:
        raise CubbyError(f"{option} is a share from 0% to 100%, such as 30%, not {text!r}")
    return Fraction(number[1]) / 100


def _show(summary: "Summary", output: Path) -> None:
    records = terminal.counted(summary.records, "record")
    cut = "" if summary.cut is None else f", cut at {summary.cut:.4f} bits per byte"
    terminal.say(f"Wrote {output}: {summary.kept:,} of {records}{cut}")
    reasons = {"repeating": summary.repeating, "without text": summary.empty, "bad": summary.bad}
    if left_out := [f"{count:,} {reason}" for reason, count in reasons.items() if count]:
        terminal.say(f"Left out whatever their score: {', '.join(left_out)}")
    if summary.skipped:
        terminal.say(f"Not read: {terminal.counted(len(summary.skipped), 'file')}, named above")
    if bins := summary.distribution:
        scale = _BAR / max(each.kept + each.dropped for each in bins)
        rows = [
            (f"{each.least:.3f}", f"{each.kept:,}", f"{each.dropped:,}",
             "#" * math.ceil(each.kept * scale) + "." * math.ceil(each.dropped * scale))
            for each in bins
        ]  # fmt: skip
        terminal.say()
        terminal.say_table([("from", "kept", "dropped", ""), *rows])
    width = max(shutil.get_terminal_size().columns - 12, 20)
    for side, samples in summary.samples.items():
        if samples:
            terminal.say(f"\n{_SIDES[side]}:")
        for each in samples:
            terminal.say(f"{each.score:8.4f}  {' '.join(each.text.split())[:width]}")
