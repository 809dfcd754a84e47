"""Lay many documents end to end, as the tokeniser takes them."""

import sys
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from cubbylm.compiled.arrays import Array
from cubbylm.corpus import parquet
from cubbylm.corpus.documents import checked_text, parse
from cubbylm.errors import CubbyError
from cubbylm.tokens.vocabulary import BOUNDARY_BYTE, Vocabulary


def marked_batch(vocabulary: Vocabulary, documents: Iterable[Any]) -> tuple[bytes, Array]:
    """The marked text, with the boundary mark after each document; and the `size` of each."""
    if isinstance(documents, str | bytes | Mapping) or not isinstance(documents, Iterable):
        raise CubbyError(f"a batch is a list of documents, not {type(documents).__name__}")
    arrow = sys.modules.get("pyarrow")
    if arrow and isinstance(documents, arrow.Array | arrow.ChunkedArray):
        if strings := parquet.string_buffers(documents):
            return _marked_prose(vocabulary, *strings)
        documents = parquet.python_values(documents)
    mark, texts, sizes = vocabulary.mark_bytes["user"], [], []
    for number, document in enumerate(documents, 1):
        try:
            if type(document) is str and document:  # several times as fast as parsing it
                text = checked_text(document).encode()
                texts.append(b"%b %b" % (mark, text))
                sizes.append(len(text) + 1)
            else:
                parsed = parse(document)
                texts.append(vocabulary.marked(parsed.messages))
                sizes.append(parsed.size)
        except CubbyError as error:
            raise CubbyError(f"document {number}: {error}") from None
    return BOUNDARY_BYTE.join([*texts, b""]), np.array(sizes, np.int64)


def _marked_prose(
    vocabulary: Vocabulary, buffer: memoryview, offsets: memoryview
) -> tuple[bytes, Array]:
    text = np.frombuffer(buffer, np.uint8)[offsets[0] : offsets[-1]]
    edges = np.asarray(offsets) - offsets[0]
    sizes = np.diff(edges)
    places = np.column_stack([edges[:-1], edges[:-1], edges[1:]])
    added = np.frombuffer(vocabulary.mark_bytes["user"] + b" " + BOUNDARY_BYTE, np.uint8)
    is_added = (added != ord(" ")) | (sizes > 0)[:, None]
    marked = np.insert(text, places[is_added], np.broadcast_to(added, places.shape)[is_added])
    return marked.tobytes(), sizes + 1
