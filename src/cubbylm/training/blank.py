"""The engine of a drafter that starts from nothing: a pointer, and no rows."""

import functools

import numpy as np

from cubbylm.board.admission import board_of
from cubbylm.board.roots import Shape
from cubbylm.board.table import Table
from cubbylm.corpus.documents import ROLES
from cubbylm.format.kinds import NLET, RECENCY
from cubbylm.format.rows import LINE_PADDING, WIDE, Rows
from cubbylm.format.schema import LONG_REACH, Engine, Ranking
from cubbylm.format.shipped import shipped_history
from cubbylm.pointer.registry import registry_of
from cubbylm.tokens.borrowed import FIRST_BORROWED, MOST_LLM_IDS, MOST_TOKENS, Borrowed, own_ids_for
from cubbylm.tokens.spelling import MARKS, Spelling
from cubbylm.tokens.traits import CLASSES, LOWER_CASE, MARK, Traits
from cubbylm.training.contexts import CONTEXTS
from cubbylm.training.fitting import default_mixture


@functools.cache
def blank_engine() -> Engine:
    """All that it knows of a token is that lower ids tend to be commoner."""
    tokens, on_board = np.arange(MOST_TOKENS), FIRST_BORROWED + 1
    own_ids, llm_ids = own_ids_for(np.arange(MOST_LLM_IDS), on_board)
    classes = tokens >= MARKS
    traits = Traits(
        shapes=np.where(classes, LOWER_CASE, MARK),
        layouts=np.zeros(MOST_TOKENS),
        rarity=np.searchsorted(1 << np.arange(16), tokens),
        classes=classes,
        subclasses=classes,
        groups=classes,
        affinity=np.full(2 * CLASSES, 16),
    )
    return Engine(
        cells=1,
        reach=LONG_REACH,
        mixture=default_mixture("mixture", CONTEXTS, NLET | RECENCY, 2),
        rows=Rows(starts=[0], lines=np.zeros(LINE_PADDING), link_size=WIDE),
        ranking=Ranking(factors=[0]),
        history=shipped_history(),
        board=board_of(Table.of_cells(Shape(4, 4), np.zeros(on_board, np.int64)), MOST_TOKENS),
        registry=registry_of(tokens, -tokens),
        traits=traits,
        spelling=Spelling(speakers=1 + np.arange(len(ROLES))),
        borrowed=Borrowed(own_ids=own_ids, llm_ids=llm_ids),
    )
