"""Compares one output of Java with Python's."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from qavren_jvm.dtypes import Array, is_float
from qavren_jvm.parity.statistics import INFINITE_DECADE, ZERO_DECADE, Difference, Extreme
from qavren_jvm.parity.tolerance import Tolerance, Tolerances, tolerance_for

_CHUNK = 1 << 15  # elements, so that every temporary stays in the processor's cache
_ABSENT = object()


class RowMarks:
    """For a batch of table rows: each row's largest error beyond tolerance, and its label flips."""

    def __init__(self, rows: int) -> None:
        self.errors = np.zeros(rows)
        self.flipped = np.zeros(rows, bool)


def compare_outputs(
    java: Mapping[str, Any],
    python: Mapping[str, Any],
    tolerances: Tolerances = None,
    case: str = "",
    marks: RowMarks | None = None,
) -> dict[str, Difference]:
    differences = {}
    for name in {**python, **java}:
        comparison = _Comparison(tolerance_for(name, tolerances), case, marks)
        comparison.values(java.get(name, _ABSENT), python.get(name, _ABSENT), ())
        differences[name] = comparison.found
    return differences


class _Comparison:
    def __init__(self, tolerance: Tolerance, case: str, marks: RowMarks | None) -> None:
        self._tolerance, self._case, self._marks = tolerance, case, marks
        self.found = Difference()

    def values(self, java: Any, python: Any, path: tuple[int | str, ...]) -> None:
        if type(java) is not type(python):
            self._mismatch(path, "type", _kind(java), _kind(python))
        elif isinstance(java, np.ndarray):
            self._tensors(java, python, path)
        elif isinstance(java, dict):
            self._maps([java], [python], path)
        elif java is None:
            return
        elif len(java) != len(python):
            self._mismatch(path, "length", len(java), len(python))
        elif java and all(isinstance(item, dict) for item in (*java, *python)):
            self._maps(java, python, path)
        else:
            for index, pair in enumerate(zip(java, python, strict=True)):
                self.values(*pair, (*path, index))

    def _mismatch(self, path: tuple[int | str, ...], what: str, java: Any, python: Any) -> None:
        where = f" at {list(path)}" if path else ""
        text = f"{what}{where}: {java!s:.200} in Java, {python!s:.200} in Python"
        self.found.mismatch = self.found.mismatch or text
        self.found.passing_atol = math.inf
        if self._marks:
            self._marks.errors[_rows_at(path)] = math.inf

    def _maps(self, java: list[Any], python: list[Any], path: tuple[int | str, ...]) -> None:
        """Maps with the same keys, as ZipMap makes them, are compared as one matrix."""
        keys = python[0].keys()
        if all(each.keys() == keys for each in (*java, *python)):
            both = _matrix([*java, *python], list(keys))
            self._tensors(both[: len(java)], both[len(java) :], path, list(keys))
        elif len(java) == 1:
            self._mismatch(path, "keys", sorted(java[0]), sorted(keys))
        else:
            for index, pair in enumerate(zip(java, python, strict=True)):
                self.values(*pair, (*path, index))

    def _tensors(
        self, java: Array, python: Array, path: tuple[int | str, ...], keys: Sequence[Any] = ()
    ) -> None:
        if java.dtype != python.dtype:
            return self._mismatch(path, "dtype", java.dtype, python.dtype)
        if java.shape != python.shape:
            return self._mismatch(path, "shape", java.shape, python.shape)
        by_row = self._marks and not path and java.shape[:1] == self._marks.errors.shape
        tensors = _Tensors(java, python, self._tolerance, self._marks if by_row else None)
        found = tensors.compare(self._case, path, keys)
        if self._marks and not by_row and not found.agrees:  # one item a row, or none to blame
            self._marks.errors[_rows_at(path)] = math.inf
        return self.found.merge(found)


def _rows_at(path: tuple[int | str, ...]) -> slice:
    return slice(int(path[0]), int(path[0]) + 1) if path else slice(None)


