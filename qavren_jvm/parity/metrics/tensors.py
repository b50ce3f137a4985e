"""Two tensors of one dtype and shape, and their unequal elements, as metrics get them."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from qavren_jvm._model import Array, is_float
from qavren_jvm._report import Extreme, Index
from qavren_jvm.parity.metrics.tolerance import Gate, Tolerance

_CHUNK = 1 << 15  # elements, so that every temporary stays in the processor's cache
_NAMES_FEATURES = re.compile(
    "embed|hidden|feature|pool|state|present|boxes|^variable", re.IGNORECASE
).search  # `variable` is what scikit-learn's exporters call a regression
_NAMES_SCORES = re.compile("logit|prob|score", re.IGNORECASE).search


@dataclass(frozen=True)
class Place:
    """Where two tensors come from."""

    output: str
    case: str
    path: Index = ()
    """Their position in a sequence."""
    keys: Sequence[Any] = ()
    """The names along the last axis, if they were maps."""


class Tensors:
    def __init__(self, actual: Array, expected: Array, tolerance: Tolerance, place: Place) -> None:
        self.shape, self.place, self._tolerance = actual.shape, place, tolerance
        self.actual, self.expected = np.ravel(actual), np.ravel(expected)
        self.is_float = is_float(actual.dtype)
        self.are_identical = True

    @cached_property
    def bounds(self) -> tuple[float, float]:
        """`atol` and `rtol`. Identical tensors are spared the pass that finds their scale."""
        is_scaled = self.is_float and not self.are_identical
        return self._tolerance.bounds(self.actual.dtype, self.scale if is_scaled else 1.0)

    @cached_property
    def scale(self) -> float:
        """The root mean square of the expected elements, of which only finite ones count."""
        starts = range(0, len(self.expected), _CHUNK)
        norms = [norm(self.expected[start : start + _CHUNK]) for start in starts]
        return math.hypot(*norms) / math.sqrt(len(self.expected))

    @property
    def holds_scores(self) -> bool:
        if not self.is_float or self.shape[-1:] <= (1,) or _NAMES_FEATURES(self.place.output):
            return False
        return len(self.shape) <= 2 or bool(_NAMES_SCORES(self.place.output))

    def rows(self) -> tuple[Array, Array]:
        """Both tensors, as matrices whose rows lie along the last axis."""
        return self.actual.reshape(-1, self.shape[-1]), self.expected.reshape(-1, self.shape[-1])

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
        if self.place.keys:
            index[-1] = self.place.keys[index[-1]]
        values = self.actual.item(position), self.expected.item(position)
        return Extreme(error, self.place.case, (*self.place.path, *index), *values)

    @cached_property
    def flipped(self) -> Array:
        """For each row along the last axis, whether its largest element is another one."""
        if self.are_identical or not self.is_float or self.shape[-1:] <= (1,):
            return np.zeros(0, bool)
        flipped: Array = np.not_equal(*(each.argmax(axis=1) for each in self.rows()))
        return flipped

    @cached_property
    def cosines(self) -> Array:
        """For each row along the last axis."""
        actual, expected = self.rows()
        step = max(1, _CHUNK // self.shape[-1])
        blocks = (slice(start, start + step) for start in range(0, len(actual), step))
        return np.concatenate([_cosines(actual[block], expected[block]) for block in blocks])

    @cached_property
    def gate(self) -> Gate | None:
        """What applies to these tensors, of their output's gate."""
        if not (given := self._tolerance.gate) or not self.actual.size:
            return None
        has_rows = self.is_float and len(self.shape) > 1 and self.shape[-1] > 1
        has_classes = has_rows and (given.names_scores or self.holds_scores)
        cosine = given.min_cosine if has_rows else None
        rate = given.max_flip_rate if has_classes or not self.is_float else None
        return None if cosine is None and rate is None else Gate(cosine, rate)

    @cached_property
    def fails_gate(self) -> Array:
        """For each row of floats, whether its cosine is too low or it has another class."""
        assert self.gate
        failing = np.zeros(self.actual.size // self.shape[-1], bool)
        if self.gate.min_cosine is not None:
            failing |= self.cosines < self.gate.min_cosine
        return failing if self.gate.max_flip_rate is None else failing | self.flipped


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
        self.excess = self.errors - tensors.bounds[1] * self.sizes
        """What `atol` has to cover."""

    @cached_property
    def beyond(self) -> Array:
        tensors = self.tensors
        if not (tensors.gate and tensors.is_float):
            return self.excess > tensors.bounds[0]
        in_failing_rows = tensors.fails_gate[self.positions // tensors.shape[-1]]
        return np.asarray(in_failing_rows | np.isinf(self.errors))


def _cosines(actual: Array, expected: Array, is_clean: bool = False) -> Array:
    a, b = actual.astype(np.float64), expected.astype(np.float64)
    both, aa, bb = (np.einsum("ij,ij->i", *pair) for pair in ((a, b), (a, a), (b, b)))
    cosines: Array = both / np.sqrt(aa * bb)
    if (odd := ~np.isfinite(cosines)).any():
        a, b = (np.nan_to_num(rows[odd], posinf=0, neginf=0) for rows in (a, b))
        # Without its NaNs and infinities, a row is like another only if both are still zero.
        cosines[odd] = (a == b).all(axis=1) if is_clean else _cosines(a, b, is_clean=True)
    return cosines.clip(-1, 1)


def norm(values: Array) -> float:
    """The L2 norm of the finite values, also where their squares would overflow or vanish."""
    wide = values.astype(np.float64, copy=False)
    if 0 < (squares := float(np.einsum("i,i", wide, wide))) < math.inf:
        return math.sqrt(squares)
    wide = wide[np.isfinite(wide)]
    largest = float(np.abs(wide).max(initial=0))
    return largest and largest * math.sqrt(np.square(wide / largest).sum())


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
