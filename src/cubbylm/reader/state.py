"""The two things that every serving kernel takes: the fixed model, and one document's state."""

from typing import NamedTuple

import numpy as np

from cubbylm.board.admission import SCRATCH, SHELF, Board
from cubbylm.board.roots import AXES
from cubbylm.compiled.jit import Array, Record, record_of
from cubbylm.pointer.registry import Registry
from cubbylm.pointer.routes import COPIES, COPY
from cubbylm.pointer.window import TOPICS, TRAIL, Window
from cubbylm.reader.contexts import CONTEXT_COUNT, PAST
from cubbylm.reader.rows import Rows
from cubbylm.reader.weights import CUES, KINDS, Weights
from cubbylm.text.traits import Traits

SCOUTED = 4
STEP = np.dtype([
    ("past", PAST),
    ("scout", PAST),  # runs ahead, when the tokens to come are known
    ("scouted", np.int64, (SCOUTED, CONTEXT_COUNT)),
    ("entries", np.int64, CONTEXT_COUNT),
    ("copies", COPY, COPIES),  # each route's ranking, RANKS apart
    ("copy_counts", np.int64, 2),
    ("topic_votes", np.int32, TOPICS),
    ("topic_total", np.int64),
    ("buckets", np.int32, KINDS),
    ("cues", np.int32, CUES),
    ("weights", np.int32, KINDS),
    ("worth", np.int64, KINDS),  # what one vote of each row counts in the mixture
    ("total", np.int64),  # of all votes for all tokens; below 2**37
    ("centre", np.int32, 2 * AXES),
    ("scratch", np.int32, SCRATCH),
    ("cell_count", np.int64),
    ("shelf_count", np.int64),
], align=True)  # fmt: skip


class Reader(NamedTuple):
    """A trained model, as read-only arrays."""

    board: Board
    rows: Rows
    weights: Weights
    traits: Traits
    registry: Registry
    routes: int


class Cursor(NamedTuple):
    """Where one document stands, and room for a step's work."""

    step: Record
    window: Window
    cells: Array  # the opened cells, nearest first
    shelves: Array  # the shelves that hold an admitted token
    admitted: Array  # by shelf: a bit for each admitted seat
    offers: Array  # beside `shelves`: the best token of each that is not yet ranked
    votes: Array  # by seat; meaningful on those shelves alone

    @classmethod
    def empty(cls, reader: Reader) -> "Cursor":
        """Push the boundary mark before anything else."""
        seats = len(reader.board.tokens)
        return cls(
            step=record_of(STEP),
            window=Window.empty(len(reader.registry.logs), seats),
            cells=np.zeros(reader.board.filled.size, np.uint16),
            shelves=np.zeros(seats // SHELF + 1, np.uint16),
            admitted=np.zeros(seats // SHELF, np.int32),
            offers=np.empty(seats // SHELF, np.int64),
            votes=np.empty(seats, np.int64),
        )

    def is_admitted(self, board: Board) -> Array:
        """By token, for the last step."""
        return self.admitted[board.seats // SHELF] >> board.seats % SHELF & 1 == 1

    def copy(self) -> "Cursor":
        """The same place in the document, without the last step's votes."""
        trail, latest, recent = self.window
        window = Window(record_of(TRAIL, trail), latest.copy(), recent.copy())
        kept = self.cells.copy(), self.shelves.copy(), self.admitted.copy()
        blank = np.empty_like(self.offers), np.empty_like(self.votes)
        return Cursor(record_of(STEP, self.step), window, *kept, *blank)
