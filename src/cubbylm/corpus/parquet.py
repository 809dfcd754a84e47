"""Read Parquet a few rows at a time. A row is read as the same object in JSON would be."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from cubbylm.corpus.decoding import PARQUET, STANDARD_INPUT
from cubbylm.corpus.records import prose_key
from cubbylm.corpus.rows import Columns, layout_of
from cubbylm.errors import CubbyError
from cubbylm.extras import imported

Arrow = Any
"""A file, schema, batch, column or type of PyArrow's."""

NOT_UTF8 = "its text is not UTF-8"
BATCH_BYTES = 1 << 20
_MOST_ROWS = 8192  # a dictionary's pages understate the size of its rows


def is_parquet(path: Path) -> bool:
    if path == STANDARD_INPUT or not path.is_file():  # looking would take bytes from a pipe
        return False
    with path.open("rb") as file:
        return file.read(len(PARQUET)) == PARQUET


@contextlib.contextmanager
def opened(path: Path) -> Iterator[Arrow]:
    """With a small buffer, so that a row group need not fit in memory."""
    reader = imported("pyarrow.parquet", "data", f"reading {path}").ParquetFile
    import pyarrow

    options = {"buffer_size": BATCH_BYTES, "pre_buffer": False, "page_checksum_verification": True}
    try:
        # In nanoseconds, Spark's dates before 1677 or after 2262 would wrap round.
        with reader(path, coerce_int96_timestamp_unit="us", **options) as file:
            yield file
    except (pyarrow.ArrowException, OSError) as error:
        cause = str(error).strip().splitlines()[0]
        raise CubbyError(f"{path} is a damaged or cut-off Parquet file: {cause}") from None


def batches(file: Arrow, names: list[str] | None = None) -> Iterator[Arrow]:
    """They hold the same rows, whichever columns are named."""
    for number in range(file.num_row_groups):
        group = file.metadata.row_group(number)
        rows = min(group.num_rows * BATCH_BYTES // max(group.total_byte_size, 1) + 1, _MOST_ROWS)
        yield from file.iter_batches(rows, [number], names, use_threads=False)


def prose_column(schema: Arrow, columns: Columns) -> str | None:
    """The column of strings that holds every row's text, if no other could hold a chat."""
    text = layout_of(tuple(schema.names), columns).text
    if not text or schema.names.count(text) > 1 or not _is_text(schema.field(text).type):
        return None
    return prose_key({each.name: _example(each.type) for each in schema}, columns)


def values(path: Path, columns: Columns) -> Iterator[tuple[str, Any]]:
    """Each row with its place."""
    with opened(path) as file:
        schema, names, number = file.schema_arrow, None, 0
        layout = layout_of(tuple(schema.names), columns)
        has_named = sum(map(bool, layout)) >= len(columns.named) and not columns.bylines
        if has_named and prose_column(schema, columns):
            names = [name for name in dict.fromkeys(layout) if name]
        for batch in batches(file, names):
            for row in rows_of(batch):
                number += 1
                if row is None:
                    raise CubbyError(f"{path}, row {number}: {NOT_UTF8}")
                yield f"{path}, row {number}", row


def rows_of(batch: Arrow) -> list[dict[str, Any] | None]:
    """None for one whose text is damaged."""
    try:
        return python_values(batch.to_struct_array())
    except CubbyError:
        if len(batch) == 1:
            return [None]
        return rows_of(batch[: len(batch) // 2]) + rows_of(batch[len(batch) // 2 :])


def python_values(column: Arrow) -> list[Any]:
    """As JSON would have them."""
    try:
        return column.cast(_as_in_json(column.type)).to_pylist(maps_as_pydicts="lossy")
    except UnicodeDecodeError:
        raise CubbyError(NOT_UTF8) from None


def string_buffers(column: Arrow) -> tuple[memoryview, memoryview] | None:
    """Its bytes, and where its strings start and end. None unless every row is sound text."""
    import pyarrow

    if not _is_text(column.type) or column.null_count or not len(column):
        return None
    column = column.cast(pyarrow.large_string())
    column = column.combine_chunks() if isinstance(column, pyarrow.ChunkedArray) else column
    try:
        column.validate(full=True)
    except pyarrow.ArrowInvalid:
        return None
    _, offsets, text = column.buffers()
    return memoryview(text), memoryview(offsets).cast("q")[column.offset :][: len(column) + 1]


def _is_text(kind: Arrow) -> bool:
    import pyarrow

    kind = kind.value_type if pyarrow.types.is_dictionary(kind) else kind
    return kind in (pyarrow.string(), pyarrow.large_string(), pyarrow.string_view())


def _example(kind: Arrow) -> Any:
    """A value with the keys and lists that any of this type has."""
    from pyarrow import types

    if types.is_struct(kind):
        return {each.name: _example(each.type) for each in kind}
    return [_example(kind.value_type)] if types.is_list(kind) or types.is_large_list(kind) else ""


def _as_in_json(kind: Arrow) -> Arrow:
    """Times become text. Python's own cannot hold nanoseconds."""
    import pyarrow
    from pyarrow import types

    if types.is_struct(kind):
        return pyarrow.struct([each.with_type(_as_in_json(each.type)) for each in kind])
    if types.is_list(kind) or types.is_large_list(kind):
        return pyarrow.large_list(_as_in_json(kind.value_type))
    return pyarrow.string() if types.is_temporal(kind) else kind
