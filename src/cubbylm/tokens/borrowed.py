"""An LLM's vocabulary, for a model that drafts for it.

Its ids map to the model's own, the commonest first. Where they are too many, rare ones share an id.
"""

import functools
import hashlib
import json
import os
import re
import zlib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from cubbylm.compiled.arrays import I32, U8, U16, Array
from cubbylm.compiled.structs import Struct
from cubbylm.errors import CubbyError
from cubbylm.extras import require
from cubbylm.tokens.encoding import FIRST_MARK
from cubbylm.tokens.spelling import MARKS, SMALLEST, Spelling
from cubbylm.tokens.vocabulary import Vocabulary

MOST_LLM_IDS = 1 << 18
MOST_TOKENS = 48 * 1024
FIRST_BORROWED = MARKS + 1  # after the NUL byte, which stands for withheld text
_MARK = re.compile(b"([%c-%c]) ?" % (FIRST_MARK, FIRST_MARK + MARKS - 1))
_LONGEST_TOKEN = 64  # bytes; beyond that its spelling tells a step nothing more

Tokenizer = Any
"""Of the `tokenizers` library."""


class Borrowed(Struct):
    """All are empty for a model with a vocabulary of its own."""

    own_ids: U16  # by the LLM's id
    llm_ids: I32  # by token: the commonest of those that it stands for, or -1
    tokenizer: U8  # its tokenizer.json, deflated
    answers: U16  # the last that training saw, each closed by the boundary mark, if none is private


def tokenizer_from(source: object) -> Tokenizer:
    """From a hub's name, a tokenizer.json or its folder, or a tokenizer of either library's."""
    require("llm")
    import tokenizers

    source = getattr(source, "backend_tokenizer", source)
    if not isinstance(source, str | os.PathLike | tokenizers.Tokenizer):
        raise CubbyError(f"a tokenizer is a name or a path, not {type(source).__name__}")
    try:
        if isinstance(source, tokenizers.Tokenizer):
            tokenizer = tokenizers.Tokenizer.from_str(source.to_str())
        elif (path := Path(source)).exists() or path.suffix == ".json":
            path = path / "tokenizer.json" if path.is_dir() else path
            tokenizer = tokenizers.Tokenizer.from_str(path.read_text("utf-8-sig"))
        else:
            tokenizer = tokenizers.Tokenizer.from_pretrained(str(source))
    except Exception as error:  # the library raises nothing narrower
        cause = str(error).strip().splitlines()[0]
        raise CubbyError(f"cannot load the tokenizer {source}: {cause}") from None
    tokenizer.no_truncation()
    tokenizer.no_padding()
    if id_count(tokenizer) > MOST_LLM_IDS:
        raise CubbyError(f"a tokenizer may have {MOST_LLM_IDS:,} ids, not {id_count(tokenizer):,}")
    return tokenizer


def id_count(tokenizer: Tokenizer) -> int:
    return 1 + max(tokenizer.get_vocab().values(), default=0)


def fingerprint(ids: Mapping[str, int]) -> str:
    """The same for two tokenizers if each id means the same in both."""
    return hashlib.sha256(json.dumps(sorted(ids.items())).encode()).hexdigest()[:16]


def own_ids_for(order: Array, unshared: int) -> tuple[Array, Array]:
    """From the LLM's ids, the commonest first: `own_ids` and `llm_ids`."""
    ranks, own_ids = FIRST_BORROWED + np.arange(len(order)), np.empty(len(order), np.uint16)
    own_ids[order] = np.where(
        ranks < unshared, ranks, unshared + (ranks - unshared) % (MOST_TOKENS - unshared)
    )
    llm_ids = np.pad(order, (FIRST_BORROWED, max(SMALLEST - len(order), 0)), constant_values=-1)
    return own_ids, llm_ids[:MOST_TOKENS]


def spellings(tokenizer: Tokenizer, llm_ids: Array) -> list[bytes]:
    """Each is decoded after another token, as some tokenizers drop a text's first space."""
    lead = tokenizer.encode("a", add_special_tokens=False).ids
    ids = [[*lead, each] if each >= 0 else lead for each in llm_ids[MARKS:].tolist()]
    shared = len(tokenizer.decode(lead, skip_special_tokens=False))
    texts = tokenizer.decode_batch(ids, skip_special_tokens=False)
    return [b""] * MARKS + [text[shared:].encode()[:_LONGEST_TOKEN] or b"\0" for text in texts]


def packed(tokenizer: Tokenizer) -> Array:
    return np.frombuffer(zlib.compress(tokenizer.to_str().encode()), np.uint8)


class BorrowedVocabulary(Vocabulary):
    """It cuts text as the LLM does."""

    def __init__(self, spelling: Spelling, borrowed: Borrowed) -> None:
        super().__init__(spelling)
        self.borrowed = borrowed

    @functools.cached_property
    def tokenizer(self) -> Tokenizer:
        require("llm")
        import tokenizers

        return tokenizers.Tokenizer.from_str(zlib.decompress(self.borrowed.tokenizer.data).decode())

    @functools.cached_property
    def _sharing_bits(self) -> Array:
        return np.log2(np.bincount(self.borrowed.own_ids, minlength=len(self)).clip(1))

    def sharing_bits(self, ids: Array) -> Array:
        """What it takes to say which of the LLM's ids each stands for."""
        return self._sharing_bits[ids]

    def llm_ids_of(self, texts: list[str]) -> list[list[int]]:
        encodings = self.tokenizer.encode_batch_fast(texts, add_special_tokens=False)
        return [each.ids for each in encodings]

    def encode_marked(self, text: bytes, apostrophe: int = 0, cache: Array | None = None) -> Array:  # noqa: ARG002
        """An LLM's message opens with no space."""
        parts, own_ids = _MARK.split(text), self.borrowed.own_ids
        texts = self.llm_ids_of([each.decode() for each in parts[::2]])
        marks = [[], *([each[0] - FIRST_MARK] for each in parts[1::2])]
        pieces = [
            each for mark, ids in zip(marks, texts, strict=True) for each in (mark, own_ids[ids])
        ]
        return np.concatenate(pieces).astype(np.int32)

    def decode(self, ids: Iterable[int]) -> str:
        llm_ids = self.borrowed.llm_ids[list(ids)]
        return self.tokenizer.decode(llm_ids[llm_ids >= 0].tolist(), skip_special_tokens=False)
