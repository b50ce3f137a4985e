"""Lays Java's result beside Python's, as named arrays that the metrics can compare."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from qavren_jvm._model import Array
from qavren_jvm._report import Mismatch
from qavren_jvm.parity.metrics import Metrics, Tolerance, measure_outputs
from qavren_jvm.parity.pipelines.values import Fields, has_evidence


class Alignment:
    """A part is named by its path, such as `result.boxes[].score`, and has all that lie there."""

    def __init__(self, java: Any, python: Any) -> None:
        self._found: defaultdict[str, list[tuple[Array, Array]]] = defaultdict(list)
        self.mismatches: dict[str, Mismatch] = {}
        self.left_out: dict[str, None] = {}
        """The other fields of a wrapper that only one side has."""
        self._walk("result", java, python)
        self.parts = {name: _joined(pairs) for name, pairs in self._found.items()}

    def measure(self, tolerance: Tolerance, sample: str = "") -> dict[str, Metrics]:
        pairs = {name: _of_one_dtype(*pair, tolerance) for name, pair in self.parts.items()}
        java, python = ({name: pair[side] for name, pair in pairs.items()} for side in (0, 1))
        found = measure_outputs(java, python, tolerance, sample)
        for name, mismatch in self.mismatches.items():
            for metric in found.setdefault(name, Metrics()):
                metric.see_mismatch(mismatch)
        return found

    def differing(self, tolerance: Tolerance) -> set[str]:
        found = self.measure(tolerance)
        return {name for name, metrics in found.items() if not metrics.difference().agrees}

    def _walk(self, name: str, java: Any, python: Any) -> None:
        kinds = {_kind(java), _kind(python)}
        if kinds == {"nothing"}:
            return
        if kinds <= {"a number", "an array"} or kinds == {"text"}:
            self._found[name].append(_of_one_shape(java, python))
        elif kinds <= {"a list", "an array"}:
            self._lists(name, java, python)
        elif kinds == {"fields"} and (keys := _paired_keys(java, python)) is not None:
            self._fields(name, java, python, keys)
        elif _lines_up(java, python):
            for key, item in zip(java, python, strict=True):
                self._walk(f"{name}.{key}", java[key], _item(item))
        elif _lines_up(python, java):
            for key, item in zip(python, java, strict=True):
                self._walk(f"{name}.{key}", _item(item), python[key])
        elif (inner := self._unwrapped("Java", name, java, python)) is not None:
            self._walk(name, inner, python)
        elif (inner := self._unwrapped("Python", name, python, java)) is not None:
            self._walk(name, java, inner)
        elif kinds == {"fields"}:
            self._with_other_keys(name, java, python)
        else:
            self.mismatches.setdefault(name, Mismatch("type", (), _kind(java), _kind(python)))

    def _lists(self, name: str, java: Any, python: Any) -> None:
        if len(java) != len(python):
            self.mismatches.setdefault(name, Mismatch("length", (), len(java), len(python)))
            return
        is_tuple = len({_kind(each) for each in python}) > 1  # such as a label and its score
        for index, pair in enumerate(zip(java, python, strict=True)):
            self._walk(f"{name}[{index if is_tuple else ''}]", *map(_item, pair))

    def _fields(self, name: str, java: Any, python: Any, keys: list[tuple[str, str]]) -> None:
        pairs = [(java[ours], python[theirs]) for ours, theirs in keys]
        is_map = not isinstance(java, Fields) and not isinstance(python, Fields)
        if is_map and pairs and all(_is_score(each) for pair in pairs for each in pair):
            self._found[name].append(_joined(pairs))  # one array, which has a top class
            return
        for (_, key), pair in zip(keys, pairs, strict=True):
            self._walk(f"{name}.{key}", *pair)

    def _with_other_keys(self, name: str, java: Any, python: Any) -> None:
        shared = _shared_keys(java, python)
        ours = sorted(java.keys() - {key for key, _ in shared})
        theirs = sorted(python.keys() - {key for _, key in shared})
        self.mismatches.setdefault(name, Mismatch("keys that only one side has", (), ours, theirs))
        if isinstance(java, Fields) or isinstance(python, Fields):
            self._fields(name, java, python, shared)

    def _unwrapped(self, side: str, name: str, wrapper: Any, other: Any) -> Any:
        """What the wrapper holds of the other side's kind, if there is only one such thing."""
        contents = dict(_contents(name, wrapper, lambda each: _is_like(each, other)))
        alike = [path for path, each in contents.items() if _is_like(each, other)]
        if len(alike) != 1:
            return None
        inner = contents.pop(alike[0])
        held = (path for path, each in contents.items() if has_evidence(each))
        self.left_out |= {f"{side}'s {path}": None for path in held}
        return inner


