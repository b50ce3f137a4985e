"""`OrtSession.run` as one call into Java. Values cross by their handles, in memory that both share.

A handle is the address of a C value, and is all that `run` takes from an `OnnxTensor`.
"""

from collections.abc import Sequence
from itertools import starmap
from typing import Any

import jpype
import numpy as np

from qavren_jvm._backends.jvm.buffers import direct_buffer
from qavren_jvm._backends.jvm.capi import MAX_RANK, Ort, Value
from qavren_jvm._backends.jvm.classes import jdk
from qavren_jvm._backends.jvm.method_handles import (
    for_python,
    given,
    implementing,
    in_turn,
    is_instance,
    method,
    piped,
)
from qavren_jvm._backends.jvm.target import Target

WARM_AFTER_RUNS = 12
"""Joining the steps, or reading the graph to pin outputs, costs more than a few runs repay."""
_SPARE_CELLS = 256  # so that an output with too many axes arrives, and is refused for that


class Call:
    """One set of names. A pinned output is written into a value of ours; the engine makes the rest.

    Before a run, write the handles into `input_cells` and `pin_cells`. Use `run` if every output is
    pinned, and `run_and_take` if not.
    """

    def __init__(
        self,
        target: Target,
        inputs: Sequence[str],
        input_cells: memoryview,
        pinned: Sequence[str],
        free: Sequence[str],
    ) -> None:
        self._ort, self._session, self._runs = target.ort, target.session, 0
        self.pin_cells = cells(len(pinned))
        # Each free output's handle, rank and sizes, all in a row.
        self._received = cells(len(free) * (2 + MAX_RANK) + _SPARE_CELLS)
        self._inputs, self._pinned = _keyed_by(inputs), _keyed_by(pinned)
        self._input_names, self._input_cells = inputs, input_cells
        self._free = _keyed_by(free).keySet()
        self._free_positions = range(len(pinned), len(pinned) + len(free))
        self._options_slot = jdk.Object[1]
        self.options: Any = None
        self.run = for_python(self._joined()) if pinned else self._run_step_by_step

    def use(self, options: Any) -> None:
        """Sets Java's run options, which `options` then remembers."""
        self.options = None  # in case Ctrl-C strikes between the two
        self._options_slot[0] = options
        self.options = options

    def run_and_take(self) -> list[tuple[Value, list[int]]]:
        """The free outputs, each with its shape. Java's objects for them are just dropped."""
        received, api, values, end = self._received, self._ort.api, [], 0
        received[0] = 0
        try:
            self.run()
        finally:  # Ctrl-C during a run is raised as it ends, and must not leak what it made
            for _ in self._free_positions if received[0] else ():
                start, end = end, end + 2 + received[end + 1]
                values.append((Value(api, received[start]), received[start + 2 : end].tolist()))
        return values

    def _run_step_by_step(self) -> None:
        self._runs += 1
        if self._runs > WARM_AFTER_RUNS:
            self.run = for_python(self._joined())
            self.run()
            return
        for name, handle in zip(self._input_names, self._input_cells, strict=True):
            self._inputs.put(name, self._ort.tensor(handle))
        arguments, results = (self._inputs, self._free, self._pinned, self.options), list[Any]()
        try:
            results.extend(starmap(self._session.run, [arguments]))  # stored before Ctrl-C is seen
        finally:
            for result in results:
                self._receive(result)

    def _receive(self, result: Any) -> None:
        ort, numbers = self._ort, []
        for value in map(result.get, self._free_positions):
            shape = value.getInfo().getShape() if isinstance(value, ort["OnnxTensor"]) else ()
            numbers += [ort.handle_of(value), len(shape), *shape]
        self._received[: len(numbers)] = np.array(numbers, np.int64).data

    def _joined(self) -> Any:
        options = given(
            jdk.MethodHandles.arrayElementGetter(jdk.Object[:]), self._options_slot, jdk.Integer(0)
        )
        arguments = self._session, self._inputs, self._free, self._pinned
        run = piped(options, given(run_method(self._ort), *arguments))
        sent = (self._input_cells, self._inputs), (self.pin_cells, self._pinned)
        steps = [_sending(self._ort, _longs(each), tensors) for each, tensors in sent if len(each)]
        if not self._free_positions:
            return in_turn(*steps, run)
        received = _longs(self._received)
        receiving = _receiving(self._ort, received, self._free_positions)
        return in_turn(*steps, _rewinding(received), piped(run, receiving))


