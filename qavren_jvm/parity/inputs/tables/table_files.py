"""Streams a table that has types as Arrow batches, from Parquet or memory."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet

BATCH_ROWS = 8192
_BATCH_BYTES = 16 << 20


def from_memory(table: Any) -> Iterator[pa.RecordBatch]:
    if hasattr(table, "iloc"):
        for start in range(0, len(table), BATCH_ROWS):
            yield _from_pandas(table.iloc[start : start + BATCH_ROWS])
    elif hasattr(table, "to_batches"):
        yield from table.to_batches()
    else:
        yield from pa.RecordBatchReader.from_stream(table)


def from_parquet(path: Path) -> Iterator[pa.RecordBatch]:
    with pyarrow.parquet.ParquetFile(path, buffer_size=1 << 20, pre_buffer=False) as file:
        meta = file.metadata
        size = sum(meta.row_group(index).total_byte_size for index in range(meta.num_row_groups))
        rows = max(1, min(BATCH_ROWS, _BATCH_BYTES * meta.num_rows // max(size, 1)))
        stored = (file.schema_arrow.pandas_metadata or {}).get("index_columns", [])
        index = [name for name in stored if str(name).startswith("__index")]
        for batch in file.iter_batches(rows, use_threads=False):
            yield batch.drop_columns(index)  # the nameless index that pandas saves is no feature


def _from_pandas(frame: Any) -> pa.RecordBatch:
    # In a NumPy float column NaN is a value that models take, which Arrow would turn into null.
    columns = [
        pa.array(column, from_pandas=str(column.dtype) not in ("float16", "float32", "float64"))
        for _, column in frame.items()
    ]
    whole = [pa.concat_arrays(getattr(column, "chunks", [column])) for column in columns]
    return pa.record_batch(whole, names=list(map(str, frame.columns)))
