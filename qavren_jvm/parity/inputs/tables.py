"""Turns the batches of a table into feeds."""

import math
from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa

from qavren_jvm._model import Array, Signature, ValueInfo, is_float
from qavren_jvm._report import RowTally
from qavren_jvm._report.rows import Misfit, Row
from qavren_jvm.errors import InputError
from qavren_jvm.parity.inputs import columns
from qavren_jvm.parity.inputs.case import Batching, Case, TableRows
from qavren_jvm.parity.inputs.layout import TableLayout
from qavren_jvm.parity.inputs.table_files import BATCH_ROWS, UNTYPED

_ELEMENTS_PER_RUN = 1 << 16


def read(
    batches: Iterable[pa.RecordBatch], signature: Signature, layout: TableLayout, notes: list[str]
) -> Iterator[TableRows]:
    feeder, position = None, 0
    for batch in batches:
        if feeder is None or feeder.schema != batch.schema:
            feeder = Feeder(batch.schema, signature, layout)
            notes += [note for note in feeder.notes if note not in notes]
        for start in range(0, len(batch), BATCH_ROWS):
            yield feeder.rows(batch.slice(start, BATCH_ROWS), position + start)
        position += len(batch)


class Feeder:
    """Raises `InputError` for a table whose columns cannot fit, whatever their rows hold."""

    def __init__(self, schema: pa.Schema, signature: Signature, layout: TableLayout) -> None:
        self.schema, self._inputs = schema, signature.inputs
        self._untyped = UNTYPED in (schema.metadata or {})
        self._key = layout.key_column(schema.names)
        self._columns = layout.columns_of(signature, schema.names)
        self.notes: list[str] = []
        for name, info in signature.inputs.items():
            if info.value_type.kind != "tensor" or not info.shape:
                raise InputError(f"Input {name!r} is a {info}, which has no axis for rows.")
            self._check_columns(info)
        first_sizes = (info.shape[0] for info in signature.inputs.values())
        self._fixed_size = next((size or 1 for size in first_sizes if isinstance(size, int)), None)
        self._batch_size = self._fixed_size or layout.batch_size
        chosen = Batching.CHOSEN if layout.batch_size else Batching.FREE
        self._batching = Batching.FIXED if self._fixed_size else chosen

    def rows(self, batch: pa.RecordBatch, position: int) -> TableRows:
        def key_of(at: int) -> object:
            return batch[self._key][at].as_py() if self._key else None

        tally, usable = RowTally(read=len(batch)), np.ones(len(batch), bool)
        converted: dict[str, list[columns.Converted]] = {}
        for name, names in self._columns.items():
            info = self._inputs[name]
            element = info.value_type.element
            parts = [columns.convert(batch[each], element, self._untyped) for each in names]
            converted[name] = parts
            faults = [
                (f"Column {column!r} {fault}", mask)
                for column, part in zip(names, parts, strict=True)
                for fault, mask in part.faults.items()
            ]
            sound = ~np.any([mask for _, mask in faults], axis=0)
            misshapen = ~_fills(info, np.sum([part.counts for part in parts], axis=0)) & sound
            unfilled = f"The values of {names} do not fill the input {name!r}, a {info},"
            faults.append((unfilled, misshapen))
            for fault, mask in faults:
                if count := int(np.count_nonzero(mask)):
                    first = int(mask.argmax())
                    tally.misfits[fault] = Misfit(Row(first, key_of(first), 0.0, False), count)
                    usable &= ~mask
        return TableRows(
            list(self._cases(converted, usable, position)), tally, key_of, self._batching
        )

    def _cases(
        self, converted: dict[str, list[columns.Converted]], usable: Array, position: int
    ) -> Iterator[tuple[Case, Array]]:
        """Rows whose lists have the same lengths run together."""
        parts = [part for each in converted.values() for part in each]
        groups = np.zeros(len(usable), np.intp)
        if varying := [part.counts for part in parts if np.ptp(part.counts)]:
            groups = np.unique(np.stack(varying, axis=1), axis=0, return_inverse=True)[1].ravel()
        for group in np.unique(groups[usable]):
            members = np.flatnonzero(usable & (groups == group))
            width = sum(int(part.counts[members[0]]) for part in parts)
            size = self._batch_size or max(1, _ELEMENTS_PER_RUN // max(width, 1))
            for start in range(0, len(members), size):
                picked = members[start : start + size]
                fed = np.resize(picked, self._fixed_size or len(picked))
                inputs = self._inputs.items()
                feed = {name: _tensor(info, converted[name], fed) for name, info in inputs}
                yield Case(f"the batch from row {position + picked[0]}", feed), picked

    def _check_columns(self, info: ValueInfo) -> None:
        element, names = info.value_type.element, self._columns[info.name]
        if len(names) > 1:
            listed = ", ".join(names)
            self.notes.append(f"Input {info.name!r} takes the columns {listed}, in that order.")
        rounded = []
        for name in names:
            arrow_type = self.schema.field(name).type
            columns.require_fit(name, arrow_type, element, self._untyped)
            leaf = columns.leaf_type(arrow_type)
            wider = pa.types.is_floating(leaf) and leaf.bit_width > element.bits
            if is_float(element.dtype) and (wider or pa.types.is_decimal(leaf)):
                rounded.append(name)
        if rounded:
            listed = ", ".join(rounded)
            self.notes.append(f"Rounded to {element.numpy_name}, for both sides: {listed}.")


def _fills(info: ValueInfo, counts: Array) -> Array:
    """Which rows have as many values as the input needs, with at most one size left free."""
    fixed = math.prod(size for size in info.shape[1:] if isinstance(size, int))
    free = sum(not isinstance(size, int) for size in info.shape[1:])
    if free > 1:
        raise InputError(
            f"Input {info.name!r} is a {info}, whose sizes a row's values cannot tell.",
            hint="Pin all but one in free_dimension_overrides.",
        )
    fits: Array = counts % max(fixed, 1) == 0 if free else counts == fixed
    return fits


def _tensor(info: ValueInfo, parts: list[columns.Converted], rows: Array) -> Array:
    blocks = [part.block(rows) for part in parts]
    shape = [size if isinstance(size, int) else -1 for size in info.shape[1:]]
    return np.concatenate(blocks, axis=1).reshape(len(rows), *shape)
