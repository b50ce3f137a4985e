"""A pipeline's result as plain values, which are the same for both languages.

A plain value is None, a string, an array of numbers, or a list, dict or `Fields` of plain values.
"""

import dataclasses
import enum
import numbers
import sys
from collections.abc import Iterable, Mapping, Set
from decimal import Decimal
from pathlib import PurePath
from typing import Any

import numpy as np

from qavren_jvm._model import is_float
from qavren_jvm.errors import UnsupportedError

_DEEPEST = 50


class Fields(dict[str, Any]):
    """Of an object. Unlike a map's keys, their names follow the habits of a language."""


def plain(value: Any, depth: int = 0) -> Any:
    if depth > _DEEPEST:
        raise UnsupportedError(
            "The result refers to itself, or is nested too deeply to compare.",
            hint="Give a function that returns only the values that matter.",
        )
    if "jpype" in sys.modules:
        from qavren_jvm._backends.jvm.hosts import objects

        if objects.is_java(value):
            return plain(objects.opened(value), depth + 1)
    if isinstance(value, enum.Enum):
        return value.name
    if value is None or isinstance(value, str | PurePath):
        return None if value is None else str(value)
    if isinstance(value, bytes | bytearray):
        return np.frombuffer(value, np.uint8).copy()
    if isinstance(value, numbers.Real | Decimal) and not isinstance(value, np.generic):
        return np.array(value if isinstance(value, int) and abs(value) < 2**63 else float(value))
    if isinstance(value, Mapping):
        return {_key(key): plain(item, depth + 1) for key, item in value.items()}
    if hasattr(value, "__array__"):
        return _array(np.asarray(value.detach() if hasattr(value, "detach") else value), depth)
    if (fields := _fields(value)) is not None:
        return Fields({name: plain(item, depth + 1) for name, item in fields.items()})
    items = [plain(each, depth + 1) for each in value]
    return _stacked(sorted(items, key=str) if isinstance(value, Set) else items)


def _array(array: Any, depth: int) -> Any:
    if array.dtype.kind in "biuf":
        return array.astype(array.dtype.newbyteorder("="))  # a copy: a buffer may be used again
    return array.astype(np.float32) if is_float(array.dtype) else plain(array.tolist(), depth + 1)


def _key(key: Any) -> str:
    return str(found.tolist() if isinstance(found := plain(key), np.ndarray) else found)


def _fields(value: Any) -> Mapping[str, Any] | None:
    """None for a collection."""
    if dataclasses.is_dataclass(value):
        return {each.name: getattr(value, each.name) for each in dataclasses.fields(value)}
    if hasattr(value, "_asdict"):
        return dict(value._asdict())
    if isinstance(value, Iterable) and not hasattr(value, "model_fields_set"):  # pydantic's
        return None
    names = getattr(value, "__dict__", None) or getattr(value, "__slots__", ())
    if fields := {name: getattr(value, name) for name in names if not name.startswith("_")}:
        return fields
    raise UnsupportedError(
        f"A {type(value).__name__} has no fields that can be compared.",
        hint="Return numbers, arrays, strings, lists, dicts, dataclasses or named tuples.",
    )


def _stacked(items: list[Any]) -> Any:
    """Numbers in a list are an array like any other."""
    are_arrays = bool(items) and all(isinstance(each, np.ndarray) for each in items)
    return np.stack(items) if are_arrays and len({each.shape for each in items}) == 1 else items


def has_evidence(value: Any) -> bool:
    """Whether it holds a finite number or a string, without which agreement proves nothing."""
    if isinstance(value, np.ndarray):
        return bool(value.size if value.dtype == object else np.isfinite(value).any())
    if isinstance(value, dict | list):
        return any(map(has_evidence, value.values() if isinstance(value, dict) else value))
    return value is not None
