"""A map's keys or values, which are too few to repay NumPy's set-up."""

import struct
from collections.abc import Collection
from typing import Any

import numpy as np

from qavren_jvm._model.dtypes import STRING, ElementType

# The engine's maps hold only these four types.
_STRUCT_CODES = {"int64": "q", "float": "f", "double": "d"}
_FLOATS: set[type] = {float, np.float32, np.float64}
_PLAIN_ITEMS: dict[str, set[type]] = {
    "string": {str},
    "int64": {int},
    "float": _FLOATS,
    "double": _FLOATS,
}


def need_no_conversion(element: ElementType, items: Collection[Any]) -> bool:
    if not _PLAIN_ITEMS.get(element.name, set()).issuperset(map(type, items)):
        return False
    try:
        if element is STRING:
            "".join(items).encode()
        else:
            packed_numbers(element, items)
    except (UnicodeError, OverflowError, struct.error):
        return False
    return True


def packed_numbers(element: ElementType, items: Collection[Any]) -> bytes:
    """Raises for a number that does not fit."""
    return struct.pack(f"={len(items)}{_STRUCT_CODES[element.name]}", *items)
