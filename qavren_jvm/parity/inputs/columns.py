"""One Arrow column as values of a model's type, with the rows that cannot be."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from qavren_jvm._model import STRING, Array, ElementType, is_float
from qavren_jvm.errors import InputError

_NUMBER = r"^[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|nan|inf(inity)?)$"
_TRUTH = pa.array(["true", "false"])


@dataclass(frozen=True)
class Converted:
    values: Array
    """All rows' values, one after another."""
    counts: Array
    """How many values each row has."""
    faults: dict[str, Array]
    """For each fault, a mask of the rows that have it."""

    @cached_property
    def starts(self) -> Array:
        return np.asarray(np.cumsum(self.counts) - self.counts)

    def block(self, rows: Array) -> Array:
        return np.take(self.values, self.starts[rows, None] + np.arange(self.counts[rows[0]]))


def leaf_type(arrow_type: pa.DataType) -> pa.DataType:
    while hasattr(arrow_type, "value_type"):  # lists and dictionaries
        arrow_type = arrow_type.value_type
    return arrow_type


def require_fit(name: str, arrow_type: pa.DataType, element: ElementType, untyped: bool) -> None:
    leaf, types = leaf_type(arrow_type), pa.types
    is_text = types.is_string(leaf) or types.is_large_string(leaf) or leaf == pa.string_view()
    kinds = (types.is_integer, types.is_floating, types.is_boolean, types.is_decimal)
    fits = is_text if element is STRING else any(is_kind(leaf) for is_kind in kinds)
    if not (fits or untyped or types.is_null(leaf)):
        raise InputError(
            f"Column {name!r} is {arrow_type} in every row, but the model takes {element.name}.",
            hint="Convert the column as your service does, and save it again.",
        )


def convert(column: pa.Array, element: ElementType, untyped: bool) -> Converted:
    rows = len(column)
    owners, nulls = np.arange(rows), np.zeros(rows, bool)
    for level in _levels(column):
        column = level
        nulls[owners[_mask(level.is_null())]] = True
        if hasattr(level, "flatten"):
            owners = np.repeat(owners, pc.list_value_length(level).fill_null(0).to_numpy())
    found: dict[str, Array] = {}
    if element is STRING:
        values = column.cast(pa.large_string()).fill_null("").to_numpy(zero_copy_only=False)
    else:
        values, found = _parsed(column, element) if untyped else _cast(column, element)
    faults = {"has a null": nulls}
    for fault, mask in found.items():
        faults[fault] = np.bincount(owners[mask], minlength=rows).astype(bool)
    return Converted(values, np.bincount(owners, minlength=rows), faults)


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


def _parsed(text: pa.Array, element: ElementType) -> tuple[Array, dict[str, Array]]:
    text = pc.utf8_lower(pc.utf8_trim_whitespace(text))
    truth = pc.index_in(text, _TRUTH)
    text = pc.coalesce(pc.subtract(1, truth).cast(pa.string()), text)
    valid, empty = pc.match_substring_regex(text, _NUMBER), _mask(pc.equal(text, ""))
    text = pc.if_else(valid, text, "0")
    if is_float(element.dtype):
        values, faults = _cast(text.cast(pa.float64()), element)
    else:  # a double would round large integers, such as hashes
        whole = pc.replace_substring_regex(text, r"^\+|\.0*$", "")
        exact = pc.match_substring_regex(whole, r"^-?\d{1,30}$")
        values, faults = _cast(pc.if_else(exact, whole, "0").cast(pa.decimal128(38)), element)
        faults["has text that is not a whole number"] = ~_mask(exact)
    not_numbers = "has text that is not a number with a decimal point and no separators"
    return values, faults | {"is empty": empty, not_numbers: ~_mask(valid) & ~empty}


def _cast(column: pa.Array, element: ElementType) -> tuple[Array, dict[str, Array]]:
    dtype = element.dtype
    if pa.types.is_decimal(column.type) and not is_float(dtype) and column.type.scale == 0:
        low, high = (np.iinfo(dtype).min, np.iinfo(dtype).max) if dtype.kind in "iu" else (0, 1)
        bounds = [pa.scalar(int(bound), pa.decimal128(38)) for bound in (low, high)]
        fits = pc.and_(pc.greater_equal(column, bounds[0]), pc.less_equal(column, bounds[1]))
        wide = pa.uint64() if dtype.kind == "u" else pa.int64()
        given = pc.if_else(fits, column, None).cast(wide).fill_null(0).to_numpy()
        return given.astype(dtype), {_too_large(element): ~_mask(fits.fill_null(True))}
    if pa.types.is_decimal(column.type) or pa.types.is_null(column.type):
        column = column.cast(pa.float64())
    if column.null_count:
        column = column.fill_null(pa.scalar(0).cast(column.type))
    given = column.to_numpy(zero_copy_only=False)
    with np.errstate(all="ignore"):
        values = given.astype(dtype)
        if is_float(dtype) and given.dtype.kind == "f":
            changed = np.isfinite(values) != np.isfinite(given)  # rounding is told once, in a note
        else:
            changed = (values.astype(given.dtype) != given) | ((values < 0) != (given < 0))
    return values, {_too_large(element): changed}


def _too_large(element: ElementType) -> str:
    return f"has a value that {element.numpy_name} cannot hold"


def _mask(flags: Any) -> Array:
    mask: Array = flags.to_numpy(zero_copy_only=False)
    return mask
