"""Streams the rows of a CSV file as text, and tells what it skipped or could not read."""

import gzip
import io
import itertools
import json
from collections.abc import Iterator
from pathlib import Path

from qavren_jvm.parity.inputs.case import LeftOut
from qavren_jvm.parity.inputs.notes import Notes, line_range, quoted
from qavren_jvm.parity.inputs.tables.cells import Cells
from qavren_jvm.parity.inputs.tables.csv_form import QUOTE_REMEDY, CsvForm, form_of
from qavren_jvm.parity.inputs.tables.csv_rows import RowSplitter, long_cells
from qavren_jvm.parity.inputs.tables.layout import Wanted
from qavren_jvm.parity.inputs.tables.table_files import BATCH_ROWS

_HEAD_LINES = 50


class CsvFile:
    def __init__(self, path: Path, name: str, notes: Notes) -> None:
        self._name, self._notes = name, notes
        self._file = _open(path)
        self._head: list[str] = []

    def close(self) -> None:
        self._file.close()

    def read_form(self, wanted: Wanted) -> CsvForm | None:
        for line in self._file:  # however many empty lines come first
            self._head.append(line)
            if line.strip(',;" \t\r\n'):
                break
        self._head += itertools.islice(self._file, _HEAD_LINES)
        with long_cells():
            return form_of(self._head, wanted)

    def read_rows(self, form: CsvForm) -> Iterator[Cells | LeftOut]:
        rows = RowSplitter(form, self._file)
        for block in rows.blocks("".join(self._head[form.first_line - 1 :])):
            for start in range(0, len(block.lines), BATCH_ROWS):
                yield block.slice(start, start + BATCH_ROWS)
        self._add_notes(form, rows)
        yield from self._left_out(form, rows)

    def _left_out(self, form: CsvForm, rows: RowSplitter) -> Iterator[LeftOut]:
        if rows.misquoted:
            why = "a quote that opens there is not closed properly"
            yield LeftOut(f"{rows.misquoted} of {self._name}", why, QUOTE_REMEDY)
        if rows.ragged:
            yield LeftOut(
                f"{rows.ragged} of {self._name}",
                f"the number of cells is not the table's {rows.width}",
                f"Give every row each column, and quote a cell that holds {form.delimiter!r}.",
            )
        if form.is_header_doubtful:
            yield LeftOut(
                f"line {form.first_line - 1} of {self._name}",
                "it was taken for the header, though it could be a row of values",
                "If it is the header, name its columns with --columns. If not, add a header.",
                is_data=False,
            )

    def _add_notes(self, form: CsvForm, rows: RowSplitter) -> None:
        name, add = self._name, self._notes.add
        if form.titles:
            lines = line_range(form.titles[0], form.titles[-1])
            title = quoted(self._head[form.titles[0] - 1].strip())
            add("titles", f"Skipped as a title: {lines} of {name}, which starts {title}.")
        if not form.has_header:
            add("headers", f"There is no header in {name}, so line {form.first_line} is a row.")
        if form.has_index:
            add("indexes", f"The nameless first column of {name} is taken for an index, not fed.")
        if rows.empty:
            add(
                "empty rows",
                f"Skipped as empty: {rows.empty} of {name}. A row whose values are all missing "
                "looks the same; write NaN in it to have it compared.",
            )
        if rows.spanning:
            add(
                "line breaks",
                f"Quotes join several lines into one row: {rows.spanning} of {name}.",
            )


def _open(path: Path) -> io.TextIOWrapper:
    raw = gzip.GzipFile(path) if path.suffix.lower() == ".gz" else path.open("rb")
    try:
        encoding = json.detect_encoding(raw.peek(4)[:4])  # UTF-8, -16 or -32, with a BOM or not
    except BaseException:
        raw.close()
        raise
    # Bytes of another encoding do harm only in a cell that is fed, and are reported there.
    return io.TextIOWrapper(raw, encoding, errors="surrogateescape", newline="")
