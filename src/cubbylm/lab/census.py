"""A table's census, and tables as JSON."""

import json
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from cubbylm.atomic import replace_file
from cubbylm.board.admission import cells_of
from cubbylm.board.roots import ROOTS, Shape
from cubbylm.board.table import Table
from cubbylm.compiled.arrays import Array
from cubbylm.corpus.jsonfile import json_value
from cubbylm.errors import CubbyError
from cubbylm.lab.report import Report, board_figure
from cubbylm.lab.rows import Rows, digest
from cubbylm.model import Model

_FORMAT = "cubbylm table 1"


class Placed(NamedTuple):
    """A table that learning may have left over quota, or with equal vectors."""

    roots: Array
    sides: tuple[int, int] = (16, 16)

    @classmethod
    def of(cls, table: Table) -> "Placed":
        return cls(table.roots(), (table.shape.rows, table.shape.columns))

    @classmethod
    def of_model(cls, model: Model) -> "Placed":
        board = model.engine.board
        shape = Shape(board.rows, board.columns, int(board.filled.max()))
        return cls.of(Table.of_cells(shape, cells_of(board).astype(np.int64)))

    def digest(self) -> str:
        return digest(ROOTS[self.roots])

    def cells(self) -> Array:
        """-1 for a token whose outer roots name no cell."""
        outer = Shape(*self.sides).outer_roots()
        numbers = np.full((len(ROOTS), len(ROOTS)), -1)
        numbers[outer[:, 0], outer[:, 1]] = np.arange(len(outer))
        return numbers[self.roots[:, 0], self.roots[:, -1]]

    def per_cell(self, tokens: Array | slice = slice(None)) -> Array:
        counts = np.bincount(self.cells()[tokens], minlength=self.sides[0] * self.sides[1])
        return counts.reshape(self.sides)

    def write(self, path: Path) -> None:
        fields = {"format": _FORMAT, "board": self.sides, "sha256": self.digest()}
        replace_file(path, [json.dumps(fields | {"roots": self.roots.tolist()}).encode()])

    @classmethod
    def read(cls, path: Path) -> "Placed":
        fields = json_value(path.read_text("utf-8-sig", errors="replace"), str(path))
        try:
            placed = cls(np.array(fields["roots"]), Shape.holding(1, *fields["board"])[:2])
            is_whole = fields["format"] == _FORMAT and placed.roots.shape[1:] == (4,)
            is_whole = is_whole and min(placed.roots.min(), placed.cells().min()) >= 0
            is_unchanged = placed.digest() == fields["sha256"]
        except (ValueError, LookupError, TypeError):
            is_whole = False
        if not is_whole:
            raise CubbyError(f"{path} is not a table of four roots a token")
        if not is_unchanged:
            raise CubbyError(f"{path} does not match its own SHA-256; it was altered")
        return placed


def count(placed: Placed, targets: Array | None) -> dict[str, Any]:
    """`targets` are the rows' tokens, if there is text."""
    _, lowest, group, sizes = np.unique(
        placed.roots, axis=0, return_index=True, return_inverse=True, return_counts=True
    )
    can_win = lowest[group] == np.arange(len(group))
    is_crowded = placed.per_cell(lowest).reshape(-1) > 1
    in_crowd = is_crowded[placed.cells()]
    figures = {
        "tokens": len(group),
        "distinct_vectors": len(sizes),
        "occupied_cells": np.count_nonzero(placed.per_cell()),
        "fullest_cell": placed.per_cell().max(),
        "tied_tokens": (sizes[group] > 1).sum(),
        "crowded_cells": is_crowded.sum(),
        "crowded_tokens": in_crowd.sum(),
    }
    if targets is not None:
        figures["rows"] = len(targets)
        figures["alias_ceiling_rows"] = can_win[targets].sum()
        figures["tie_lost_rows"] = (~can_win[targets]).sum()
        figures["crowded_rows"] = in_crowd[targets].sum()
    return {name: int(value) for name, value in figures.items()}


def census(name: str, placed: Placed, dev: Rows | None) -> Report:
    if dev and dev.ids.max() >= len(placed.roots):
        raise CubbyError(f"{name} has fewer tokens than this text's vocabulary")
    figures = count(placed, dev.wanted if dev else None)
    hashes = {"table": placed.digest()} | ({"dev": digest(dev.ids)} if dev else {})
    report = Report("census", {"table": name, "board": placed.sides}, hashes, figures)
    report.tables["Census"] = [("", "count")]
    report.tables["Census"] += [(key.replace("_", " "), f"{n:,}") for key, n in figures.items()]
    report.figures.append(board_figure("Occupancy", placed.per_cell(), "Tokens"))
    return report
