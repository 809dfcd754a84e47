"""One learner's dose: a coordinate a batch, under a guard or none. It can be saved and resumed."""

import dataclasses
import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from cubbylm.atomic import replace_file
from cubbylm.compiled.arrays import Array
from cubbylm.errors import CubbyError
from cubbylm.lab.flock import (
    ALL_BLOCKS,
    ANY_TOKEN,
    BLOCKS,
    LEVELS,
    LINKS,
    OUTER_BLOCKS,
    Flock,
    read_rows,
)
from cubbylm.lab.geometry import GENERATORS, SIDE, Geometry
from cubbylm.lab.outcomes import outcomes, read_all
from cubbylm.lab.preflight import COPY_GATE
from cubbylm.lab.rows import Rows
from cubbylm.tokens.spelling import BOUNDARY
from cubbylm.training.guard import ANCHOR_ROWS, Guard

BATCH = INTERVAL = 64
DOSE, CHECKPOINT = 16_404, 4_096
_KNOB_EVERY = 8
_SAVED_EVERY = 8 * INTERVAL
_PASSAGE = 2_000  # rows; a longer document is shuffled in parts


class Plan(NamedTuple):
    arm: str = "unguarded"  # or "interval" or "screened"
    relation: bool = True  # or its control, with the dials frozen at 0
    objective: str = "margin"  # or "rank"
    k: int = 8
    batches: int = DOSE
    checkpoint: int = CHECKPOINT  # 0 for no stop
    seed: int = 0


class Coordinate(NamedTuple):
    table: str  # a field of Flock
    place: tuple[int, int]

    def affects(self) -> tuple[int, int]:
        """The blocks of the output that it can change, and the token that a window must hold."""
        first, second = self.place
        if self.table == "roots":  # an outer block is the others' frame
            return 1 << second if 0 < second < BLOCKS - 1 else ALL_BLOCKS, first
        return 1 << first if self.table == "gates" else ALL_BLOCKS, ANY_TOKEN


class Anchored(NamedTuple):
    """By anchor row."""

    outputs: Array
    reached: Array


