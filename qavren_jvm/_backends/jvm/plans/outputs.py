"""Makes the call, and brings its outputs into memory that belongs to the caller.

Any view of the engine's memory would keep the session's whole arena alive, even after `close`.
"""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from qavren_jvm._backends.jvm.capi import Reader, Value, strings, writing
from qavren_jvm._backends.jvm.capi.arena import arena_peak
from qavren_jvm._backends.jvm.plans.route import Route
from qavren_jvm._backends.jvm.plans.scratch import Scratch
from qavren_jvm._backends.jvm.plans.sharing import tensors_by_address
from qavren_jvm._backends.jvm.target import Target
from qavren_jvm._model import STRING, Array, ValueInfo, conform
from qavren_jvm._model.memory import VIEW_FROM_BYTES, address_of, owned_by
from qavren_jvm.errors import InputError

COPY_UP_TO_BYTES = 32 << 10
_MOST_HELD = 8  # times its own size, that a view may keep alive

_Read: TypeAlias = Callable[[Value, list[int]], Any]


class Outputs:
    """Those with an example are pinned: the engine writes into an array of the example's shape.

    That spares reading them. A small one is then copied out; a large one is a new array each time.
    """

    def __init__(self, route: Route, examples: Mapping[str, Array], scratch: Scratch) -> None:
        target, self._call = route.target, route.call(tuple(examples))
        api = target.ort.api
        self._in_order = dict.fromkeys(info.name for info in route.outputs)
        small = {name: each for name, each in examples.items() if each.nbytes <= COPY_UP_TO_BYTES}
        pins = scratch.arrays_like(small)
        self._small = [(name, pin.copy) for name, pin in pins.items()]
        self._large: list[tuple[str, Callable[[], Array], int, Callable[[int], Value]]] = []
        self._tensors: dict[int, Value] = {}
        for cell, (name, example) in enumerate(examples.items()):
            element = target.signature.outputs[name].value_type.element
            if name in pins:
                self._tensors[cell] = writing.wrap_tensor(api, element, pins[name])
            else:
                new = partial(np.empty, example.shape, example.dtype)
                self._large.append((name, new, cell, tensors_by_address(api, element, example)))
        free = [info for info in route.outputs if info.name not in examples]
        self._free = [(info.name, _reading(target, info)) for info in free]

    def enter(self) -> None:
        """Call before `fetch`, whenever another plan has used the route."""
        for cell, tensor in self._tensors.items():
            self._call.pin_cells[cell] = tensor.handle

    def fetch(self, options: Any) -> dict[str, Any]:
        """The inputs' cells must be filled. Java's exceptions pass through."""
        call, results = self._call, self._in_order.copy()
        if options is not call.options:
            call.use(options)
        if self._large:
            for name, new, cell, tensor_at in self._large:
                results[name] = array = new()
                call.pin_cells[cell] = tensor_at(address_of(array)).handle
        if self._free:
            self._run_and_read(results)
        else:
            call.run()
        for name, copy in self._small:
            results[name] = copy()
        return results

    def _run_and_read(self, results: dict[str, Any]) -> None:
        for (name, read), (value, shape) in zip(self._free, self._call.run_and_take()):  # noqa: B905
            results[name] = read(value, shape)


def can_be_pinned(target: Target, name: str, result: Any) -> bool:
    info = target.signature.outputs[name]
    if not info.value_type.is_flat or name in target.signature.inputs:  # which is never written
        return False
    if result.nbytes >= VIEW_FROM_BYTES:
        return False
    # LightGBM's exports declare one label whatever the batch, and the engine holds a pin to that.
    try:
        conform(info, result, "Output")
    except InputError:
        return False
    return True


def _reading(target: Target, info: ValueInfo) -> _Read:
    reader, value_type = Reader(target.ort.api), info.value_type
    if info.name in target.signature.inputs:  # the caller's own memory, and maps of any keys
        return lambda value, _: reader.read(value_type, value.handle)
    if value_type.item and value_type.item.key:
        return lambda value, _: reader.zipmap(value_type, value.handle)
    if value_type.kind == "tensor" and value_type.element is STRING:
        return lambda value, shape: strings.read(target.ort.api, value.handle, shape)
    if not value_type.is_flat:
        return lambda value, _: reader.read(value_type, value.handle)
    dtype, view = value_type.element.dtype, reader.view

    def read_tensor(value: Value, shape: list[int]) -> Array:
        array = view(value.handle, shape, dtype)
        size = array.nbytes
        if size >= VIEW_FROM_BYTES and size * _MOST_HELD >= arena_peak(target.ort, target.session):
            return owned_by(value, array)
        return array.copy()

    return read_tensor
