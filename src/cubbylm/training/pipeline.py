"""Training, from a user's source to a model."""

from collections.abc import Sequence
from contextlib import nullcontext

from cubbylm.corpus.files import Source, documents_in
from cubbylm.corpus.rows import Columns
from cubbylm.model import Model
from cubbylm.training.learning import learn
from cubbylm.training.preparing import Progress, prepare
from cubbylm.training.settings import DRAFTING_BOARD, DRAFTING_VOCABULARY, Settings
from cubbylm.training.workers import cluster_at


def train(
    source: Source,
    seed: int = 0,
    *,
    lines: bool = False,
    column: str | None = None,
    role_column: str | None = None,
    group_column: str | None = None,
    encoding: str | None = None,
    max_size: int | str | None = Settings.max_size,
    memory: int | str = Settings.memory,
    keep_private: bool = Settings.keep_private,
    tokenizer: object = None,
    vocabulary: int | None = None,
    board: tuple[int, int] | None = None,
    quota: int | None = Settings.quota,
    cells: int = Settings.cells,
    placement: str = Settings.placement,
    routes: Sequence[str] = Settings.routes,
    dask: str | None = None,
    progress: Progress = lambda _: None,
) -> Model:
    """Train on a path, a list of `Path` objects, or an iterable of documents.

    With an LLM's `tokenizer`, a hub's name or a tokenizer.json, the model is for a `Drafter`.
    With `dask`, a scheduler's address, that cluster does the counting, and the model is the same.
    `progress` is told the name of each stage. Each file that is skipped in a folder is named in a
    warning.
    """
    documents = documents_in(source, lines, Columns(column, role_column, group_column), encoding)
    if vocabulary is None:
        vocabulary = Settings.vocabulary if tokenizer is None else DRAFTING_VOCABULARY
    if board is None:
        board = Settings.board if tokenizer is None else DRAFTING_BOARD
    chosen = Settings(
        seed,
        vocabulary,
        board,
        quota,
        cells,
        placement,
        routes,
        max_size,
        memory,
        keep_private,
        tokenizer,
    )
    with nullcontext() if dask is None else cluster_at(dask) as cluster:
        return Model(*learn(prepare(documents, chosen, progress), chosen, progress, cluster))