def divide(train: Rows, seed: int) -> tuple[Rows, Rows]:
    """The rows to learn, and the anchor: copy-successor rows of other passages."""
    dice = np.random.default_rng(seed)
    documents = np.cumsum(train.ids == BOUNDARY)[train.targets - 1]
    opens = np.diff(documents, prepend=0) > 0
    passages = np.cumsum(opens | (np.arange(len(opens)) % _PASSAGE == 0))
    order = np.argsort(dice.permutation(passages[-1] + 1)[passages], kind="stable")
    learned, held = np.split(order, [len(order) * 9 // 10])
    held = held[train.is_copy[held] & (passages[held] != passages[learned[-1:]].sum())]
    if len(learned) < BATCH or not len(held):
        raise CubbyError("the training text is too small to hold out an anchor")
    return train.only(learned), train.only(np.sort(dice.permutation(held)[:ANCHOR_ROWS]))


def coordinate(plan: Plan, number: int, batch: Rows) -> Coordinate:
    """A function of the seed and the batch alone, so that both learners try the same ones."""
    dice = np.random.default_rng([plan.seed, number])
    if (number + 1) % _KNOB_EVERY:
        token = dice.choice(np.append(batch.last, batch.wanted))
        return Coordinate("roots", (int(token), int(dice.integers(BLOCKS))))
    if dice.integers(2):
        return Coordinate("gates", divmod(int(dice.integers(BLOCKS * LEVELS)), LEVELS))
    return Coordinate("dials", divmod(int(dice.integers(LEVELS * LINKS)), LINKS))


@dataclass
class Progress:
    """Everything that a run has to remember."""

    flock: Flock
    guard: Guard
    batch: int = 0
    stop: str | None = None
    curve: list[tuple[int, int]] = field(default_factory=list)  # batch, anchor rows reached
    moves: list[dict[str, Any]] = field(default_factory=list)

    def write(self, path: Path) -> None:
        fields = vars(self) | {"flock": [each.tolist() for each in self.flock]}
        replace_file(path, [json.dumps(fields, default=dataclasses.asdict).encode()])

    @classmethod
    def read(cls, path: Path) -> "Progress":
        fields = json.loads(path.read_bytes())
        roots, gates, dials = map(np.array, fields.pop("flock"))
        curve = list(map(tuple, fields.pop("curve")))
        flock = Flock(roots.astype(np.uint8), gates, dials)
        return cls(flock, Guard(**fields.pop("guard")), curve=curve, **fields)


class Learner:
    def __init__(self, geometry: Geometry, roots: Array, train: Rows, plan: Plan) -> None:
        self.geometry, self.plan = geometry, plan
        self.rows, self.anchor = divide(train, plan.seed)
        flock = Flock.on(roots)
        start = int(self.anchored(flock).reached.sum())
        self.progress = Progress(flock, Guard(start, -(-plan.batches // INTERVAL)))
        self.progress.curve.append((0, start))

    def run(self, saved: Path) -> Progress:
        if saved.exists():
            self.progress = Progress.read(saved)
        while self.progress.batch < self.plan.batches and not self.progress.stop:
            self.learn_interval()
            if self.progress.batch % _SAVED_EVERY == 0:
                self.progress.write(saved)
        self.progress.write(saved)
        return self.progress

    def anchored(self, flock: Flock, outputs: Array | None = None) -> Anchored:
        outputs = read_all(self.geometry, flock, self.anchor) if outputs is None else outputs
        found = outcomes(self.geometry, flock.roots, self.anchor, outputs, self.plan.k, False)
        return Anchored(outputs, found.cell_rank <= self.plan.k)

    def best_value(self, flock: Flock, batch: Rows, tried: Coordinate) -> int:
        """The present value, unless another is strictly better; then the first of the best."""
        table = getattr(flock, tried.table)
        present = int(table[tried.place])
        others = GENERATORS[:, present].tolist() if tried.table == "roots" else [-1, 0, 1]
        losses, outputs = {}, read_all(self.geometry, flock, batch)
        for value in dict.fromkeys([present, *others]):
            table[tried.place] = value
            if value != present:
                read_rows(self.geometry, flock, batch, outputs, *tried.affects())
            found = outcomes(self.geometry, flock.roots, batch, outputs, self.plan.k, True)
            losses[value] = getattr(found, f"{self.plan.objective}_loss").sum()
        table[tried.place] = present
        return min(losses, key=losses.__getitem__)

    def learn_interval(self) -> None:
        state, plan = self.progress, self.plan
        passing, first_move, began = state.flock.copy(), len(state.moves), state.batch
        anchored = self.anchored(state.flock)
        state.batch = min(began + INTERVAL, plan.batches)
        for number in range(began, state.batch):
            anchored = self._learn_batch(number, anchored)
        reached = anchored.reached
        if plan.arm == "interval" and not state.guard.accepts(int(reached.sum())):
            state.flock, state.stop = passing, state.guard.stop
            for move in state.moves[first_move:]:
                move["kept"] = False
            reached = self.anchored(passing).reached
        reach = int(reached.sum())
        state.curve.append((state.batch, reach))
        floor = max(state.guard.start / 2, COPY_GATE * len(reached))
        if began < plan.checkpoint <= state.batch and reach < floor:
            state.stop = state.stop or "reach too low at the first checkpoint"

    def _learn_batch(self, number: int, before: Anchored) -> Anchored:
        flock = self.progress.flock
        batch = self.rows.only((number * BATCH + np.arange(BATCH)) % len(self.rows.targets))
        tried = coordinate(self.plan, number, batch)
        if tried.table == "dials" and not self.plan.relation:
            return before
        table, cells = getattr(flock, tried.table), _cells(flock)
        old, new = int(table[tried.place]), self.best_value(flock, batch, tried)
        if new == old:
            return before
        table[tried.place] = new
        (blocks, token), outputs = tried.affects(), before.outputs.copy()
        if blocks := blocks & OUTER_BLOCKS:  # the inner ones only rank
            read_rows(self.geometry, flock, self.anchor, outputs, blocks, token)
        moved = self.anchored(flock, outputs) if blocks else before
        reached, after = before.reached, moved.reached
        is_kept = self.plan.arm != "screened" or self.progress.guard.holds(int(after.sum()))

        tokens, lost = np.unique(self.anchor.wanted[reached & ~after], return_counts=True)
        move = {"batch": number, **tried._asdict(), "from": old, "to": new, "kept": is_kept}
        move["place"] = list(tried.place)
        move["reach_change"] = int(after.sum() - reached.sum())
        move["ejected"] = [
            {"token": int(tokens[at]), "cell": int(cells[tokens[at]]), "rows": int(lost[at])}
            for at in np.argsort(-lost, kind="stable")[:3]
        ]
        self.progress.moves.append(move)
        table[tried.place] = new if is_kept else old
        return moved if is_kept else before


def _cells(flock: Flock) -> Array:
    return SIDE * flock.roots[:, 0].astype(np.int64) + flock.roots[:, -1]
