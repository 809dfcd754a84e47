"""Training, from a user's source to a model."""

from typing import Any

from cubbylm.corpus.files import Source, documents_in
from cubbylm.corpus.rows import Columns
from cubbylm.model import Model
from cubbylm.training.held_out import SMALLEST_CORPUS
from cubbylm.training.settings import Settings
from cubbylm.training.trainer import Progress, Trainer


def train(
    source: Source,
    seed: int = 0,
    *,
    lines: bool = False,
    column: str | None = None,
    role_column: str | None = None,
    group_column: str | None = None,
    encoding: str | None = None,
    progress: Progress = lambda _: None,
    **settings: Any,
) -> Model:
    """Train on a path, a list of `Path` objects, or an iterable of documents.

    `settings` are the fields of `Settings`. `progress` is told the name of each stage.
    Each file that is skipped in a folder is named in a warning.
    """
    documents = documents_in(source, lines, Columns(column, role_column, group_column), encoding)
    trainer = Trainer(documents, Settings(seed, **settings), progress)
    if len(trainer.ids) >= SMALLEST_CORPUS:
        trainer.learn()
    return Model(trainer.finish())
