"""Parquet. Kept rows have the input's schema, and its first column's compression."""

import contextlib
import dataclasses
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, ClassVar, Self

import numpy as np

from cubbylm.compiled.arrays import Array
from cubbylm.corpus import parquet
from cubbylm.corpus.parquet import Arrow
from cubbylm.corpus.records import document_of
from cubbylm.corpus.rows import Columns
from cubbylm.errors import CubbyError
from cubbylm.filtering.formats import Batch, Fields, Mismatch, Reading
from cubbylm.filtering.shards import conformed, partition_of, unified

_ROW_GROUP_BYTES = 8 << 20
_CODECS = {"GZIP", "BROTLI", "LZ4", "ZSTD"}


@dataclass(frozen=True)
class Table:
    suffixes: ClassVar[tuple[str, ...]] = (".parquet", ".pq")

    schema: Arrow
    columns: Columns
    added: tuple[str, ...]
    prose: str | None  # the column that alone need be read
    codec: str
    has_int96: bool  # Spark's and Hive's timestamps

    @classmethod
    def of(cls, path: Path, root: Path, columns: Columns, added: tuple[str, ...]) -> Self:
        with parquet.opened(path) as file:
            schema, leaves = file.schema_arrow, list(file.schema)
            codec = file.num_row_groups and file.metadata.row_group(0).column(0).compression
            times = {each.physical_type for each in leaves if _is_timestamp(each)}
        import pyarrow

        codec = "none" if codec == "UNCOMPRESSED" else codec if codec in _CODECS else "snappy"
        prose = parquet.prose_column(schema, columns)
        for name in partition_of(path.relative_to(root)):
            if name not in schema.names:
                schema = schema.append(pyarrow.field(name, pyarrow.string()))
        return cls(schema, columns, added, prose, codec, times == {"INT96"})

    @property
    def is_columnar(self) -> bool:
        return self.prose is not None

    def joined(self, other: Self) -> Self:
        if self.prose != other.prose:
            raise Mismatch("the column that holds their text")
        return dataclasses.replace(self, schema=unified(self.schema, other.schema))

    def batches(self, path: Path, is_whole: bool) -> Iterator[Batch]:
        names = None if is_whole or not self.prose else [self.prose]
        with parquet.opened(path) as file:
            done, partition = 0, partition_of(path)
            for rows in parquet.batches(file, names):
                rows = rows if names else conformed(rows, self.schema, partition)
                yield Batch(path, done + 1, rows, (done + len(rows)) / file.metadata.num_rows)
                done += len(rows)

    def readings(self, batch: Batch) -> list[Reading] | Arrow:
        if self.prose:
            column = batch.records[self.prose].cast("large_string").fill_null("")
            if parquet.string_buffers(column):
                return _without_blanks(column)
        return [
            self._document(row, f"{batch.path}, row {number}")
            for number, row in enumerate(parquet.rows_of(batch.records), batch.first)
        ]

    def selected(self, batch: Batch, is_kept: Array, fields: Fields) -> Arrow:
        rows = _filtered(batch.records, is_kept)
        own = [rows.column(at) for at in self._own_columns()]
        return type(rows).from_arrays([*own, *fields.values()], schema=self._output_schema())

    @contextlib.contextmanager
    def writer(self, file: IO[bytes]) -> Iterator[Callable[[Arrow], object]]:
        import pyarrow.parquet

        waiting: list[Arrow] = []
        size = 0

        def write(rows: Arrow, least: int = _ROW_GROUP_BYTES) -> None:
            nonlocal size
            if len(rows):
                waiting.append(rows)
                size += rows.get_total_buffer_size()
            if size >= least and waiting:
                output.write_table(pyarrow.Table.from_batches(waiting))
                waiting.clear()
                size = 0

        schema = self._output_schema()
        options = {"compression": self.codec, "use_deprecated_int96_timestamps": self.has_int96}
        with pyarrow.parquet.ParquetWriter(file, schema, **options) as output:
            yield write
            write([], least=0)

    def _document(self, row: object, place: str) -> Reading:
        if row is None:
            return CubbyError(f"{place}: {parquet.NOT_UTF8}")
        try:
            return document_of(row, self.columns, place)
        except CubbyError as error:
            return error

    def _own_columns(self) -> list[int]:
        """Those that an earlier run added are replaced."""
        return [at for at, name in enumerate(self.schema.names) if name not in self.added]

    def _output_schema(self) -> Arrow:
        import pyarrow

        added = [pyarrow.field(name, pyarrow.float64()) for name in self.added]
        own = map(self.schema.field, self._own_columns())
        return pyarrow.schema([*own, *added], self.schema.metadata)


def _is_timestamp(leaf: Arrow) -> bool:
    return leaf.physical_type == "INT96" or leaf.logical_type.type == "TIMESTAMP"


def _without_blanks(column: Arrow) -> Arrow:
    from pyarrow import compute

    is_blank = compute.utf8_is_space(column)
    return compute.if_else(is_blank, "", column) if is_blank.true_count else column


def _filtered(rows: Arrow, is_kept: Array) -> Arrow:
    import pyarrow

    try:
        return rows.filter(is_kept)
    except pyarrow.ArrowNotImplementedError:  # as for string views; but any type can be sliced
        return pyarrow.concat_batches(
            [rows[:0], *(rows[at : at + 1] for at in np.flatnonzero(is_kept))]
        )
