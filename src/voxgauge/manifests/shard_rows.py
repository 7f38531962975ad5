"""Copies rows of parquet files to a new one, with their types and without loading them all."""

from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from voxgauge.errors import InputError
from voxgauge.manifests.saving import as_text
from voxgauge.manifests.structured import PARQUET_BATCH_ROWS, open_parquet

_ROW_GROUP_BYTES = 64 * 2**20
_MOST_BATCHES_IN_A_GROUP = 1000


class CopiedRow(NamedTuple):
    """Says which row to copy, and which of its cells to change."""

    position: int  # among the rows of all the shards, counted from 0
    changes: Mapping[str, object]  # the cells that differ from the shard's, or that it lacks


def shard_columns(shards: Sequence[Path]) -> list[str]:
    """Return the name of every column that any of the parquet files has."""
    return list(_common_schema(shards).names)


def copy_rows(
    path: Path, shards: Sequence[Path], rows: Sequence[CopiedRow], added: Sequence[str]
) -> None:
    """Write the rows in the shards' order. `added` names new columns, which hold text."""
    import pyarrow
    import pyarrow.parquet

    rows = sorted(rows, key=lambda row: row.position)
    schema = _new_schema(_common_schema(shards), rows, added)
    with path.open("wb") as file, pyarrow.parquet.ParquetWriter(file, schema) as writer:
        group: list[Any] = []
        n_bytes = 0
        for batch, copied in _chosen_batches(shards, rows):
            columns = [_copied_column(field, batch, copied) for field in schema]
            group.append(pyarrow.RecordBatch.from_arrays(columns, schema=schema))
            n_bytes += group[-1].nbytes
            if n_bytes >= _ROW_GROUP_BYTES or len(group) >= _MOST_BATCHES_IN_A_GROUP:
                writer.write_table(pyarrow.Table.from_batches(group))
                group, n_bytes = [], 0
        if group:
            writer.write_table(pyarrow.Table.from_batches(group))


def _common_schema(shards: Sequence[Path]) -> Any:
    """Return an Arrow schema that holds the columns of all the parquet files."""
    import pyarrow

    schemas = []
    for shard in shards:
        with open_parquet(shard) as file:
            schemas.append(file.schema_arrow)
    try:
        return pyarrow.unify_schemas(schemas, promote_options="permissive")
    except pyarrow.ArrowException as error:
        raise InputError(
            f"The files in {shards[0].parent} do not fit in one parquet file: {error}. "
            "Write a .jsonl, or score and filter each file by itself."
        ) from error


def _new_schema(schema: Any, rows: Sequence[CopiedRow], added: Sequence[str]) -> Any:
    """Return the schema with the `added` columns, and with any column that must become text.

    A column keeps its type unless its new values do not fit, as a path does not fit a column of
    bytes.
    """
    import pyarrow

    for index, field in enumerate(schema):
        values = [row.changes[field.name] for row in rows if field.name in row.changes]
        if values and not _fit_type(values, field.type):
            # The metadata describes the old type, which would mislead its readers.
            schema = schema.set(
                index, pyarrow.field(field.name, pyarrow.string())
            ).remove_metadata()
    for name in added:
        schema = schema.append(pyarrow.field(name, pyarrow.string()))
    return schema


def _fit_type(values: Sequence[object], kind: Any) -> bool:
    """Return whether an Arrow column of this type holds the values without changing them."""
    import pyarrow

    try:
        return bool(pyarrow.array(values, kind).to_pylist() == values)
    except (pyarrow.ArrowException, TypeError, ValueError):
        return False


def _chosen_batches(
    shards: Sequence[Path], rows: Sequence[CopiedRow]
) -> Iterator[tuple[Any, Sequence[CopiedRow]]]:
    """Yield Arrow batches that hold only the chosen rows, each with its part of `rows`."""
    positions, start = [row.position for row in rows], 0
    for shard in shards:
        with open_parquet(shard) as file:
            for batch in file.iter_batches(PARQUET_BATCH_ROWS):
                end = start + batch.num_rows
                chosen = rows[bisect_left(positions, start) : bisect_left(positions, end)]
                if chosen:
                    yield batch.take([row.position - start for row in chosen]), chosen
                start = end


def _copied_column(field: Any, batch: Any, rows: Sequence[CopiedRow]) -> Any:
    """Return one column of a batch as an array of the field's type, with the changes made."""
    import pyarrow

    has_column = field.name in batch.schema.names
    old = batch.column(field.name) if has_column else pyarrow.nulls(len(rows), field.type)
    is_text = pyarrow.types.is_string(field.type)
    is_changed = any(field.name in row.changes for row in rows)
    if not is_changed and old.type == field.type:
        return old
    if not is_changed and not is_text:
        return old.cast(field.type)  # Another shard has a wider type.
    pairs = zip(rows, old.to_pylist(), strict=True)
    values = [row.changes.get(field.name, value) for row, value in pairs]
    if is_text:
        values = [None if value is None else as_text(value) for value in values]
    return pyarrow.array(values, field.type)
