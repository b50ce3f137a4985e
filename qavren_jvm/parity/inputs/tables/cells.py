"""The text in a CSV file's cells as values of a model's type, with the rows that cannot be."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from qavren_jvm._model import STRING, Array, ElementType, is_float
from qavren_jvm.parity.inputs.notes import Notes, quoted
from qavren_jvm.parity.inputs.tables.columns import Converted, Fault, cast, mask, too_large

_MISSING = ("", "na", "n/a", "#n/a", "#na", "<na>", "null", "none", r"\n")
"""As pandas, R, Excel and databases write it, in lower case."""
_TRUTH = ("false", "true")
_NUMBER = r"^[+-]?((\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?|nan|inf(inity)?)$"
_THOUSANDS_OR_DECIMAL = r"^[+-]?[1-9]\d{0,2}[.,]\d{3}$"
_SPACE = "[ '\u00a0\u202f]"
_GROUPED = {
    r"^[+-]?\d{1,3}(,\d{3})+\.\d+$": ",",
    r"^[+-]?\d{1,3}(\.\d{3})+,\d+$": r"\.",
    rf"^[+-]?\d{{1,3}}({_SPACE}\d{{3}})+([.,]\d+)?$": _SPACE,
}
"""Numbers whose thousands separator cannot be a decimal mark, and that separator."""
_MINUS = "\N{MINUS SIGN}"

_NOT_UNICODE = "has text that is not UTF-8"
_NOT_A_NUMBER = "has text that is not a plain number"
_AMBIGUOUS = "has a number whose mark may be decimal or for thousands"
_REMEDIES = {
    _NOT_UNICODE: "; save the file as CSV UTF-8",
    _NOT_A_NUMBER: "; write numbers without units or other formatting",
    _AMBIGUOUS: "; write numbers with a decimal point and no thousands separators",
}


def is_value(text: str) -> bool:
    """Whether a cell is something that an input of numbers could take."""
    text = text.strip().lower().replace(_MINUS, "-")
    is_number = any(re.match(pattern, text) for pattern in (_NUMBER, *_GROUPED))
    return is_number or text in _MISSING or text in _TRUTH


@dataclass(frozen=True)
class Cells:
    columns: list[pa.Array]
    lines: Sequence[int]
    """The line on which each row starts."""

    def slice(self, start: int, stop: int) -> "Cells":
        return Cells([column[start:stop] for column in self.columns], self.lines[start:stop])


class CellParser:
    """For one file, whose other numbers tell whether 1,234 has a decimal comma."""

    def __init__(self, name: str, delimiter: str, notes: Notes) -> None:
        self._name, self._delimiter, self._notes = name, delimiter, notes
        self._decimal_marks: set[str] = set()

    def convert(self, cells: Cells, positions: list[int], element: ElementType) -> list[Converted]:
        """All columns at once, so that a wide table costs no more than a long one."""
        texts = pa.concat_arrays([cells.columns[each] for each in positions])
        found = {_NOT_UNICODE: mask(texts.is_null())}
        with_missing = []
        if element is STRING:
            values = texts.fill_null("").to_numpy(zero_copy_only=False)
        else:
            values, missing, faults = self._numbers(texts.fill_null("0"), cells, element)
            found |= faults
            if is_float(element.dtype):
                values[missing] = np.nan
                columns = missing.reshape(len(positions), -1).any(axis=1)
                with_missing = [positions[at] for at in np.flatnonzero(columns)]
            else:
                found["has no value"] = missing
        values = values.reshape(len(positions), -1).T.ravel()
        counts = np.full(len(cells.lines), len(positions))
        return [Converted(values, counts, self._located(found, cells, positions), with_missing)]

    def _numbers(
        self, texts: pa.Array, cells: Cells, element: ElementType
    ) -> tuple[Array, Array, dict[str, Array]]:
        """The values, a mask of the missing ones, and a mask for each fault."""
        empty = mask(pc.equal(texts, ""))
        if empty.any():
            texts = pc.if_else(empty, "0", texts)
        numbers = None if "," in self._decimal_marks else _if_clean(texts, element)
        if numbers is None:
            return self._parsed(texts, empty, cells, element)
        if is_float(element.dtype) and not self._decimal_marks:
            self._ambiguous(texts, ~empty, cells)  # none is, but they may show the decimal mark
        values, changed = cast(numbers, element)
        return values, empty, {too_large(element): changed}

    def _parsed(
        self, texts: pa.Array, empty: Array, cells: Cells, element: ElementType
    ) -> tuple[Array, Array, dict[str, Array]]:
        texts = pc.ascii_lower(pc.utf8_trim_whitespace(texts))
        missing = empty | mask(pc.is_in(texts, pa.array(_MISSING)))
        texts = pc.coalesce(pc.index_in(texts, pa.array(_TRUTH)).cast(texts.type), texts)
        valid = _matches(texts, _NUMBER)
        if not (valid | missing).all():
            texts = _unformatted(texts)
            valid = _matches(texts, _NUMBER)
        ambiguous = self._ambiguous(texts, valid, cells)
        faults = {_NOT_A_NUMBER: ~valid & ~missing, _AMBIGUOUS: ambiguous}
        texts = pc.replace_substring(pc.if_else(valid & ~ambiguous, texts, "0"), ",", ".")
        if is_float(element.dtype):
            numbers = texts.cast(pa.float64())
        else:  # a double would round large integers, such as hashes
            whole = pc.replace_substring_regex(texts, r"^\+|\.0*$", "")
            exact = _matches(whole, r"^-?\d{1,30}$")
            numbers = pc.if_else(exact, whole, "0").cast(pa.decimal128(38))
            faults["has text that is not a whole number"] = ~exact
        values, faults[too_large(element)] = cast(numbers, element)
        return values, missing, faults

    def _ambiguous(self, texts: pa.Array, valid: Array, cells: Cells) -> Array:
        """The numbers such as 1,234 that the decimal marks of the others do not settle."""
        comma, point = (mask(pc.match_substring(texts, mark)) for mark in ",.")
        if not (comma | point).any():
            return comma
        unclear = _matches(texts, _THOUSANDS_OR_DECIMAL)
        for mark, has_it in ((",", comma), (".", point)):
            if (has_it & valid & ~unclear).any():
                self._decimal_marks.add(mark)
        if "," in self._decimal_marks:
            self._notes.add("decimal commas", f"Commas in the numbers of {self._name} are decimal.")
            return unclear if "." in self._decimal_marks else unclear & point
        if self._delimiter == ";" and not self._decimal_marks and (unclear & point).any():
            self._note_point(texts, int((unclear & point).argmax()), cells)
        return unclear & comma

    def _note_point(self, texts: pa.Array, at: int, cells: Cells) -> None:
        """Semicolons hint at a country in which the point marks thousands."""
        line = cells.lines[at % len(cells.lines)]
        self._notes.add(
            "decimal points",
            f"The point in {texts[at]} on line {line} of {self._name} is read as decimal. "
            "If it marks thousands, save the file without thousands separators.",
        )

    def _located(self, found: dict[str, Array], cells: Cells, positions: list[int]) -> list[Fault]:
        faults = []
        for description, flags in found.items():
            by_column = flags.reshape(len(positions), -1)
            for at in np.flatnonzero(by_column.any(axis=1)):
                row = int(by_column[at].argmax())
                text = cells.columns[positions[at]][row].as_py()
                place = f"on line {cells.lines[row]} of {self._name}"
                example = f"{quoted(text)} {place}" if text else place
                remark = f" ({example}{_REMEDIES.get(description, '')})"
                faults.append(Fault(positions[at], description, by_column[at], remark))
        return faults


def _if_clean(texts: pa.Array, element: ElementType) -> pa.Array | None:
    """Most files have only plain numbers, which need none of the slow patterns."""
    with suppress(pa.ArrowInvalid):
        if is_float(element.dtype):
            return texts.cast(pa.float64())
        if pc.all(pc.ascii_is_decimal(pc.ascii_ltrim(texts, "-"))).as_py():  # not 0x1F
            return texts.cast(pa.int64())
    return None


def _unformatted(texts: pa.Array) -> pa.Array:
    texts = pc.replace_substring(texts, _MINUS, "-")
    for pattern, separator in _GROUPED.items():
        if (grouped := _matches(texts, pattern)).any():
            texts = pc.if_else(grouped, pc.replace_substring_regex(texts, separator, ""), texts)
    return texts


def _matches(texts: pa.Array, pattern: str) -> Array:
    return mask(pc.match_substring_regex(texts, pattern))