def cells(count: int) -> memoryview:
    return np.zeros(count, np.int64).data


def run_method(ort: Ort) -> Any:
    types = jdk.Map, jdk.Set, jdk.Map, ort["OrtSession$RunOptions"]
    return method(ort["OrtSession"], "run", *types)


def _keyed_by(names: Sequence[str]) -> Any:
    values = jdk.LinkedHashMap()
    for name in names:
        values.put(name, None)
    return values


def _longs(memory: memoryview) -> Any:
    return direct_buffer(np.asarray(memory)).asLongBuffer()


def _rewinding(buffer: Any) -> Any:
    return given(method(jdk.Buffer, "rewind"), buffer)


def _sending(ort: Ort, sent: Any, tensors: Any) -> Any:
    """In Java: `tensors.replaceAll((name, old) -> new OnnxTensor(sent.get()))`."""
    next_tensor = piped(given(method(jdk.LongBuffer, "get"), sent), ort.tensor_as_method)
    replace = jdk.MethodHandles.dropArguments(next_tensor, 0, [jdk.Object, jdk.Object])
    replace_all = method(jdk.Map, "replaceAll", jdk.BiFunction)
    replacing = given(replace_all, tensors, implementing(jdk.BiFunction, replace))
    return _if_changed(sent.duplicate(), in_turn(_rewinding(sent), replacing))


def _if_changed(buffer: Any, action: Any) -> Any:
    """In Java: `if (!seen.equals(buffer)) { action(); seen.put(0, buffer, 0, size); }`."""
    handles, longs, size = jdk.MethodHandles, jdk.LongBuffer, buffer.capacity()
    seen, zero, number = longs.allocate(size), jdk.Integer(0), jpype.JInt
    is_same = given(method(longs, "equals", jdk.Object), seen, buffer)
    put = method(longs, "put", number, longs, number, number)
    note = given(put, seen, zero, buffer, zero, jdk.Integer(size))
    return handles.guardWithTest(is_same, handles.empty(action.type()), in_turn(action, note))


def _receiving(ort: Ort, received: Any, positions: range) -> Any:
    """In Java: `received.put(handle).put(shape.length).put(shape)`, for the values of a result."""
    shapes = jpype.JLong[:]
    put = given(method(jdk.LongBuffer, "put", jpype.JLong), received)
    put_all = given(method(jdk.LongBuffer, "put", shapes), received)
    put_shape = in_turn(piped(jdk.MethodHandles.arrayLength(shapes), put), put_all)
    put_value = in_turn(piped(ort.handle_as_method, put), piped(_shape_of(ort), put_shape))
    step = piped(method(ort["OrtSession$Result"], "get", jpype.JInt), put_value)
    return in_turn(*(given(step, jdk.Integer(position), at=1) for position in positions))


def _shape_of(ort: Ort) -> Any:
    """In Java: `value instanceof OnnxTensor ? value.getInfo().getShape() : new long[0]`."""
    handles, values, shapes = jdk.MethodHandles, ort["OnnxValue"], jpype.JLong[:]
    is_tensor = piped(handles.identity(values), is_instance(ort["OnnxTensor"]))
    shape = piped(method(values, "getInfo"), method(ort["TensorInfo"], "getShape"))
    no_shape = handles.dropArguments(handles.constant(shapes, shapes(0)), 0, [values])
    return handles.guardWithTest(is_tensor, shape, no_shape)
