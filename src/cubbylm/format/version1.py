"""Convert a model file of version 1. NumPy checks each index, so a damaged one raises an error."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from cubbylm.compiled.arrays import Array
from cubbylm.format import contexts as past
from cubbylm.format import kinds
from cubbylm.format.checking import is_sound
from cubbylm.format.kinds import CUE_STARTS, ROUTES
from cubbylm.format.packing import FINE_TOTAL, LooseRows, pack
from cubbylm.format.rows import (
    FINGERPRINT_BITS,
    LINE_PADDING,
    MOST_SEATS,
    ROW_TOTAL,
    SHELF,
    WIDE,
    Rows,
)
from cubbylm.format.schema import (
    AXES,
    REACH,
    Board,
    Controls,
    Engine,
    Mixture,
    Ranking,
    Registry,
    Weights,
)
from cubbylm.format.shipped import shipped_history
from cubbylm.tokens.lexicon import Lexicon
from cubbylm.tokens.slips import Slips, slips_of
from cubbylm.tokens.spelling import MARKS, spelling_of, tokens_of
from cubbylm.tokens.traits import CLASSES, SHAPES, Traits, layouts_of

Tensors = Mapping[str, Array]

_ONE = [(1 << 40, past.TOKEN_1, past.NOTHING)]
_TWO = [*_ONE, (0, past.TOKEN_2, past.NOTHING)]
_THREE = [*_TWO, (0, past.TOKEN_3, past.NOTHING)]
_CONTEXTS = (
    [(-1018231460777725123, past.NOTHING, past.NOTHING)],  # hashes to 1
    _ONE,
    _TWO,
    _THREE,
    [*_THREE, (0, past.TOKEN_4, past.NOTHING), (0, past.TOKEN_5, past.SPEAKER)],
    [(5 << 40, past.WORD_1, 0), (0, past.WORD_2, past.NOTHING), (0, past.WORD_3, past.SPEAKER)],
    [*_ONE, (6 << 40, past.SENTENCE, past.SPEAKER)],
    [*_TWO, (7 << 40, past.LAST_OPENING, past.SPEAKER)],
    [*_TWO, (8 << 40, past.RARE_1, past.SPEAKER)],
    [*_ONE, (9 << 40, past.RARE_2, past.NOTHING)],
    [(10 << 40, past.WORD_1, past.NOTHING), (0, past.WORD_3, past.NOTHING)],
    [(11 << 40, past.CLASSES_2, past.NOTHING)],
    [(12 << 40, past.CLASSES_4, past.SPEAKER)],
)
_ENTRIES_IN_LINE, _CENTRE_WORDS, _ROOT_UNIT = 8, 4, 1024


def converted(tensors: Tensors, notes: Mapping[str, Any]) -> Engine:
    def fields(prefix: str, *names: str) -> dict[str, Array]:
        return {name: tensors[f"{prefix}.{name}"] for name in names}

    traits = fields("traits", "shapes", "rarity", "classes", "affinity")
    routes = sum(ROUTES[name] for name in set(notes["routes"]))
    tokens = tokens_of(tensors["spelling.letters"], tensors["spelling.starts"])
    if len(tokens) > MOST_SEATS or not all(tokens[MARKS:]):
        raise ValueError("these are no tokens")
    engine = Engine(
        cells=notes["cells"],
        reach=REACH,
        mixture=_mixture(tensors["weights.buckets"], tensors["weights.factors"], routes),
        scoring=_mixture(tensors["weights.buckets"], tensors["weights.factors"], 0),
        rows=Rows(starts=[0], lines=np.zeros(LINE_PADDING), link_size=WIDE),
        ranking=Ranking(factors=[0]),
        board=_board(**fields("board", "seats", "tokens", "filled", "roots")),
        registry=Registry(**fields("registry", "atoms", "logs")),
        traits=Traits(
            **traits,
            layouts=layouts_of(tokens),
            subclasses=traits["classes"],
            groups=np.arange(len(tokens)),
        ),
        spelling=spelling_of(tokens, notes["roles"]),
        lexicon=Lexicon(**fields("lexicon", "tokens", "ends_word", "children")),
        history=shipped_history(),
        slips=Slips(prefixes=[0], alphabet=[0], confusions=[0]),
        controls=Controls(**fields("controls", "successors", "commonest")),
    )
    if not is_sound(engine):  # kernels make the rest from these tables
        raise ValueError("the tables disagree")
    loose = _loose_rows(tensors["rows.entries"], tensors["rows.words"], engine.board.tokens)
    slips = slips_of(engine.spelling, engine.lexicon)
    return engine.replaced(rows=pack(loose, engine.board, WIDE), slips=slips)


def _board(seats: Array, tokens: Array, filled: Array, roots: Array) -> Board:
    (rows, columns), depth = filled.shape, len(tokens) // max(filled.size, 1) // SHELF
    row, column = np.divmod(np.arange(filled.size).repeat(depth), columns)
    points = np.hstack([roots[0, :AXES, row], roots[1, :AXES, column]]) // _ROOT_UNIT
    sizes = {"rows": rows, "columns": columns, "depth": depth}
    return Board(**sizes, seats=seats, tokens=tokens, filled=filled, points=points, roots=roots)


def _new_buckets(old: Array) -> Array:
    """The two bits of agreement that the depth cue reads move up, beside its bits of amount."""
    bits = old - 1
    return (bits & 0xE3 | (bits >> 2 & 3) << 3 | (bits >> 4 & 1) << 2) + 1


def _mixture(buckets: Array, factors: Array, routes: int) -> Mixture:
    contexts, old = len(_CONTEXTS), np.arange(1, 241)
    moved = buckets.copy()
    moved[_new_buckets(old), :contexts] = buckets[old, :contexts]

    sizes = 160, 256, 64, 256, SHAPES**3, CLASSES, CLASSES
    depth, found, match, agreement, shapes, *lexical = np.split(factors, np.cumsum(sizes))
    backwards = [int(f"{mask:08b}"[::-1], 2) for mask in range(256)]
    levels = np.minimum(np.arange(kinds.MATCH_LEVELS), 6)  # matches were counted no further
    match = match.reshape(8, 8, -1)[levels].reshape(8 * kinds.MATCH_LEVELS, -1)
    more_found, place = (
        np.full((CUE_STARTS[cue + 1] - CUE_STARTS[cue], factors.shape[1]), 1 << kinds.FACTOR_BITS)
        for cue in (kinds.MORE_FOUND, kinds.PLACE)
    )
    cues = np.vstack(
        [depth, found[backwards], more_found, match, agreement, shapes, place, *lexical]
    )
    buckets, factors = (kinds.columns_for(table, contexts, routes) for table in (moved, cues))
    links = [(number, *link) for number, each in enumerate(_CONTEXTS) for link in each]
    weights = Weights(buckets=buckets, factors=factors)
    return Mixture(contexts=contexts, links=links, routes=routes, weights=weights)


def _loose_rows(entries: Array, words: Array, tokens: Array) -> LooseRows:
    """An entry was fingerprint << 43 | bucket << 35 | length << 29 | offset; length 0 if long."""
    line_count, places = -(-len(entries) // _ENTRIES_IN_LINE), np.flatnonzero(entries)
    places = places[np.argsort(entries[places] >> 29 & 63 == 0, kind="stable")]
    entries = entries[places]
    firsts, lengths = (entries & (1 << 29) - 1) + _CENTRE_WORDS, entries >> 29 & 63
    short = np.count_nonzero(lengths)
    links = words[_runs(firsts[:short], lengths[:short])]
    owners, seats, votes = _long_links(firsts[short:], words, -(-len(tokens) // (16 * SHELF)))
    lengths[short:] = np.bincount(owners, minlength=len(entries) - short)
    linked = tokens[np.append(links >> 16, seats)]
    if (linked < 0).any():
        raise ValueError("a row votes for an empty seat")
    return LooseRows(
        line_count=line_count,
        lines=places // _ENTRIES_IN_LINE,
        fingerprints=entries >> 43 & (1 << FINGERPRINT_BITS) - 1,
        buckets=_new_buckets(entries >> 35 & 0xFF),
        starts=np.append(0, lengths.cumsum()),
        tokens=linked,
        votes=np.append(links & 0xFFFF, votes) * (FINE_TOTAL // ROW_TOTAL),
    )


def _long_links(firsts: Array, words: Array, tops: int) -> tuple[Array, Array, Array]:
    """Each link's row, seat and votes. Offsets in the directory counted from the row's centre."""
    if len(firsts) * tops > len(words):
        raise ValueError("rows overlap")
    top, child, offset = _children(words[firsts[:, None] + np.arange(tops)].ravel(), len(words))
    owners, shelves = top // tops, top % tops * 16 + child
    origins = firsts[owners] - _CENTRE_WORDS
    shelf, lane, offset = _children(words[origins + offset], 2 * len(words))
    votes = words.view(np.uint16)[2 * origins[shelf] + offset]
    return owners[shelf], shelves[shelf] * SHELF + lane, votes


def _children(directory: Array, most: int) -> tuple[Array, Array, Array]:
    """For each set bit of each word's mask: the word, the bit, and the child's offset."""
    masks = (directory & 0xFFFF).astype("<u2")
    counts = np.bitwise_count(masks).astype(np.int64)
    if counts.sum() > most:
        raise ValueError("rows overlap")
    word, bit = np.divmod(
        np.flatnonzero(np.unpackbits(masks.view(np.uint8), bitorder="little")), 16
    )
    return word, bit, _runs(directory >> 16, counts)


def _runs(firsts: Array, lengths: Array) -> Array:
    """first, first + 1 and so on, for each first and length."""
    return np.repeat(firsts - lengths.cumsum() + lengths, lengths) + np.arange(lengths.sum())