class _Tensors:
    """Two arrays of one dtype and shape."""

    def __init__(
        self, java: Array, python: Array, tolerance: Tolerance, marks: RowMarks | None
    ) -> None:
        self._shape, self._marks = java.shape, marks
        self._java, self._python = np.ravel(java), np.ravel(python)
        self._is_float = is_float(java.dtype)
        self._found = Difference(elements=java.size)
        if self._is_float:
            self._found.atol, self._found.rtol = tolerance.bounds(java.dtype)
        self._largest: dict[str, tuple[float, int]] = {}

    def compare(self, case: str, path: tuple[int | str, ...], keys: Sequence[Any]) -> Difference:
        found = self._found
        java_bits, python_bits = _bits(self._java), _bits(self._python)
        with np.errstate(all="ignore"):
            for start in range(0, len(java_bits), _CHUNK):
                chunk = slice(start, start + _CHUNK)
                unequal = np.flatnonzero(java_bits[chunk] != python_bits[chunk])
                if len(unequal):
                    java, python = self._java[chunk][unequal], self._python[chunk][unequal]
                    self._measure(java, python, unequal + start)
        for name, (error, position) in self._largest.items():
            index: list[Any] = list(map(int, np.unravel_index(position, self._shape)))
            if keys:
                index[-1] = keys[index[-1]]
            values = self._java.item(position), self._python.item(position)
            setattr(found, name, Extreme(error, case, (*path, *index), *values))
        if found.unequal and self._is_float and self._shape[-1:] > (1,):
            self._count_flips()
        return found

    def _measure(self, java: Array, python: Array, positions: Array) -> None:
        found = self._found
        if self._is_float:
            errors, beyond = self._float_errors(java, python, positions)
        else:
            errors, beyond = _exact_errors(java, python), slice(None)
            found.passing_atol = math.inf
        self._keep_largest("max_absolute", errors, positions)
        decades = np.log10(errors, dtype=np.float32).clip(ZERO_DECADE, INFINITE_DECADE)
        counts = np.bincount((decades - ZERO_DECADE).astype(np.intp))
        found.histogram.update({ZERO_DECADE + int(i): int(counts[i]) for i in counts.nonzero()[0]})
        found.unequal += len(positions)
        found.beyond += len(failing := positions[beyond])
        if self._marks:
            per_row = math.prod(self._shape[1:])
            np.maximum.at(self._marks.errors, failing // per_row, errors[beyond])
            if not self._is_float and per_row == 1:
                self._marks.flipped[failing] = True

    def _float_errors(self, java: Array, python: Array, positions: Array) -> tuple[Array, Any]:
        found, ulps = self._found, _ulps(java, python)
        wide_java, size = java.astype(np.float64), python.astype(np.float64)
        errors = np.abs(wide_java - size)
        size = np.abs(size)
        if not math.isfinite(errors.max()):
            special = ~np.isfinite(errors)
            both_nan = np.isnan(wide_java) & np.isnan(size)
            errors[special], size[special], ulps[special] = math.inf, 1, 0
            errors[both_nan] = 0
        excess = errors - found.rtol * size
        found.passing_atol = max(found.passing_atol, float(excess.max()))
        self._keep_largest("max_relative", errors / np.maximum(size, math.ulp(0)), positions)
        self._keep_largest("max_ulp", ulps, positions)
        return errors, excess > found.atol

    def _keep_largest(self, name: str, errors: Array, positions: Array) -> None:
        at = int(errors.argmax())
        if name not in self._largest or errors[at] > self._largest[name][0]:
            self._largest[name] = errors.item(at), int(positions[at])

    def _count_flips(self) -> None:
        java, python = (
            each.reshape(-1, self._shape[-1]).argmax(axis=1) for each in (self._java, self._python)
        )
        self._found.top_class_flips = int(np.count_nonzero(java != python))
        if self._marks and len(self._shape) == 2:
            self._marks.flipped |= java != python


def _bits(array: Array) -> Array:
    return array.view(f"u{array.itemsize}") if is_float(array.dtype) else array


def _ulps(java: Array, python: Array) -> Array:
    """Floats are sign and magnitude, and neighbouring magnitudes are neighbouring integers."""
    first, second = _bits(java), _bits(python)
    magnitude = first.dtype.type(np.iinfo(first.dtype).max >> 1)
    crosses_zero = (first ^ second) > magnitude
    first, second = first & magnitude, second & magnitude
    return np.where(crosses_zero, first + second, _distance(first, second))


def _distance(first: Array, second: Array) -> Array:
    distance: Array = np.maximum(first, second) - np.minimum(first, second)
    return distance.view(f"u{distance.itemsize}")  # right even where a signed type has wrapped


def _exact_errors(java: Array, python: Array) -> Array:
    if java.dtype.kind in "iu":
        return _distance(java, python).astype(np.float64)
    return np.full(len(java), math.inf)


def _matrix(maps: list[dict[Any, Any]], keys: list[Any]) -> Array:
    rows = [[each[key] for key in keys] for each in maps]
    if not keys or not isinstance(rows[0][0], float):
        return np.array(rows, object if keys and isinstance(rows[0][0], str) else None)
    wide = np.array(rows)
    # Python's floats hide that a ZipMap's values are float32, whose tolerance should apply.
    with np.errstate(all="ignore"):
        narrow = wide.astype(np.float32)
    return narrow if np.array_equal(narrow, wide, equal_nan=True) else wide


def _kind(value: Any) -> str:
    kinds = {np.ndarray: "a tensor", list: "a sequence", dict: "a map"}
    return kinds.get(type(value), "missing")
