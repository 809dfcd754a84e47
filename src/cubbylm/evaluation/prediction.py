"""Next-token quality, beside the two controls that need no model."""

from collections.abc import Sequence

import numpy as np

from cubbylm.board.admission import cells_of
from cubbylm.corpus.documents import Parsed
from cubbylm.errors import CubbyError
from cubbylm.evaluation.ghosts import ghost_figures
from cubbylm.evaluation.keystrokes import keystroke_savings
from cubbylm.model import Model


def next_token(
    model: Model, documents: Sequence[Parsed], cells: int | None = None
) -> dict[str, float]:
    """Every id after a document's first is a target. Rates are from 0 to 1."""
    size = sum(each.size for each in documents)
    if not size:
        raise CubbyError("there is no text to evaluate on")
    ids = model.vocabulary.encode_all(documents)
    before, targets = ids[:-1], ids[1:]
    hits = model.predict(before, 3, cells) == targets[:, None]
    reached = model.opened(before, cells) == cells_of(model.engine.board)[targets, None]
    successors, commonest = model.engine.controls.successors, model.engine.controls.commonest
    return {
        "tokens": len(targets),
        "bits_per_byte": float(model.bits(ids).sum() / size),
        "top1": float(hits[:, 0].mean()),
        "top3": float(hits.any(axis=1).mean()),
        "reach": float(reached.any(axis=1).mean()),
        "successor_table_top1": float((successors[before] == targets).mean()),
        "fixed_list_reach": float(np.isin(targets, commonest).mean()),
    }


def evaluate(
    model: Model, documents: Sequence[Parsed], cells: int | None = None
) -> dict[str, float]:
    figures = next_token(model, documents, cells)
    figures["keystroke_savings"] = keystroke_savings(model, documents)
    return figures | ghost_figures(model, documents)
