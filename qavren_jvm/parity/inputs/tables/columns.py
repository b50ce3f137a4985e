"""Arrow columns as values of a model's type, with the rows that cannot be."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from qavren_jvm._model import STRING, Array, ElementType, is_float
from qavren_jvm.errors import InputError


@dataclass(frozen=True)
class Fault:
    column: int
    description: str
    rows: Array
    """A mask of the rows that have it."""
    example: str = ""
    """Says what the first of them holds, and where."""


@dataclass(frozen=True)
class Converted:
    values: Array
    """All rows' values, one after another."""
    counts: Array
    """How many values each row has."""
    faults: list[Fault]
    with_missing: list[int]
    """The columns in which a missing value has become NaN."""

    @cached_property
    def starts(self) -> Array:
        return np.asarray(np.cumsum(self.counts) - self.counts)

    def block(self, rows: Array) -> Array:
        return np.take(self.values, self.starts[rows, None] + np.arange(self.counts[rows[0]]))


def leaf_type(arrow_type: pa.DataType) -> pa.DataType:
    while hasattr(arrow_type, "value_type"):  # lists and dictionaries
        arrow_type = arrow_type.value_type
    return arrow_type


def require_fit(name: str, arrow_type: pa.DataType, element: ElementType) -> None:
    leaf, types = leaf_type(arrow_type), pa.types
    is_text = types.is_string(leaf) or types.is_large_string(leaf) or leaf == pa.string_view()
    kinds = (types.is_integer, types.is_floating, types.is_boolean, types.is_decimal)
    fits = is_text if element is STRING else any(is_kind(leaf) for is_kind in kinds)
    if not (fits or types.is_null(leaf)):
        raise InputError(
            f"Column {name!r} is {arrow_type} in every row, but the model takes {element.name}.",
            hint="Convert the column as your service does, and save it again.",
        )


def convert(batch: pa.RecordBatch, positions: list[int], element: ElementType) -> list[Converted]:
    """Columns of one value a row are joined, so that cutting a case from them is one step."""
    parts = [_convert(batch.column(each), each, element) for each in positions]
    if len(parts) == 1 or not all((part.counts == 1).all() for part in parts):
        return parts
    joined = Converted(
        np.stack([part.values for part in parts], axis=1).ravel(),
        np.full(len(batch), len(parts)),
        [fault for part in parts for fault in part.faults],
        [column for part in parts for column in part.with_missing],
    )
    return [joined]


def _convert(column: pa.Array, position: int, element: ElementType) -> Converted:
    rows = len(column)
    *lists, leaves = _levels(column)
    owners, nulls = np.arange(rows), np.zeros(rows, bool)
    for level in lists:
        nulls[owners[mask(level.is_null())]] = True
        owners = np.repeat(owners, pc.list_value_length(level).fill_null(0).to_numpy())
    unfit = np.zeros(rows, bool)
    if element is STRING:
        values = leaves.cast(pa.large_string()).fill_null("").to_numpy(zero_copy_only=False)
    else:
        values, changed = cast(leaves, element)
        unfit[owners[changed]] = True
    with_missing = []
    if leaves.null_count and is_float(element.dtype):
        values[mask(leaves.is_null())] = np.nan
        with_missing.append(position)
    elif leaves.null_count:
        nulls[owners[mask(leaves.is_null())]] = True
    found = {"has a null": nulls, too_large(element): unfit}
    faults = [Fault(position, each, where) for each, where in found.items() if where.any()]
    return Converted(values, np.bincount(owners, minlength=rows), faults, with_missing)


def _levels(column: pa.Array) -> Iterator[pa.Array]:
    """The column, then the items of its lists, and so on down to plain values."""
    while True:
        if isinstance(column, pa.ExtensionArray):
            column = column.storage
        if pa.types.is_dictionary(column.type):
            column = column.dictionary_decode()
        yield column
        if not hasattr(column, "flatten"):
            return
        column = column.flatten()


def cast(column: pa.Array, element: ElementType) -> tuple[Array, Array]:
    """The numbers, with 0 for a null, and a mask of those that the type cannot hold."""
    dtype = element.dtype
    if pa.types.is_decimal(column.type) and not is_float(dtype) and column.type.scale == 0:
        low, high = (np.iinfo(dtype).min, np.iinfo(dtype).max) if dtype.kind in "iu" else (0, 1)
        bounds = [pa.scalar(int(bound), pa.decimal128(38)) for bound in (low, high)]
        fits = pc.and_(pc.greater_equal(column, bounds[0]), pc.less_equal(column, bounds[1]))
        wide = pa.uint64() if dtype.kind == "u" else pa.int64()
        given = pc.if_else(fits, column, None).cast(wide).fill_null(0).to_numpy()
        return given.astype(dtype), ~mask(fits.fill_null(True))
    if pa.types.is_decimal(column.type) or pa.types.is_null(column.type):
        column = column.cast(pa.float64())
    if column.null_count:
        column = column.fill_null(pa.scalar(0).cast(column.type))
    # `to_numpy` imports pandas, which takes longer than converting a million rows.
    given = mask(column) if pa.types.is_boolean(column.type) else np.from_dlpack(column)
    with np.errstate(all="ignore"):
        values = given.astype(dtype)
        if is_float(dtype) and given.dtype.kind == "f":
            changed = np.isfinite(values) != np.isfinite(given)  # rounding is told once, in a note
        else:
            changed = (values.astype(given.dtype) != given) | ((values < 0) != (given < 0))
    return values, changed


def too_large(element: ElementType) -> str:
    return f"has a value that {element.numpy_name} cannot hold"


def mask(flags: Any) -> Array:
    return np.asarray(flags.to_numpy(zero_copy_only=False))
