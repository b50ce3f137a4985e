"""`session.run` with its arguments already in place on the Java side, by method handles.

JPype charges for every argument that it converts and every object that it wraps, and that comes to
more than a small model's run. These calls are slow to build, but then take no arguments.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import jpype
import numpy as np

from qavren_jvm._backends.jvm.buffers import direct_buffer
from qavren_jvm._backends.jvm.capi import Ort
from qavren_jvm._backends.jvm.classes import jdk
from qavren_jvm._backends.jvm.plans.value_map import ValueMap
from qavren_jvm._model import Array, Signature
from qavren_jvm._model.memory import bytes_of

# Bytes that a run is sure to overwrite: a NaN that no kernel makes, or an unlikely integer.
_CANARY = b"\xa7\x7f\xd3\x7f\xb5\x7f\xf9\x7f"


@dataclass(frozen=True)
class Target:
    """The Java session that is called, with the run options that the exit can terminate."""

    ort: Ort
    session: Any
    signature: Signature
    ordinary: Any
    quiet: Any


class PinnedCall:
    """Writes the outputs into the given arrays. `run` is valid while this object lives."""

    def __init__(
        self, target: Target, inputs: ValueMap, outputs: Mapping[str, Array], watch: bool = False
    ) -> None:
        """With `watch`, it throws if the engine leaves an output unwritten."""
        self._inputs, self._outputs = inputs, ValueMap(target.ort)
        for name, array in outputs.items():
            self._outputs.keep(target.signature.outputs[name], array)
        unpinned = jdk.Collections.emptySet()
        call = _run(target, inputs.java, unpinned, self._outputs.java, target.quiet)
        for array in outputs.values():
            call = _watched(call, array) if watch and array.size else call
        self.run: Callable[[], None] = _as_interface(jdk.Runnable, call).run


class CollectingCall:
    """Takes Java's run options, and leaves the addresses of the outputs' C values in `handles`."""

    def __init__(self, target: Target, inputs: ValueMap, names: Any) -> None:
        ort, handles = target.ort, jdk.MethodHandles
        self.handles = np.zeros(names.size(), np.int64)
        cells = direct_buffer(self.handles).asLongBuffer()
        put = _method(jdk.LongBuffer, "put", jpype.JInt, jpype.JLong).bindTo(cells)
        get = _method(ort["OrtSession$Result"], "get", jpype.JInt)
        handle_of = handles.publicLookup().unreflect(ort.handle_method)
        collect = None
        for index in map(jdk.Integer, range(names.size())):
            handle = handles.filterReturnValue(handles.insertArguments(get, 1, [index]), handle_of)
            store = handles.filterReturnValue(handle, handles.insertArguments(put, 0, [index]))
            store = handles.dropReturn(store)
            collect = handles.foldArguments(store, collect) if collect else store
        run = _run(target, inputs.java, names, jdk.Collections.emptyMap())
        whole = handles.filterReturnValue(run, collect)
        self.run: Callable[[Any], None] = _as_interface(jdk.Consumer, whole).accept


def _watched(run: Any, output: Array) -> Any:
    """`run`, with a canary put at the start of `output` before it, and looked for after it."""
    handles = jdk.MethodHandles
    buffers, content = jdk.ByteBuffer, jpype.JByte[:]
    head = direct_buffer(bytes_of(output)[: len(_CANARY)])
    canary = content(_CANARY[: output.nbytes])
    put = _method(buffers, "put", jpype.JInt, content)
    place = handles.insertArguments(put, 0, [head, jdk.Integer(0), canary])
    equals = _method(buffers, "equals", jdk.Object)
    survived = handles.insertArguments(equals, 0, [head, buffers.wrap(canary)])
    failures = jdk.IllegalStateException
    throw = handles.throwException(jdk.Void.TYPE, failures)
    fail = throw.bindTo(failures("an output was left unwritten"))
    check = handles.guardWithTest(survived, fail, handles.empty(fail.type()))
    steps = handles.foldArguments(handles.dropReturn(run), handles.dropReturn(place))
    return handles.foldArguments(check, steps)


def _method(owner: Any, name: str, *types: Any) -> Any:
    return jdk.MethodHandles.publicLookup().unreflect(owner.class_.getMethod(name, *types))


def _run(target: Target, *arguments: Any) -> Any:
    ort = target.ort
    run = _method(ort["OrtSession"], "run", jdk.Map, jdk.Set, jdk.Map, ort["OrtSession$RunOptions"])
    return jdk.MethodHandles.insertArguments(run, 0, [target.session, *arguments])


def _as_interface(interface: Any, handle: Any) -> Any:
    return jpype.JObject(jdk.MethodHandleProxies.asInterfaceInstance(interface, handle), interface)
