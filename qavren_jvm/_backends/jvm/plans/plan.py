"""The Java objects for one kind of call."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import jpype

from qavren_jvm._backends.jvm.capi import Reader, Value
from qavren_jvm._backends.jvm.classes import jdk
from qavren_jvm._backends.jvm.plans import pins
from qavren_jvm._backends.jvm.plans.calls import CollectingCall, Target
from qavren_jvm._backends.jvm.plans.stages import STAGE_UP_TO_BYTES, Stages
from qavren_jvm._backends.jvm.plans.value_map import ValueMap
from qavren_jvm._backends.refusals import run_error
from qavren_jvm._model import Array, Feed, ValueInfo

_MOST_COLLECTED = 32  # outputs; method handles nest one deeper for each


class Plan:
    """Which inputs are staged or shared, and how outputs are read. One run uses it at a time."""

    def __init__(
        self, target: Target, outputs: list[ValueInfo], feed: Feed, *, fixed_layout: bool
    ) -> None:
        self._target, self._outputs = target, outputs
        self._names = jdk.LinkedHashSet()
        for info in outputs:
            self._names.add(info.name)
        reader = Reader(target.ort.api)
        self._readers = [(info.name, self._reading(reader, info)) for info in outputs]
        self._collecting: CollectingCall | None = None
        infos = target.signature.inputs
        small = {
            name: value
            for name, value in feed.items()
            if fixed_layout and infos[name].value_type.is_flat and value.nbytes <= STAGE_UP_TO_BYTES
        }
        stages = Stages(small)
        self.inputs = ValueMap(target.ort)
        for name, stage in stages.arrays.items():
            self.inputs.keep(infos[name], stage)
        self.fill_stages = stages.fill
        self.shared = [infos[name] for name in feed if name not in small]
        self.staged_bytes = sum(value.nbytes for value in small.values())
        self.fixed_layout = fixed_layout
        self.unpinned_calls = 0
        self.run_pinned: Callable[[], dict[str, Array] | None] | None = None

    def run_unpinned(self, run_options: Any) -> dict[str, Any]:
        ort = self._target.ort
        try:
            if self._collecting:
                self._collecting.run(run_options)
                handles = self._collecting.handles.tolist()
            else:
                result = self._target.session.run(self.inputs.java, self._names, run_options)
                handles = list(map(ort.handle_of, map(result.get, range(len(self._readers)))))
        except jpype.JException as problem:
            raise ort.translate(problem, run_error) from problem
        # We release the values ourselves. Java's objects have no finalizer, and are just dropped.
        values = [Value(ort.api, handle) for handle in handles]
        results = {}
        for (name, read), value in zip(self._readers, values):  # noqa: B905
            results[name] = read(value.handle, value)
        return results

    def prepare_call(self) -> None:
        """Make later unpinned runs one call into Java, which pays for a plan that is used often."""
        if len(self._outputs) <= _MOST_COLLECTED:
            self._collecting = CollectingCall(self._target, self.inputs, self._names)

    def has_pinnable_outputs(self, results: Mapping[str, Any]) -> bool:
        inputs = self._target.signature.inputs  # an output that is an input is never written
        return (
            self.fixed_layout
            and all(info.value_type.is_flat and info.name not in inputs for info in self._outputs)
            and sum(array.nbytes for array in results.values()) <= pins.PIN_UP_TO_BYTES
        )

    def pin(self, examples: Mapping[str, Array]) -> int:
        """Expect outputs like these from now on. Returns the bytes set aside for them."""
        size = sum(array.nbytes for array in examples.values())
        if size <= pins.COPY_UP_TO_BYTES:
            self.run_pinned = pins.CopiedPins(self._target, self.inputs, examples).run
            return size
        self.run_pinned = pins.SharedPins(self._target, self.inputs, examples).run
        return size * pins.SHARED_SETS

    def _reading(self, reader: Reader, info: ValueInfo) -> Callable[[int, Value], Any]:
        value_type = info.value_type
        if info.name in self._target.signature.inputs:  # it is that input's own memory
            return lambda handle, _: reader.read(value_type, handle)
        if value_type.item and value_type.item.key:
            return lambda handle, _: reader.zipmap(value_type, handle)
        if value_type.kind == "tensor":
            return partial(reader.tensor, value_type.element)
        return partial(reader.read, value_type)
