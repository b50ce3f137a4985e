"""Turns one table after another into feeds, and names the rows that cannot be fed."""

import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from qavren_jvm._model import Array, ElementType, Signature, is_float
from qavren_jvm._report import RowTally
from qavren_jvm._report.rows import Misfit, Row
from qavren_jvm.errors import InputError
from qavren_jvm.parity.inputs.case import LeftOut, TableRows
from qavren_jvm.parity.inputs.notes import Notes, some_of
from qavren_jvm.parity.inputs.tables import columns, table_files
from qavren_jvm.parity.inputs.tables.batching import Batcher, fills
from qavren_jvm.parity.inputs.tables.cells import CellParser
from qavren_jvm.parity.inputs.tables.columns import Converted, Fault
from qavren_jvm.parity.inputs.tables.csv_files import CsvFile
from qavren_jvm.parity.inputs.tables.layout import ColumnChooser, Header, TableLayout
from qavren_jvm.parity.inputs.tables.table_files import BATCH_ROWS

_FAULTS_NAMED = 20


@dataclass(frozen=True)
class Selection:
    """The columns of one table that are used, by position."""

    header: Header
    inputs: dict[str, list[int]]
    key: int | None

    def names(self, positions: Iterable[int]) -> str:
        return some_of([self.header.names[each] for each in positions])


@dataclass(frozen=True)
class _Stretch:
    selection: Selection
    length: int
    converted: dict[str, list[Converted]]
    keys: pa.Array | None

    def key_of(self, at: int) -> object:
        return None if self.keys is None else self.keys[at].as_py()


class TableReader:
    """Raises `InputError` for a table that cannot be read, or whose columns cannot fit."""

    def __init__(self, signature: Signature, layout: TableLayout, notes: Notes) -> None:
        self._inputs, self._notes = signature.inputs, notes
        self._batcher = Batcher(signature, layout.batch_size)
        self._chooser = ColumnChooser(signature, layout, notes)
        self._wordings: dict[tuple[str, str], str] = {}

    def from_memory(self, table: Any) -> Iterator[TableRows]:
        return self.from_batches(table_files.from_memory(table))

    def from_parquet(self, path: Path, name: str) -> Iterator[TableRows]:
        return self.from_batches(table_files.from_parquet(path), f" of {name}")

    def from_batches(
        self, batches: Iterable[pa.RecordBatch], source: str = ""
    ) -> Iterator[TableRows]:
        schema, position = None, 0
        with _reading():
            for whole in batches:
                if whole.schema != schema:
                    schema, selection = whole.schema, self.select(whole.schema)
                for start in range(0, len(whole), BATCH_ROWS):
                    batch = whole.slice(start, BATCH_ROWS)
                    converted = self._convert(selection, batch, columns.convert)
                    keys = None if selection.key is None else batch.column(selection.key)
                    stretch = _Stretch(selection, len(batch), converted, keys)
                    yield self._rows(stretch, position, source)
                    position += len(batch)

    def from_csv(self, path: Path, name: str) -> Iterator[TableRows | LeftOut]:
        with _reading(), closing(CsvFile(path, name, self._notes)) as file:
            if not (form := file.read_form(self._chooser.wanted)):
                return
            if form.has_header:
                selection = self._select(Header(form.names))
            else:
                every = list(range(len(form.names)))
                selection = Selection(Header(form.names), dict.fromkeys(self._inputs, every), None)
            parser, position = CellParser(name, form.delimiter, self._notes), 0
            for cells in file.read_rows(form):
                if isinstance(cells, LeftOut):
                    yield cells
                    continue
                converted = self._convert(selection, cells, parser.convert)
                keys = None if selection.key is None else cells.columns[selection.key]
                stretch = _Stretch(selection, len(cells.lines), converted, keys)
                yield self._rows(stretch, position, f" of {name}")
                position += stretch.length

    def select(self, schema: pa.Schema) -> Selection:
        selection, types = self._select(Header(schema.names)), schema.types
        for name, positions in selection.inputs.items():
            element = self._inputs[name].value_type.element
            for each in positions:
                columns.require_fit(selection.header.names[each], types[each], element)
            if rounded := [each for each in positions if _is_rounded(types[each], element)]:
                listed = selection.names(rounded)
                note = f"Rounded to {element.numpy_name}, for both sides: {listed}."
                self._notes.add("rounding", note)
        return selection

    def _select(self, header: Header) -> Selection:
        selection = Selection(header, self._chooser.columns(header), self._chooser.key(header))
        for name, positions in selection.inputs.items():
            if len(positions) > 1:
                listed = selection.names(positions)
                note = f"Input {name!r} takes the columns {listed}, in that order."
                self._notes.add("the choice of columns", note)
        return selection

    def _convert(
        self,
        selection: Selection,
        batch: Any,
        convert: Callable[[Any, list[int], ElementType], list[Converted]],
    ) -> dict[str, list[Converted]]:
        converted = {
            name: convert(batch, positions, self._inputs[name].value_type.element)
            for name, positions in selection.inputs.items()
        }
        parts = [part for each in converted.values() for part in each]
        if missing := [column for part in parts for column in part.with_missing]:
            self._notes.add_missing(selection.names(missing))
        return converted

    def _rows(self, stretch: _Stretch, position: int, source: str) -> TableRows:
        tally, usable = RowTally(read=stretch.length), np.ones(stretch.length, bool)
        for wording, rows in self._faults(stretch).items():
            first = int(rows.argmax())
            row = Row(first, stretch.key_of(first), 0.0, False)
            tally.misfits[wording] = Misfit(row, int(np.count_nonzero(rows)))
            usable &= ~rows
        cases = list(self._batcher.cases(stretch.converted, usable, position, source))
        return TableRows(cases, tally, stretch.key_of, self._batcher.batching)

    def _faults(self, stretch: _Stretch) -> dict[str, Array]:
        """For the wording of each fault, a mask of the rows that have it."""
        found: dict[str, Array] = {}
        selection = stretch.selection
        for name, parts in stretch.converted.items():
            info = self._inputs[name]
            misshapen = ~fills(info, np.sum([part.counts for part in parts], axis=0))
            for fault in (fault for part in parts for fault in part.faults):
                wording = self._wording(selection.header.names[fault.column], fault)
                found[wording] = fault.rows | found.get(wording, False)
                misshapen &= ~fault.rows
            if misshapen.any():
                listed = some_of(
                    [repr(selection.header.names[at]) for at in selection.inputs[name]]
                )
                found[f"The values of {listed} do not fill the input {name!r}, a {info},"] = (
                    misshapen
                )
        return found

    def _wording(self, column: str, fault: Fault) -> str:
        """The same in every batch, since tallies add up by it, and one of a bounded number."""
        key = column, fault.description
        if key not in self._wordings and len(self._wordings) >= _FAULTS_NAMED:
            return f"A further column {fault.description}"
        wording = f"Column {column!r} {fault.description}{fault.example}"
        return self._wordings.setdefault(key, wording)


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (OSError, EOFError, ValueError, OverflowError, zlib.error, pa.ArrowException) as problem:
        raise InputError(f"It cannot be read: {problem}") from problem


def _is_rounded(arrow_type: pa.DataType, element: ElementType) -> bool:
    leaf = columns.leaf_type(arrow_type)
    wider = pa.types.is_floating(leaf) and leaf.bit_width > element.bits
    return is_float(element.dtype) and bool(wider or pa.types.is_decimal(leaf))
