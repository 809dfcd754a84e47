"""Read the Parquet files of a dataset as one table, though their schemas differ a little."""

from pathlib import Path
from urllib.parse import unquote

from cubbylm.corpus.parquet import Arrow
from cubbylm.filtering.formats import Mismatch

Partition = dict[str, str | None]
_NULL = "__HIVE_DEFAULT_PARTITION__"


def partition_of(path: Path) -> Partition:
    """The columns that Hive keeps in folders' names, as in lang=en/."""
    pairs = (part.split("=", 1) for part in path.parent.parts if "=" in part)
    return {name: None if value == _NULL else unquote(value) for name, value in pairs}


def unified(one: Arrow, other: Arrow) -> Arrow:
    """With the columns of both, each in a type that holds the values of either."""
    import pyarrow

    if one == other:
        return one
    try:
        schema = pyarrow.unify_schemas([one, other], promote_options="permissive")
    except pyarrow.ArrowException as error:
        raise Mismatch(f"their columns ({error})") from None
    shared = set(one.names) & set(other.names)
    fields = [each if each.name in shared else each.with_nullable(True) for each in schema]
    return pyarrow.schema(fields, schema.metadata)


def conformed(rows: Arrow, schema: Arrow, partition: Partition) -> Arrow:
    """A column that the rows lack holds their partition's value, or null."""
    import pyarrow

    if rows.schema == schema:
        return rows
    columns = [
        rows[each.name].cast(each.type)
        if each.name in rows.schema.names
        else pyarrow.repeat(pyarrow.scalar(partition.get(each.name), each.type), len(rows))
        for each in schema
    ]
    return pyarrow.RecordBatch.from_arrays(columns, schema=schema)
