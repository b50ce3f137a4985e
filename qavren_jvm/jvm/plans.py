"""Java objects that are built once for a kind of call, and then only refilled."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import jpype

from qavren_jvm.backend import Feed
from qavren_jvm.dtypes import Array
from qavren_jvm.errors import run_error
from qavren_jvm.jvm import crossing, pins
from qavren_jvm.jvm.arguments import STAGE_UP_TO_BYTES, Stages, ValueMap
from qavren_jvm.jvm.capi import Value
from qavren_jvm.jvm.pins import Target
from qavren_jvm.signature import ValueInfo

_VALUE_CLASSES = {"tensor": "OnnxTensorLike", "seq": "OnnxSequence", "map": "OnnxMap"}


class Plan:
    """Which inputs are copied or lent, and how outputs are read. One run uses it at a time."""

    def __init__(
        self, target: Target, outputs: list[ValueInfo], feed: Feed, *, fixed_layout: bool
    ) -> None:
        self._target, self._outputs = target, outputs
        self._names = jpype.JClass("java.util.LinkedHashSet")()
        for info in outputs:
            self._names.add(info.name)
        self._readers = [self._reader(info) for info in outputs]
        infos = target.signature.inputs
        small = {
            name: value
            for name, value in feed.items()
            if fixed_layout and infos[name].value_type.is_flat and value.nbytes <= STAGE_UP_TO_BYTES
        }
        stages = Stages(small)
        self.inputs = ValueMap(target.ort)
        for name, stage in stages.arrays.items():
            self.inputs.hold(infos[name], stage)
        self.fill_stages = stages.fill
        self.lent = [infos[name] for name in feed if name not in small]
        self.staged_bytes = sum(value.nbytes for value in small.values())
        self.fixed_layout = fixed_layout
        self.unpinned_calls = 0
        self.run_pinned: Callable[[], dict[str, Array] | None] | None = None

    def run_unpinned(self, run_options: Any) -> dict[str, Any]:
        ort = self._target.ort
        try:
            result = self._target.session.run(self.inputs.java, self._names, run_options)
        except jpype.JException as problem:
            raise ort.translate(problem, run_error) from None
        # We release the values ourselves. Java's objects have no finalizer, and are just dropped.
        owned = [
            (name, read, Value(ort.api, get_handle(result.get(index))))
            for index, (name, get_handle, read) in enumerate(self._readers)
        ]
        return {name: read(value) for name, read, value in owned}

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
        self.run_pinned = pins.LoanedPins(self._target, self.inputs, examples).run
        return size * pins.LOAN_SETS

    def _reader(self, info: ValueInfo) -> tuple[str, Callable[[Any], int], Callable[[Value], Any]]:
        ort, value_type = self._target.ort, info.value_type
        read: Callable[[Value], Any]
        if info.name in self._target.signature.inputs:  # it is that input's own memory
            read = partial(crossing.copy_out, ort.api, value_type)
        elif value_type.item and value_type.item.key:
            read = partial(crossing.take_zipmap, ort.api, value_type)
        else:
            read = partial(crossing.take, ort.api, value_type)
        return info.name, ort.handle_reader(_VALUE_CLASSES[value_type.kind]), read
