"""Splits the lines of a CSV file into cells, and accounts for each line that is not a row."""

import csv
import io
import itertools
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TextIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from qavren_jvm.parity.inputs.notes import line_range
from qavren_jvm.parity.inputs.tables.cells import Cells
from qavren_jvm.parity.inputs.tables.columns import mask
from qavren_jvm.parity.inputs.tables.csv_form import CsvForm

_BLOCK_CHARACTERS = 1 << 20
_LONGEST_CELL = 16 << 20
_PLACES_NAMED = 5


class Places:
    """The first few stretches of lines that have something in common, and how many more do."""

    def __init__(self) -> None:
        self._first: list[str] = []
        self._more = 0

    def add(self, first_line: int, last_line: int) -> None:
        if len(self._first) < _PLACES_NAMED:
            self._first.append(line_range(first_line, last_line))
        else:
            self._more += 1

    def __bool__(self) -> bool:
        return bool(self._first)

    def __str__(self) -> str:
        return ", ".join(self._first) + (f" and {self._more:,} more" if self._more else "")


class RowSplitter:
    """Arrow's parser is fast, but knows no lines and lets an open quote swallow rows.

    So it gets the blocks in which every line is one whole row, and Python's gets the others.
    """

    def __init__(self, form: CsvForm, file: TextIO) -> None:
        self._form, self._file = form, file
        self._next_line = form.first_line
        self.width = len(form.names) + form.has_index
        self.ragged, self.misquoted = Places(), Places()
        self.empty, self.spanning = Places(), Places()

    def blocks(self, read_ahead: str) -> Iterator[Cells]:
        while block := read_ahead + self._file.read(_BLOCK_CHARACTERS) + self._file.readline():
            read_ahead = ""
            cells = self._by_arrow(block) or self._by_python(block)
            yield Cells(cells.columns[self._form.has_index :], cells.lines)

    def _by_arrow(self, block: str) -> Cells | None:
        delimiter, names = self._form.delimiter, list(map(str, range(self.width)))
        if self._form.is_spaced:
            return None
        try:
            content = block.encode()
            if b'"' in content and not _quotes_close_in_line(content, delimiter):
                return None
            table = pyarrow.csv.read_csv(
                pa.py_buffer(content),
                pyarrow.csv.ReadOptions(
                    column_names=names, use_threads=False, block_size=len(content) + 1
                ),
                pyarrow.csv.ParseOptions(delimiter=delimiter, ignore_empty_lines=False),
                pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
            )
        except (UnicodeEncodeError, pa.ArrowInvalid):
            return None
        columns = [each.combine_chunks() for each in table.columns]
        if _has_empty_row(columns):
            return None
        lines = range(self._next_line, self._next_line + len(table))
        self._next_line = lines.stop
        return Cells(columns, lines)

    def _by_python(self, block: str) -> Cells:
        """Reads on in the file if the block ends inside a row."""
        own_lines = io.StringIO(block, newline="").readlines()
        reader = csv.reader(
            itertools.chain(own_lines, self._file),
            delimiter=self._form.delimiter,
            skipinitialspace=self._form.is_spaced,
            strict=True,
        )
        texts: list[str] = []
        start, lines = self._next_line, []
        with long_cells():
            while reader.line_num < len(own_lines):
                line = start + reader.line_num
                try:
                    cells = next(reader)
                except csv.Error:  # the reader goes on from the next line
                    self.misquoted.add(line, start + reader.line_num - 1)
                    continue
                if self._is_row(cells, line, start + reader.line_num - 1):
                    texts += cells[: self.width]
                    lines.append(line)
        self._next_line = start + reader.line_num
        return Cells([_as_arrow(texts[at :: self.width]) for at in range(self.width)], lines)

    def _is_row(self, cells: list[str], line: int, last_line: int) -> bool:
        width = self.width
        if cells == [""] and width == 1:  # `""`, as pandas writes a missing value
            return True
        if not "".join(cells).strip():
            if len(cells) > 1 or width == 1:  # otherwise it cannot have been a row
                self.empty.add(line, last_line)
            return False
        if len(cells) < width or "".join(cells[width:]).strip():
            self.ragged.add(line, last_line)
            return False
        if last_line > line:
            self.spanning.add(line, last_line)
        return True


@contextmanager
def long_cells() -> Iterator[None]:
    """The limit belongs to the whole process, so it is raised only while lines are parsed."""
    before = csv.field_size_limit(_LONGEST_CELL)
    try:
        yield
    finally:
        csv.field_size_limit(before)


def _quotes_close_in_line(content: bytes, delimiter: str) -> bool:
    end = rf"\x{ord(delimiter):02x}\r\n"
    cell = rf'(?:"(?:[^"\r\n]|"")*"|[^"{end}][^{end}]*|)'
    pattern = rf"^(?:{cell}[{end}])*{cell}$"
    return bool(pc.match_substring_regex(pa.scalar(content), pattern).as_py())


def _has_empty_row(columns: list[pa.Array]) -> bool:
    empty = np.ones(len(columns[0]), bool)
    for column in columns:
        empty &= mask(pc.or_(pc.equal(column, ""), pc.utf8_is_space(column)))
        if not empty.any():
            return False
    return True


def _as_arrow(texts: list[str]) -> pa.Array:
    """A cell that could not be decoded becomes null."""
    try:
        return pa.array(texts, pa.string())
    except UnicodeEncodeError:
        return pa.array([text if _is_unicode(text) else None for text in texts], pa.string())


def _is_unicode(text: str) -> bool:
    return text.encode(errors="ignore").decode() == text