def _contents(path: str, value: Any, is_wanted: Callable[[Any], bool]) -> Iterator[tuple[str, Any]]:
    is_wrapper = isinstance(value, Fields) or (isinstance(value, dict) and len(value) <= 1)
    if is_wrapper and not is_wanted(value):
        for key, item in value.items():
            yield from _contents(f"{path}.{key}", item, is_wanted)
    else:
        yield path, value


def _kind(value: Any) -> str:
    if isinstance(value, np.ndarray | np.generic):
        return "an array" if value.ndim else "a number"
    kinds: dict[type, str] = {dict: "fields", Fields: "fields", list: "a list", str: "text"}
    return kinds.get(type(value), "nothing")


def _is_like(value: Any, other: Any) -> bool:
    kinds = {_kind(value), _kind(other)}
    if kinds == {"fields"}:
        return _paired_keys(value, other) is not None
    if kinds == {"a number"}:
        return bool((value.dtype == bool) == (other.dtype == bool))
    return kinds != {"nothing"} and (len(kinds) == 1 or kinds == {"a list", "an array"})


def _is_score(value: Any) -> bool:
    return _kind(value) == "a number" and value.dtype.kind == "f"


def _lines_up(fields: Any, items: Any) -> bool:
    """Whether a tuple has an object's fields, in their order."""
    if not isinstance(fields, Fields) or _kind(items) not in ("a list", "an array"):
        return False
    return len(fields) == len(items) and [*map(_kind, fields.values())] == [*map(_kind, items)]


def _item(value: Any) -> Any:
    return np.asarray(value) if isinstance(value, np.generic) else value


def _paired_keys(java: dict[str, Any], python: dict[str, Any]) -> list[tuple[str, str]] | None:
    shared = _shared_keys(java, python)
    return shared if len(java) == len(shared) == len(python) else None


def _shared_keys(java: dict[str, Any], python: dict[str, Any]) -> list[tuple[str, str]]:
    """In Python's order. A map's keys are data, so there only camelCase is taken for snake_case."""
    if java.keys() == python.keys():
        return [(key, key) for key in python]

    def folded(key: str) -> str:
        if isinstance(java, Fields) or isinstance(python, Fields):
            return key.replace("_", "").lower()
        return re.sub("(?<=[a-z0-9])[A-Z]", lambda found: f"_{found[0].lower()}", key)

    ours, theirs = ({folded(key): key for key in each} for each in (java, python))
    return [(ours[key], theirs[key]) for key in theirs if key in ours]


def _of_one_shape(java: Any, python: Any) -> tuple[Array, Array]:
    """A batch of one, or Java's habit of flat arrays, is no difference."""
    if isinstance(java, str):
        return np.array(java, object), np.array(python, object)
    if {java.dtype.name, python.dtype.name} == {"int8", "uint8"}:  # Java's bytes are signed
        java, python = java.view(np.uint8), python.view(np.uint8)
    java, python = np.squeeze(java), np.squeeze(python)
    if java.size == python.size and (min(java.ndim, python.ndim) == 1 or not java.size):
        shape = max(java.shape, python.shape, key=len)
        return java.reshape(shape), python.reshape(shape)
    return java, python


def _joined(pairs: list[tuple[Array, Array]]) -> tuple[Array, Array]:
    if unlike := [pair for pair in pairs if pair[0].shape != pair[1].shape]:
        return unlike[0]
    if len(pairs) == 1:
        return pairs[0]
    java, python = zip(*pairs, strict=True)
    if len({each.shape for each in java}) == 1:
        return np.stack(java), np.stack(python)
    return np.concatenate(java, axis=None), np.concatenate(python, axis=None)


def _of_one_dtype(java: Array, python: Array, tolerance: Tolerance) -> tuple[Array, Array]:
    """Doubles are judged as float32 too, as they are computed from a model's outputs."""
    dtype = np.result_type(java, python)
    if dtype.kind == "f" and not (tolerance.is_stated and java.dtype == python.dtype):
        sizes = np.abs(np.concatenate([java, python], axis=None).astype(np.float64))
        largest, limits = sizes[np.isfinite(sizes)].max(initial=0), np.finfo(np.float32)
        if "float16" in (java.dtype.name, python.dtype.name) and largest < np.finfo("f2").max:
            dtype = np.dtype(np.float16)
        elif not largest or float(limits.tiny) < largest < float(limits.max):
            dtype = np.dtype(np.float32)
    return java.astype(dtype), python.astype(dtype)
