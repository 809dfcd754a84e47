"""What an experiment found: as tables to print, as JSON, and as one self-contained page."""

import html
import io
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from cubbylm import __version__
from cubbylm.atomic import replace_file
from cubbylm.compiled.arrays import Array

Table = list[Any]
"""The first row is the header."""

_STYLE = """body{font:15px/1.5 system-ui,sans-serif;max-width:64rem;margin:2rem auto;padding:0 1rem}
table{border-collapse:collapse;font-variant-numeric:tabular-nums;display:block;overflow-x:auto}
td,th{padding:.2rem .7rem;text-align:left;border-bottom:1px solid #ddd;white-space:pre}
svg{max-width:100%;height:auto}pre{white-space:pre-wrap;overflow-wrap:anywhere}"""


@dataclass
class Report:
    experiment: str
    settings: dict[str, Any]
    hashes: dict[str, str]
    results: dict[str, Any] = field(default_factory=dict)
    tables: dict[str, Table] = field(default_factory=dict)
    figures: list[Figure] = field(default_factory=list)

    def fields(self) -> dict[str, Any]:
        head = {"experiment": self.experiment, "version": __version__}
        return head | {"settings": self.settings, "hashes": self.hashes} | self.results

    def write(self, folder: Path) -> list[Path]:
        files = {"json": json.dumps(self.fields(), indent=1), "html": self._page()}
        paths = [folder / f"{self.experiment}.{suffix}" for suffix in files]
        for path, text in zip(paths, files.values(), strict=True):
            replace_file(path, [text.encode()])
        return paths

    def _page(self) -> str:
        title = f"CubbyLM lab: {self.experiment}"
        parts = [
            f'<!doctype html><html lang="en"><meta charset="utf-8"><title>{title}</title>',
            f"<style>{_STYLE}</style><h1>{title}</h1>",
            *map(_svg, self.figures),
        ]
        for caption, (header, *rows) in self.tables.items():
            body = _row("th", header) + "".join(_row("td", row) for row in rows)
            parts.append(f"<h2>{html.escape(caption)}</h2><table>{body}</table>")
        method = json.dumps({"settings": self.settings, "hashes": self.hashes}, indent=1)
        return "\n".join([*parts, f"<h2>Settings</h2><pre>{html.escape(method)}</pre></html>"])


def _row(tag: str, cells: Sequence[object]) -> str:
    return "<tr>" + "".join(f"<{tag}>{html.escape(str(c))}</{tag}>" for c in cells) + "</tr>"


def _svg(figure: Figure) -> str:
    text = io.StringIO()
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "cubbylm"}):
        figure.savefig(
            text, format="svg", metadata=dict.fromkeys(["Date", "Creator", "Type", "Format"])
        )
    return text.getvalue()[text.getvalue().index("<svg") :]


def percent(share: float) -> str:
    return f"{100 * share:.1f}"


def board_figure(title: str, counts: Array, label: str, opened: Sequence[int] = ()) -> Figure:
    """`counts` has the board's shape."""
    figure = Figure(figsize=(5, 4.2), layout="constrained")
    axes = figure.subplots()
    mesh = axes.pcolormesh(np.ma.masked_equal(counts, 0), cmap="Blues", norm="log", edgecolors="w")
    figure.colorbar(mesh, label=label).solids.set_rasterized(False)  # type: ignore[union-attr]
    for cell in opened:
        row, column = divmod(cell, counts.shape[1])
        axes.add_patch(Rectangle((column, row), 1, 1, fill=False, color="darkorange", linewidth=2))
    axes.set(title=title, xlabel="Block-3 root", ylabel="Block-0 root", aspect="equal")
    axes.invert_yaxis()
    return figure


def curve_figure(
    across: str, up: str, curves: Mapping[str, Mapping[int, float]], scale: str = "linear"
) -> Figure:
    """Each curve maps a number to a share."""
    figure = Figure(figsize=(6.4, 4.2), layout="constrained")
    axes = figure.subplots()
    for label, points in curves.items():
        marker = "o" if len(points) < 20 else ""
        axes.plot(
            list(points), [100 * each for each in points.values()], marker=marker, label=label
        )
    axes.set(xlabel=across, ylabel=f"{up}, %", xscale=scale)
    axes.grid(alpha=0.3)
    axes.legend(fontsize="small")
    return figure
