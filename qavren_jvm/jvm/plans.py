"""The fast path: Java objects that are built once for a kind of call, and then only refilled.

A call into Java costs more than running a small model, so a warm plan makes exactly one.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import jpype
import numpy as np

from qavren_jvm.backend import Feed
from qavren_jvm.dtypes import Array
from qavren_jvm.errors import run_error
from qavren_jvm.jvm import crossing
from qavren_jvm.jvm.capi import Value
from qavren_jvm.jvm.ort import Ort
from qavren_jvm.signature import ValueInfo

STAGE_UP_TO_BYTES = 64 << 10
"""Above this, lending an input's own memory costs less than copying it."""

_VALUE_CLASSES = {"tensor": "OnnxTensorLike", "seq": "OnnxSequence", "map": "OnnxMap"}


@dataclass(frozen=True)
class Target:
    """What all plans of one session call."""

    ort: Ort
    session: Any
    inputs: Mapping[str, ValueInfo]


class ValueMap:
    """A Java map from names to C values."""

    def __init__(self, ort: Ort) -> None:
        self._ort = ort
        self._handles: dict[str, int] = {}
        self._held: list[Value] = []
        self.java = jpype.JClass("java.util.HashMap")()

    def point(self, name: str, value: Value) -> Value:
        # Java's object holds only an address, and the allocator mostly returns the last one.
        if self._handles.get(name) != value.handle:
            self._handles.pop(name, None)
            self.java.put(name, self._ort.shell(value.handle))
            self._handles[name] = value.handle
        return value

    def hold(self, info: ValueInfo, array: Array) -> None:
        """Point at the array's memory for as long as this map lives."""
        self._held.append(self.point(info.name, crossing.lend(self._ort.api, info.value_type, array)))


def pinned_call(target: Target, inputs: ValueMap, outputs: ValueMap, quiet: Any) -> Callable[[], Any]:
    """`session.run` with all its arguments bound inside Java, so that JPype converts nothing."""
    java = jpype.JClass
    maps, runnable = java("java.util.Map"), java("java.lang.Runnable")
    method = target.session.getClass().getMethod(
        "run", maps, java("java.util.Set"), maps, target.ort["OrtSession$RunOptions"]
    )
    handles = java("java.lang.invoke.MethodHandles")
    nothing = java("java.util.Collections").emptySet()
    arguments = [target.session, inputs.java, nothing, outputs.java, quiet]
    bound = handles.insertArguments(handles.publicLookup().unreflect(method), 0, arguments)
    proxy = java("java.lang.invoke.MethodHandleProxies").asInterfaceInstance(runnable, bound)
    call: Callable[[], Any] = jpype.JObject(proxy, runnable).run
    return call


class Plan:
    """One way to call a session: which inputs are copied, and which outputs are read. Not shared."""

    def __init__(self, target: Target, outputs: list[ValueInfo], feed: Feed, *, stage: bool) -> None:
        self._target, self.outputs = target, outputs
        self._inputs = ValueMap(target.ort)
        self._names = jpype.JClass("java.util.LinkedHashSet")()
        for info in outputs:
            self._names.add(info.name)
        self._readers = [self._reader(info) for info in outputs]
        self.stages: list[tuple[str, Array]] = []
        self.lent: list[ValueInfo] = []
        for name, value in feed.items():
            info = target.inputs[name]
            if stage and info.value_type.is_flat and value.nbytes <= STAGE_UP_TO_BYTES:
                self.stages.append((name, np.empty_like(value)))
                self._inputs.hold(info, self.stages[-1][1])
            else:
                self.lent.append(info)
        self.bools = [array.view(np.uint8) for _, array in self.stages if array.dtype.kind == "b"]
        self.calls = 0
        self.pinned: Callable[[], Any] | None = None
        self.pins: list[tuple[str, Array]] = []

    def lend(self, values: Feed) -> list[Value]:
        """Point Java at the conformed values that are not staged. Hold the result during the run."""
        api, point = self._target.ort.api, self._inputs.point
        return [
            point(info.name, crossing.lend(api, info.value_type, values[info.name]))
            for info in self.lent
        ]

    def run_unpinned(self, run_options: Any) -> dict[str, Any]:
        ort = self._target.ort
        try:
            result = self._target.session.run(self._inputs.java, self._names, run_options)
        except jpype.JException as problem:
            raise ort.translate(problem, run_error) from None
        # We release the values ourselves; Java's objects have no finalizer and are just dropped.
        owned = [
            Value(ort.api, get_handle(result.get(index)))
            for index, (_, get_handle, _) in enumerate(self._readers)
        ]
        return {name: read(value) for (name, _, read), value in zip(self._readers, owned)}  # noqa: B905

    def pin(self, results: Mapping[str, Array], quiet: Any) -> None:
        """From now on, have the engine write into arrays that are shaped like `results`."""
        self._pinned_outputs = ValueMap(self._target.ort)
        self.pins = [(name, np.empty_like(array)) for name, array in results.items()]
        for info, (_, array) in zip(self.outputs, self.pins, strict=True):
            self._pinned_outputs.hold(info, array)
        self.pinned = pinned_call(self._target, self._inputs, self._pinned_outputs, quiet)

    def _reader(self, info: ValueInfo) -> tuple[str, Callable[[Any], int], Callable[[Value], Any]]:
        ort, value_type = self._target.ort, info.value_type
        api, get_handle = ort.api, ort.handle_reader(_VALUE_CLASSES[value_type.kind])
        if info.name in self._target.inputs:  # it is the input's own memory, so it must be copied
            return info.name, get_handle, lambda value: crossing.read(api, value_type, value.handle)
        if value_type.item and value_type.item.key:
            return info.name, get_handle, lambda value: crossing.read_zipmap(api, value_type, value)
        return info.name, get_handle, lambda value: crossing.read(api, value_type, value.handle, value)
