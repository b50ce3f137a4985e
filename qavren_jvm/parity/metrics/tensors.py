"""Two tensors of one dtype and shape, and their unequal elements, as metrics get them."""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from qavren_jvm._model import Array, is_float
from qavren_jvm._report import Extreme, Index
from qavren_jvm.parity.metrics.tolerance import Tolerance

_CHUNK = 1 << 15  # elements, so that every temporary stays in the processor's cache


class Tensors:
    def __init__(
        self,
        actual: Array,
        expected: Array,
        tolerance: Tolerance,
        case: str,
        path: Index,
        keys: Sequence[Any] = (),
    ) -> None:
        """`path` is their place in a sequence, and `keys` name the last axis if they were maps."""
        self.shape, self.path, self._case, self._keys = actual.shape, path, case, keys
        self.actual, self.expected = np.ravel(actual), np.ravel(expected)
        self.is_float = is_float(actual.dtype)
        self.atol, self.rtol = tolerance.bounds(actual.dtype)
        self.are_identical = True

    def unequal(self) -> Iterator["Unequal"]:
        """The elements that are not bit-identical, a chunk at a time."""
        actual, expected = _bits(self.actual), _bits(self.expected)
        for start in range(0, len(actual), _CHUNK):
            chunk = slice(start, start + _CHUNK)
            if len(found := np.flatnonzero(actual[chunk] != expected[chunk])):
                self.are_identical = False
                yield Unequal(self, found + start)

    def extreme(self, error: float, position: int) -> Extreme:
        index: list[Any] = list(map(int, np.unravel_index(position, self.shape)))
        if self._keys:
            index[-1] = self._keys[index[-1]]
        values = self.actual.item(position), self.expected.item(position)
        return Extreme(error, self._case, (*self.path, *index), *values)

    @cached_property
    def flipped(self) -> Array:
        """For each row along the last axis, whether its largest element is another one."""
        if self.are_identical or not self.is_float or self.shape[-1:] <= (1,):
            return np.zeros(0, bool)
        both = (each.reshape(-1, self.shape[-1]) for each in (self.actual, self.expected))
        flipped: Array = np.not_equal(*(each.argmax(axis=1) for each in both))
        return flipped


class Unequal:
    def __init__(self, tensors: Tensors, positions: Array) -> None:
        self.tensors, self.positions = tensors, positions
        actual, expected = tensors.actual[positions], tensors.expected[positions]
        if not tensors.is_float:
            self.errors = _exact_errors(actual, expected)
            self.excess = np.full(len(positions), math.inf)
            return
        self.ulps = _ulps(actual, expected)
        actual, expected = actual.astype(np.float64), expected.astype(np.float64)
        self.errors, self.sizes = np.abs(actual - expected), np.abs(expected)
        if not math.isfinite(self.errors.max()):
            special = ~np.isfinite(self.errors)
            self.errors[special], self.sizes[special], self.ulps[special] = math.inf, 1, 0
            self.errors[np.isnan(actual) & np.isnan(expected)] = 0
        self.excess = self.errors - tensors.rtol * self.sizes
        """What `atol` has to cover."""

    @cached_property
    def beyond(self) -> Array:
        return self.excess > self.tensors.atol


def _bits(array: Array) -> Array:
    return array.view(f"u{array.itemsize}") if is_float(array.dtype) else array


def _ulps(actual: Array, expected: Array) -> Array:
    """Floats are sign and magnitude, and neighbouring magnitudes are neighbouring integers."""
    first, second = _bits(actual), _bits(expected)
    magnitude = first.dtype.type(np.iinfo(first.dtype).max >> 1)
    crosses_zero = (first ^ second) > magnitude
    first, second = first & magnitude, second & magnitude
    return np.where(crosses_zero, first + second, _distance(first, second))


def _distance(first: Array, second: Array) -> Array:
    distance: Array = np.maximum(first, second) - np.minimum(first, second)
    return distance.view(f"u{distance.itemsize}")  # right even where a signed type has wrapped


def _exact_errors(actual: Array, expected: Array) -> Array:
    if actual.dtype.kind in "iu":
        return _distance(actual, expected).astype(np.float64)
    return np.full(len(actual), math.inf)
