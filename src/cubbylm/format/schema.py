"""Version 2 of the model file: every tensor in it, and the struct that kernels reach them by."""

import functools
from collections.abc import Mapping

import numpy as np

from cubbylm.compiled.arrays import I8, I32, I64, U8, U16, Array
from cubbylm.compiled.structs import Struct
from cubbylm.format.rows import Rows
from cubbylm.tokens.borrowed import Borrowed
from cubbylm.tokens.lexicon import Lexicon
from cubbylm.tokens.slips import Slips
from cubbylm.tokens.spelling import Spelling
from cubbylm.tokens.traits import Traits

VERSION = 2
AXES, SIDE = 8, 32  # of a root; the most rows, or columns, of a board
FEATURE_BANK, MOST_FEATURES, RANKING_CUES = 8, 64, 64
RANKING_ONE = 64
REACH, LONG_REACH = 4000, (1 << 17) - 1  # for people's text, and for an LLM's prompts


class Board(Struct):
    """Where each token sits. A cell is `depth` shelves, and fills from its first seat.

    Rare tokens of an LLM's take the seats beyond, where only the pointer admits them.
    """

    rows: int
    columns: int
    depth: int
    seats: I32  # by token
    tokens: I32  # by seat; -1 where empty
    filled: U16  # by cell: how many tokens it holds
    points: I8  # (shelf, 2 x AXES): its cell's two roots, end to end
    roots: I32  # (2, AXES, SIDE): the rows' and the columns' roots, in a centre's units


class Registry(Struct):
    """Atom n has the n-th prime. Atom 0 stands for no token at all, and has 1."""

    atoms: I32  # by token
    logs: U16  # by atom: ln p, in 256ths


class Weights(Struct):
    """A row's weight is the entry for its kind and bucket, times a factor for each cue."""

    buckets: U16  # (bucket, kind); bucket 0 is an absent row, and weighs nothing
    factors: U16  # (cue's row, kind)


class Mixture(Struct):
    """Which rows a step reads, and their weights."""

    contexts: int  # the first this many
    links: I64  # of their hashes
    routes: int
    weights: Weights


class Ranking(Struct):
    """A feature hashes some of a candidate's facts and votes, and two cues, to a factor."""

    least_share: int  # a candidate has over this many 1024ths of the votes
    facts: I64  # by feature: a mask
    evidence: I64  # and another
    cues: I32  # (2, feature)
    factors: U8  # in RANKING_ONEths; a power of two of them


class Controls(Struct):
    """What a model must beat, from the same training text."""

    successors: U16  # by token: the commonest to follow it
    commonest: U16  # the fixed list


class Engine(Struct):
    """A trained model, as kernels take it. Nothing in it ever changes."""

    cells: int  # that a step opens
    reach: int  # how many tokens back the pointer copies from a document
    mixture: Mixture
    scoring: Mixture  # a quicker one, with no pointer
    rows: Rows
    ranking: Ranking
    history: Weights  # of the rows that a history adds
    board: Board
    registry: Registry
    traits: Traits
    spelling: Spelling
    lexicon: Lexicon
    slips: Slips
    controls: Controls
    borrowed: Borrowed


SCHEMA = {
    "cells": "i8", "reach": "i8",
    "mixture.contexts": "i8", "mixture.links": "i8", "mixture.routes": "i8",
    "mixture.weights.buckets": "u2", "mixture.weights.factors": "u2",
    "scoring.contexts": "i8", "scoring.links": "i8", "scoring.routes": "i8",
    "scoring.weights.buckets": "u2", "scoring.weights.factors": "u2",
    "rows.link_size": "i8", "rows.starts": "u4", "rows.lines": "u1", "rows.long": "u1",
    "ranking.least_share": "i8", "ranking.facts": "i8", "ranking.evidence": "i8",
    "ranking.cues": "i4", "ranking.factors": "u1",
    "history.buckets": "u2", "history.factors": "u2",
    "board.rows": "i8", "board.columns": "i8", "board.depth": "i8", "board.seats": "i4",
    "board.tokens": "i4", "board.filled": "u2", "board.points": "i1", "board.roots": "i4",
    "registry.atoms": "i4", "registry.logs": "u2",
    "traits.shapes": "u1", "traits.layouts": "u1", "traits.rarity": "u1", "traits.classes": "u1",
    "traits.subclasses": "u1", "traits.groups": "u2", "traits.affinity": "u1",
    "spelling.characters.ranges": "u4", "spelling.characters.cased": "u2",
    "spelling.characters.upper": "u2", "spelling.characters.lower": "u2",
    "spelling.letters": "u1", "spelling.starts": "i4", "spelling.slots": "u2",
    "spelling.alphabetical": "u2", "spelling.edges": "u1", "spelling.speakers": "u1",
    "spelling.apostrophe": "i8",
    "lexicon.tokens": "u2", "lexicon.ends_word": "u1", "lexicon.children": "i4",
    "slips.prefixes": "i8", "slips.alphabet": "u2", "slips.confusions": "u1",
    "controls.successors": "u2", "controls.commonest": "u2",
    "borrowed.own_ids": "u2", "borrowed.llm_ids": "i4", "borrowed.tokenizer": "u1",
    "borrowed.answers": "u2",
}  # fmt: skip
"""Each tensor's name, which is also its path in the Engine, and its type, by sign and bytes."""


def tensors_of(engine: Engine) -> dict[str, Array]:
    """Each is flat. A number is a tensor of one."""
    return {
        name: np.asarray(functools.reduce(getattr, name.split("."), engine), kind).reshape(-1)
        for name, kind in SCHEMA.items()
    }


def engine_of(tensors: Mapping[str, Array]) -> Engine:
    """Raises ValueError unless they are the schema's. No value in them is checked."""
    if {name: tensor.dtype for name, tensor in tensors.items()} != SCHEMA:
        raise ValueError("these are not a model's tensors")
    engine = Engine()
    for name, tensor in tensors.items():
        *path, field = name.split(".")
        owner = functools.reduce(getattr, path, engine)
        setattr(owner, field, tensor.item() if isinstance(getattr(owner, field), int) else tensor)
    return engine
