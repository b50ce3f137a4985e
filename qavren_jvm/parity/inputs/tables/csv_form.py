"""Finds the delimiter and the header in the first lines of a CSV file.

General sniffers do not know what the model looks for, and skip the rows that spoil their guess.
"""

import csv
import re
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from qavren_jvm._text import counted
from qavren_jvm.errors import InputError
from qavren_jvm.parity.inputs.tables.cells import is_value
from qavren_jvm.parity.inputs.tables.layout import Wanted, plain

QUOTE_REMEDY = 'Put a cell that holds a quote in quotes, and write that quote twice: "5"" disk".'
_DELIMITERS = "\t;,|"
"""In order of preference. Beside tabs or semicolons, commas are likely to be decimal."""
_DECLARATION = re.compile(r'"?sep=([\t -!#-~])"?[,;\s]*', re.IGNORECASE)
_INDEX_NAMES = ("", "unnamed: 0")
"""How pandas heads its index, when it first saves a table and when it saves it again."""


@dataclass(frozen=True)
class CsvForm:
    delimiter: str
    is_spaced: bool
    """Whether a space follows each delimiter, as in "a, b, c"."""
    titles: range
    """The lines above the table, counted from 1."""
    first_line: int
    """The line on which the rows start."""
    names: list[str]
    has_header: bool = True
    has_index: bool = False
    """Whether a column that is not in `names` comes first."""
    is_header_doubtful: bool = False


@dataclass(frozen=True)
class _Record:
    cells: list[str]
    first_line: int
    last_line: int

    @cached_property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell.strip()]

    @cached_property
    def values(self) -> int:
        return sum(map(is_value, self.filled))

    @property
    def is_mostly_values(self) -> bool:
        return 2 * self.values > len(self.filled)

    @property
    def extent(self) -> int:
        """Its width without the empty cells at its end."""
        return next(at for at in range(len(self.cells), 0, -1) if self.cells[at - 1].strip())

    def matches(self, wanted: Wanted) -> int:
        return len(wanted.names.intersection(map(plain, self.filled)))


@dataclass(frozen=True)
class _Reading:
    """The first lines as one delimiter splits them."""

    delimiter: str
    records: list[_Record]
    header: _Record | None


def form_of(lines: list[str], wanted: Wanted) -> CsvForm | None:
    """None for a file that has nothing but empty cells."""
    declared = _DECLARATION.fullmatch(lines[0]) if lines else None
    top = 2 if declared else 1
    if not any(line.strip(f'{_DELIMITERS}" \r\n') for line in lines[top - 1 :]):
        return None
    present = [each for each in _DELIMITERS if any(each in line for line in lines)]
    delimiters = [declared[1]] if declared else present or [","]
    readings = [_read(lines, top, each, wanted) for each in delimiters]
    reading = max(readings, key=lambda each: _merit(each, wanted))
    if not reading.records:
        line = next(at for at, text in enumerate(lines, 1) if '"' in text)
        raise InputError(f"A quote on line {line} is not closed properly.", hint=QUOTE_REMEDY)
    if reading.header is None:
        return _without_header(reading, wanted)
    if len(reading.header.cells) == 1 and not declared:
        reading = _one_column(lines, reading.header, wanted)
    return _with_header(reading, reading.header or reading.records[0], lines, wanted)


def _read(lines: list[str], top: int, delimiter: str, wanted: Wanted) -> _Reading:
    reader = csv.reader(lines[top - 1 :], delimiter=delimiter, skipinitialspace=True, strict=True)
    records, first_line = [], top
    with suppress(csv.Error):  # told when the rows are read, if this is the delimiter
        for cells in reader:
            record = _Record(cells, first_line, top + reader.line_num - 1)
            first_line = record.last_line + 1
            if "".join(cells).strip():
                records.append(record)
    return _Reading(delimiter, records, _header(records, wanted))


def _merit(reading: _Reading, wanted: Wanted) -> tuple[int, int, int]:
    matches = reading.header.matches(wanted) if reading.header else 0
    split = sum(len(record.cells) > 1 for record in reading.records)
    return matches, split, len(reading.records)


def _header(records: list[_Record], wanted: Wanted) -> _Record | None:
    """The likeliest of the records above the first row of values. The first wins a tie."""
    least = min(wanted.width or 2, 2)  # a lone cell is a title, unless one column is enough
    candidates = []
    for record in records:
        is_wide = len(record.filled) >= least
        is_data = is_wide and record.is_mostly_values
        matches = record.matches(wanted)
        if matches or _is_numbered_by_pandas(record, wanted) or (is_wide and not is_data):
            candidates.append(record)
        if is_data or (matches == len(wanted.names) and len(record.filled) > 1):
            break

    def likelihood(record: _Record) -> tuple[int, bool, int]:
        matches = record.matches(wanted)
        return matches, not matches and len(record.filled) == wanted.width, len(record.filled)

    return max(candidates, key=likelihood, default=None)


def _is_numbered_by_pandas(record: _Record, wanted: Wanted) -> bool:
    """The header of a frame without names, after the empty one of its index."""
    is_one_wider = len(record.cells) - 1 == wanted.width
    return is_one_wider and record.cells == ["", *map(str, range(len(record.cells) - 1))]


def _one_column(lines: list[str], header: _Record, wanted: Wanted) -> _Reading:
    """No delimiter shows. It is the comma, unless commas turn out to be decimal."""
    below = [line for line in lines[header.last_line :] if line.strip()]
    delimiter = ";" if all(is_value(line.strip().strip('"')) for line in below) else ","
    return _Reading(delimiter, _read(lines, 1, delimiter, wanted).records, header)


def _with_header(reading: _Reading, header: _Record, lines: list[str], wanted: Wanted) -> CsvForm:
    rows = [each for each in reading.records if each.first_line >= header.first_line]
    names = header.cells[: max(each.extent for each in rows)]
    first = plain(names[0])
    has_index = len(names) > 1 and first in _INDEX_NAMES and first not in wanted.names
    line, delimiter = lines[header.first_line - 1], reading.delimiter
    could_be_values = wanted.is_text or header.values > 0
    is_known = has_index or header.matches(wanted) > 0
    return CsvForm(
        delimiter,
        is_spaced=0 < line.count(delimiter) == line.count(f"{delimiter} "),
        titles=range(reading.records[0].first_line, header.first_line),
        first_line=header.last_line + 1,
        names=[_legible(name) for name in names[has_index:]],
        has_index=has_index,
        is_header_doubtful=could_be_values and not is_known,
    )


def _without_header(reading: _Reading, wanted: Wanted) -> CsvForm:
    records = reading.records
    first = next((each for each in records if each.is_mostly_values), records[0])
    rows = [each for each in records if each.first_line >= first.first_line]
    width = wanted.width or 0
    # Beside one input's own name there can be only a key's, and that needs a header.
    if len(wanted.names) > 1 or not any(each.extent <= width <= len(each.cells) for each in rows):
        cells = counted(len(first.cells), "cell")
        raise InputError(
            f"It has no header, and line {first.first_line}, of {cells}, "
            "cannot be matched with the model's inputs by position.",
            hint="Add a first line that names the columns.",
        )
    return CsvForm(
        reading.delimiter,
        is_spaced=False,
        titles=range(records[0].first_line, first.first_line),
        first_line=first.first_line,
        names=[f"column {number}" for number in range(1, width + 1)],
        has_header=False,
    )


def _legible(name: str) -> str:
    return name.encode(errors="replace").decode()
