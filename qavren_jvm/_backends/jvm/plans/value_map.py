"""The Java maps that `run` takes."""

from typing import Any

import numpy as np

from qavren_jvm._backends.jvm.capi import Ort, Value, strings, writing
from qavren_jvm._backends.jvm.capi.empty_sequence import empty_sequence
from qavren_jvm._backends.jvm.classes import jdk
from qavren_jvm._backends.jvm.plans.stages import ALIGNMENT, STAGE_UP_TO_BYTES
from qavren_jvm._model import STRING, Array, ValueInfo
from qavren_jvm._model.memory import address_of

_KEEP_UP_TO_STRINGS, _KEEP_UP_TO_CHARACTERS = 32, 4096


class ValueMap:
    """A Java map from names to C values."""

    def __init__(self, ort: Ort) -> None:
        self.java = jdk.HashMap()
        self._ort = ort
        self._handles: dict[str, int] = {}
        self._kept: dict[str, tuple[object, Value]] = {}

    def keep(self, info: ValueInfo, array: Array) -> None:
        """Point at the array's memory for as long as this map lives."""
        value = writing.wrap(self._ort.api, info.value_type, array)
        self._kept[info.name] = None, self._point(info.name, value)

    def share(self, info: ValueInfo, value: Any) -> object:
        """Point at a conformed value for one run. The caller keeps the result alive until then."""
        api, name, value_type = self._ort.api, info.name, info.value_type
        kept_for, kept = self._kept.get(name, (None, None))
        if value_type.is_flat:
            address = address_of(value)
            if address % ALIGNMENT and value.nbytes <= STAGE_UP_TO_BYTES:
                address = address_of(value := value.copy())
            # A tensor is only an address and a shape, and NumPy often reuses the last address.
            if kept_for != (place := (address, value.shape)):
                self._kept.pop(name, None)
                tensor = writing.tensor_at(api, value_type.element, address, value.shape)
                self._kept[name] = place, self._point(name, tensor)
            return value
        is_short_text = value_type.element is STRING and _is_short_text(value)
        if is_short_text and kept and kept_for == value.shape:
            strings.fill(api, kept.handle, value.ravel().tolist())
            return None
        self._kept.pop(name, None)
        if value_type.item and value_type.item.kind == "tensor" and not value:
            return self._point(name, empty_sequence(self._ort, value_type.element))
        shared = self._point(name, writing.wrap(api, value_type, value))
        if is_short_text:
            self._kept[name] = value.shape, shared
        return shared

    def _point(self, name: str, value: Value) -> Value:
        # Java's object only wraps the handle, so it is still right if the handle is the same.
        if self._handles.get(name) != value.handle:
            self._handles.pop(name, None)
            self.java.put(name, self._ort.tensor(value.handle))
            self._handles[name] = value.handle
        return value


def _is_short_text(value: Any) -> bool:
    is_small = isinstance(value, np.ndarray) and value.size <= _KEEP_UP_TO_STRINGS
    return is_small and sum(map(len, value.flat)) <= _KEEP_UP_TO_CHARACTERS
