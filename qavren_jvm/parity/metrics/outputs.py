"""Walks two runs' outputs, and shows each pair of tensors to the metrics."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self, TypeAlias

import numpy as np

from qavren_jvm._model import Array
from qavren_jvm._model.zipmaps import MapTable
from qavren_jvm._report import Difference, Index, Mismatch
from qavren_jvm.parity.metrics.distance import Cosine, Distance, Flips
from qavren_jvm.parity.metrics.elements import Bounds, Counts, Extremes, Histogram
from qavren_jvm.parity.metrics.gates import Gated
from qavren_jvm.parity.metrics.metric import Metric
from qavren_jvm.parity.metrics.tensors import Place, Tensors
from qavren_jvm.parity.metrics.tolerance import Tolerance, Tolerances, tolerance_for

Outputs: TypeAlias = Mapping[str, Any]
_ABSENT = object()


class Metrics(list[Metric]):
    """All the metrics of one output.

    To add one, list it here and add its figures to `Difference`. Tables and Spark then have it too.
    """

    def __init__(self) -> None:
        super().__init__(
            [Counts(), Histogram(), Bounds(), Extremes(), Distance(), Cosine(), Flips(), Gated()]
        )

    def merge(self, later: Self) -> None:
        for metric, twin in zip(self, later, strict=True):
            metric.merge(twin)

    def difference(self) -> Difference:
        figures = ((name, value) for metric in self for name, value in vars(metric).items())
        return Difference(**{name: value for name, value in figures if name[0] != "_"})


def compare_outputs(
    actual: Outputs, expected: Outputs, tolerances: Tolerances = None
) -> dict[str, Difference]:
    """How each of Java's outputs differs from Python's, with no regard to the model's noise."""
    found = measure_outputs(actual, expected, tolerances)
    return {name: metrics.difference() for name, metrics in found.items()}


def measure_outputs(
    actual: Outputs,
    expected: Outputs,
    tolerances: Tolerances,
    case: str = "",
    more: Callable[[str], Iterable[Metric]] = lambda _: (),
) -> dict[str, Metrics]:
    """`more` gives further metrics that should see an output."""
    found = {name: Metrics() for name in {**expected, **actual}}
    with np.errstate(all="ignore"):
        for name, metrics in found.items():
            walk = _Walk([*metrics, *more(name)], tolerance_for(name, tolerances), name, case)
            walk.values(actual.get(name, _ABSENT), expected.get(name, _ABSENT), ())
    return found


@dataclass
class _Walk:
    metrics: list[Metric]
    tolerance: Tolerance
    output: str
    case: str

    def values(self, actual: Any, expected: Any, path: Index) -> None:
        if isinstance(actual, MapTable) or isinstance(expected, MapTable):
            self._map_tables(actual, expected, path)
        elif type(actual) is not type(expected):
            self._mismatch(path, "type", _kind(actual), _kind(expected))
        elif isinstance(actual, np.ndarray):
            self._tensors(actual, expected, path)
        elif isinstance(actual, dict):
            self._maps([actual], [expected], path)
        elif actual is None:
            return
        elif len(actual) != len(expected):
            self._mismatch(path, "length", len(actual), len(expected))
        elif actual and all(isinstance(item, dict) for item in (*actual, *expected)):
            self._maps(actual, expected, path)
        else:
            for index, pair in enumerate(zip(actual, expected, strict=True)):
                self.values(*pair, (*path, index))

    def _mismatch(self, path: Index, aspect: str, actual: Any, expected: Any) -> None:
        for metric in self.metrics:
            metric.see_mismatch(Mismatch(aspect, path, actual, expected))

    def _map_tables(self, actual: Any, expected: Any, path: Index) -> None:
        both = actual, expected
        if all(isinstance(each, MapTable) for each in both) and (
            (actual.keys, actual.values.shape) == (expected.keys, expected.values.shape)
        ):
            self._tensors(actual.values, expected.values, path, expected.keys)
        else:
            lists = [each.maps() if isinstance(each, MapTable) else each for each in both]
            self.values(lists[0], lists[1], path)

    def _maps(self, actual: list[Any], expected: list[Any], path: Index) -> None:
        """Maps with the same keys, as ZipMap makes them, are compared as one matrix."""
        keys = expected[0].keys()
        if all(each.keys() == keys for each in (*actual, *expected)):
            both = _matrix([*actual, *expected], list(keys))
            self._tensors(both[: len(actual)], both[len(actual) :], path, list(keys))
        elif len(actual) == 1:
            self._mismatch(path, "keys", sorted(actual[0]), sorted(keys))
        else:
            for index, pair in enumerate(zip(actual, expected, strict=True)):
                self.values(*pair, (*path, index))

    def _tensors(
        self, actual: Array, expected: Array, path: Index, keys: Sequence[Any] = ()
    ) -> None:
        for aspect in ("dtype", "shape"):
            if getattr(actual, aspect) != getattr(expected, aspect):
                self._mismatch(path, aspect, getattr(actual, aspect), getattr(expected, aspect))
                return
        tensors = Tensors(
            actual, expected, self.tolerance, Place(self.output, self.case, path, keys)
        )
        for part in tensors.unequal():
            for metric in self.metrics:
                metric.see_unequal(part)
        for metric in self.metrics:
            metric.see_tensors(tensors)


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
