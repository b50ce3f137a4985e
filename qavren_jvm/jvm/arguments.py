"""The Java maps that `run` takes, and the ways in which a feed gets into them."""

from collections import defaultdict
from collections.abc import Callable
from operator import itemgetter
from typing import Any

import jpype
import jpype.nio
import numpy as np

from qavren_jvm.backend import Feed
from qavren_jvm.dtypes import STRING, Array
from qavren_jvm.jvm import strings, writing
from qavren_jvm.jvm.capi import Value
from qavren_jvm.jvm.empty_sequence import empty_sequence
from qavren_jvm.jvm.ort import Ort
from qavren_jvm.memory import address_of, alias
from qavren_jvm.signature import ValueInfo

STAGE_UP_TO_BYTES = 64 << 10
"""Above this, lending an input's own memory costs less than copying it."""

# Vectorised sums round differently at other alignments, so small inputs always get NumPy's.
_ALIGNMENT = 16
_JOIN_FROM_COUNT, _JOIN_UP_TO_BYTES = 4, 1024
_KEEP_UP_TO_STRINGS, _KEEP_UP_TO_CHARACTERS = 32, 4096


def direct_buffer(array: Array) -> Any:
    """A Java view that does not hold the array, which JPype would do until Java collects."""
    if not array.size:
        buffer = jpype.JClass("java.nio.ByteBuffer").allocateDirect(8).limit(0)
    else:
        buffer = jpype.nio.convertToDirectBuffer(alias(address_of(array), array.nbytes))
    return buffer.order(jpype.JClass("java.nio.ByteOrder").nativeOrder())


class ValueMap:
    """A Java map from names to C values."""

    def __init__(self, ort: Ort) -> None:
        self.java = jpype.JClass("java.util.HashMap")()
        self._ort = ort
        self._handles: dict[str, int] = {}
        self._kept: dict[str, tuple[object, Value]] = {}

    def hold(self, info: ValueInfo, array: Array) -> None:
        """Point at the array's memory for as long as this map lives."""
        value = writing.lend(self._ort.api, info.value_type, array)
        self._kept[info.name] = None, self._point(info.name, value)

    def lend(self, info: ValueInfo, value: Any) -> object:
        """Point at a conformed value for one run, during which the caller holds the result."""
        api, name, value_type = self._ort.api, info.name, info.value_type
        kept_for, kept = self._kept.get(name, (None, None))
        if value_type.is_flat:
            address = address_of(value)
            if address % _ALIGNMENT and value.nbytes <= STAGE_UP_TO_BYTES:
                address = address_of(value := value.copy())
            # The tensor holds no array, only a place, where the next input often lies again.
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
        lent = self._point(name, writing.lend(api, value_type, value))
        if is_short_text:
            self._kept[name] = value.shape, lent
        return lent

    def _point(self, name: str, value: Value) -> Value:
        # Java's object holds only an address, and the allocator often returns the last one.
        if self._handles.get(name) != value.handle:
            self._handles.pop(name, None)
            self.java.put(name, self._ort.shell(value.handle))
            self._handles[name] = value.handle
        return value


def _is_short_text(value: Any) -> bool:
    return (
        isinstance(value, np.ndarray)
        and value.size <= _KEEP_UP_TO_STRINGS
        and sum(map(len, value.flat)) <= _KEEP_UP_TO_CHARACTERS
    )


class Stages:
    """Arrays of our own that Java's tensors point at, into which each feed is copied."""

    def __init__(self, examples: dict[str, Array]) -> None:
        self.arrays: dict[str, Array] = {}
        self._singles: list[tuple[str, Array]] = []
        self._bools: list[tuple[str, Array]] = []
        self._groups: list[tuple[memoryview, Callable[[Any], bytes], Callable[[Feed], Any]]] = []
        by_size: defaultdict[int, dict[str, Array]] = defaultdict(dict)
        for name, example in examples.items():
            if example.dtype == bool:
                self._bools.append((name, np.empty_like(example)))
            else:
                by_size[example.nbytes][name] = example
        for size, group in by_size.items():
            if len(group) >= _JOIN_FROM_COUNT and 0 < size <= _JOIN_UP_TO_BYTES:
                self._add_group(size, group)
            else:
                self._singles += [(name, np.empty_like(array)) for name, array in group.items()]
        self.arrays.update(self._singles + self._bools)

    def fill(self, feed: Feed) -> None:
        for name, stage in self._singles:
            stage[...] = feed[name]
        try:
            for memory, join, pick in self._groups:
                memory[:] = join(pick(feed))
        except TypeError:  # an array that is strided, or whose dtype has no buffer format
            for name, stage in self.arrays.items():
                stage[...] = feed[name]
        for name, stage in self._bools:
            stage[...] = feed[name].view(np.uint8)  # the cast turns any non-zero byte into 1

    def _add_group(self, size: int, group: dict[str, Array]) -> None:
        """Many tiny inputs lie side by side, since one `bytes.join` beats a copy for each."""
        padding = bytes(-size % _ALIGNMENT)
        step = size + len(padding)
        memory = np.empty(step * len(group) - len(padding), np.uint8)
        for index, (name, example) in enumerate(group.items()):
            self.arrays[name] = np.ndarray(example.shape, example.dtype, memory, index * step)
        self._groups.append((memory.data, padding.join, itemgetter(*group)))
