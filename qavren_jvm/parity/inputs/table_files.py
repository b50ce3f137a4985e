"""Streams a table as Arrow batches, from Parquet, CSV or memory."""

import csv
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

from qavren_jvm._model.data_sets import natural_order
from qavren_jvm.errors import InputError

BATCH_ROWS = 8192
UNTYPED = b"qavren.untyped"
"""Marks a schema whose columns are text that has yet to be read as the model's types."""
_BATCH_BYTES = 16 << 20


def batches(table: Any) -> Iterator[pa.RecordBatch]:
    try:
        if isinstance(table, str | os.PathLike):
            path = Path(table)
            yield from _csv(path) if path.suffix.lower() in (".csv", ".tsv") else _parquet(path)
        elif hasattr(table, "iloc"):
            for start in range(0, len(table), BATCH_ROWS):
                yield _from_pandas(table.iloc[start : start + BATCH_ROWS])
        elif hasattr(table, "to_batches"):
            yield from table.to_batches()
        else:
            yield from pa.RecordBatchReader.from_stream(table)
    except (OSError, UnicodeError, csv.Error, pa.ArrowException) as problem:
        name = table if isinstance(table, str | os.PathLike) else "the table"
        hint = "Save it as UTF-8." if isinstance(problem, UnicodeError) else None
        raise InputError(f"Cannot read {name}: {problem}", hint=hint) from problem


def _from_pandas(frame: Any) -> pa.RecordBatch:
    # In a NumPy float column NaN is a value that models take, which Arrow would turn into null.
    columns = [
        pa.array(column, from_pandas=str(column.dtype) not in ("float16", "float32", "float64"))
        for _, column in frame.items()
    ]
    whole = [pa.concat_arrays(getattr(column, "chunks", [column])) for column in columns]
    return pa.record_batch(whole, names=list(map(str, frame.columns)))


def _parquet(path: Path) -> Iterator[pa.RecordBatch]:
    if not path.is_dir():
        return _parquet_file(path)
    files = [
        file.relative_to(path)
        for file in path.rglob("*")
        if file.suffix.lower() == ".parquet" and file.is_file()
    ]
    visible = [file for file in files if not any(part[0] in "._" for part in file.parts)]
    visible.sort(key=lambda file: (file.parent, natural_order(file)))
    return (batch for file in visible for batch in _parquet_file(path / file))


def _parquet_file(path: Path) -> Iterator[pa.RecordBatch]:
    with pyarrow.parquet.ParquetFile(path, buffer_size=1 << 20, pre_buffer=False) as file:
        meta = file.metadata
        size = sum(meta.row_group(index).total_byte_size for index in range(meta.num_row_groups))
        rows = max(1, min(BATCH_ROWS, _BATCH_BYTES * meta.num_rows // max(size, 1)))
        stored = (file.schema_arrow.pandas_metadata or {}).get("index_columns", [])
        index = [name for name in stored if str(name).startswith("__index")]
        for batch in file.iter_batches(rows, use_threads=False):
            yield batch.drop_columns(index)  # the nameless index that pandas saves is no feature


def _csv(path: Path) -> Iterator[pa.RecordBatch]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        header = next((line for line in file if line.strip()), "")
    names, delimiter = max(
        ((next(csv.reader([header], delimiter=each), []), each) for each in ",;\t|"),
        key=lambda reading: len(reading[0]),
    )
    with pyarrow.csv.open_csv(
        path,
        pyarrow.csv.ReadOptions(use_threads=False),
        pyarrow.csv.ParseOptions(
            delimiter=delimiter, newlines_in_values=True, invalid_row_handler=_skip_if_blank
        ),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
    ) as reader:
        spaced = len(names) > 1 and all(name.startswith(" ") for name in names[1:])  # "a, b, c"
        for batch in reader:
            columns = [pc.utf8_ltrim(each, " ") if spaced else each for each in batch.columns]
            yield pa.record_batch(columns, schema=batch.schema.with_metadata({UNTYPED: b""}))


def _skip_if_blank(row: Any) -> str:
    return "error" if row.text.strip() else "skip"
