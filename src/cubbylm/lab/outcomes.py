"""What a vector reader makes of each row: whether it reaches the target, its rank, its loss."""

from typing import NamedTuple

import numpy as np

from cubbylm.compiled.arrays import Array
from cubbylm.compiled.kernels import offline
from cubbylm.compiled.parts import inlined
from cubbylm.lab.flock import ALL_BLOCKS, ANY_TOKEN, BLOCKS, Flock, read_rows
from cubbylm.lab.geometry import SIDE, Geometry
from cubbylm.lab.rows import Rows

CELLS = SIDE * SIDE
_TOKEN_MARGIN, _CELL_MARGIN = 32, 8
_TOKEN_WEIGHT, _CELL_WEIGHT = 8, 32
_FAR = 1 << 20


class Outcomes(NamedTuple):
    """By row."""

    centre: Array  # the cell of the reader's output
    cell_rank: Array  # of the target's cell among the occupied, from 1
    token_rank: Array  # of the target among the admitted, from 1; 0 if it is not, or if unranked
    margin_loss: Array
    rank_loss: Array


class Tenants(NamedTuple):
    """The tokens by cell. Learning keeps no quota, so a cell may hold any number."""

    tokens: Array
    starts: Array


@inlined
def cell_of(roots: Array) -> int:
    return SIDE * np.int64(roots[0]) + roots[BLOCKS - 1]


@offline
def tenants(roots: Array) -> Tenants:
    starts, tokens = np.zeros(CELLS + 2, np.int64), np.empty(len(roots), np.int64)
    for token in range(len(roots)):
        starts[cell_of(roots[token]) + 2] += 1
    starts = starts.cumsum()
    for token in range(len(roots)):
        cell = cell_of(roots[token])
        tokens[starts[cell + 1]] = token
        starts[cell + 1] += 1
    return Tenants(tokens, starts)


@inlined
def _cell_distance(geometry: Geometry, one: int, other: int) -> int:
    return geometry.apart[one // SIDE, other // SIDE] + geometry.apart[one % SIDE, other % SIDE]


@inlined
def _distance(geometry: Geometry, output: Array, roots: Array, token: int) -> int:
    distance = 0
    for block in range(BLOCKS):
        distance += geometry.apart[output[block], roots[token, block]]
    return distance


@offline
def outcomes(
    geometry: Geometry, roots: Array, rows: Rows, outputs: Array, k: int, ranks: bool
) -> Outcomes:
    """Open the `k` nearest occupied cells. Without `ranks`, only the first two fields are found."""
    found = np.zeros((5, len(rows.targets)), np.int64)
    tokens, starts = tenants(roots)
    for row, position in enumerate(rows.targets):
        output = outputs[row]
        target, centre = rows.ids[position], cell_of(output)
        home = cell_of(roots[target])
        own = _distance(geometry, output, roots, target) if ranks else 0
        passed = home_rank = ahead = 0
        rival_token = rival_cell = _FAR
        for cell in geometry.cells_around[centre]:
            if starts[cell] == starts[cell + 1]:
                continue
            passed += 1
            home_rank = passed if cell == home else home_rank
            if passed <= k and ranks:
                if cell != home:
                    rival_cell = min(rival_cell, _cell_distance(geometry, centre, cell))
                for token in tokens[starts[cell] : starts[cell + 1]]:
                    distance = _distance(geometry, output, roots, token)
                    ahead += (distance < own) | ((distance == own) & (token < target))
                    rival_token = min(rival_token, distance + _FAR * (token == target))
            elif home_rank:
                break
        found[0, row], found[1, row] = centre, home_rank
        if ranks:
            by_token = _TOKEN_WEIGHT * max(0, _TOKEN_MARGIN + own - rival_token)
            by_cell = max(0, _CELL_MARGIN + _cell_distance(geometry, centre, home) - rival_cell)
            found[2, row] = (ahead + 1) * (home_rank <= k)
            found[3, row] = by_token + _CELL_WEIGHT * by_cell
            found[4, row] = by_token + _CELL_WEIGHT * max(0, home_rank - k)
    return Outcomes(found[0], found[1], found[2], found[3], found[4])


def read_all(geometry: Geometry, flock: Flock, rows: Rows) -> Array:
    outputs = np.zeros((len(rows.targets), BLOCKS), np.uint8)
    read_rows(geometry, flock, rows, outputs, ALL_BLOCKS, ANY_TOKEN)
    return outputs


def measure(geometry: Geometry, flock: Flock, rows: Rows, k: int) -> Outcomes:
    return outcomes(geometry, flock.roots, rows, read_all(geometry, flock, rows), k, True)
