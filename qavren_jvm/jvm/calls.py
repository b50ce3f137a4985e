"""`session.run` with its arguments bound inside Java, by method handles.

JPype charges for every argument that it converts and every object that it wraps, and that comes to
more than a small model's run. These calls are dear to build, and then cross once with nothing.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import jpype
import numpy as np

from qavren_jvm.dtypes import Array
from qavren_jvm.jvm.arguments import ValueMap, direct_buffer
from qavren_jvm.jvm.ort import Ort
from qavren_jvm.memory import bytes_of
from qavren_jvm.signature import Signature

# As a float of any width it is a NaN that no kernel makes; as an integer, merely improbable.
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
            self._outputs.hold(target.signature.outputs[name], array)
        nothing = jpype.JClass("java.util.Collections").emptySet()
        bound = _run(target, inputs.java, nothing, self._outputs.java, target.quiet)
        for array in outputs.values():
            bound = _watched(bound, array) if watch and array.size else bound
        self.run: Callable[[], None] = _as_interface("java.lang.Runnable", bound).run


class CollectingCall:
    """Takes Java's run options, and leaves the addresses of the outputs' C values in `handles`."""

    def __init__(self, target: Target, inputs: ValueMap, names: Any) -> None:
        java, ort, handles = jpype.JClass, target.ort, _method_handles()
        self.handles = np.zeros(names.size(), np.int64)
        cells = direct_buffer(self.handles).asLongBuffer()
        put = _method(java("java.nio.LongBuffer"), "put", jpype.JInt, jpype.JLong).bindTo(cells)
        get = _method(ort["OrtSession$Result"], "get", jpype.JInt)
        handle_of = handles.publicLookup().unreflect(ort.handle_method)
        collect = None
        for index in map(java("java.lang.Integer"), range(names.size())):
            handle = handles.filterReturnValue(handles.insertArguments(get, 1, [index]), handle_of)
            store = handles.filterReturnValue(handle, handles.insertArguments(put, 0, [index]))
            store = handles.dropReturn(store)
            collect = handles.foldArguments(store, collect) if collect else store
        run = _run(target, inputs.java, names, java("java.util.Collections").emptyMap())
        whole = handles.filterReturnValue(run, collect)
        self.run: Callable[[Any], None] = _as_interface("java.util.function.Consumer", whole).accept


def _watched(run: Any, output: Array) -> Any:
    """`run`, with a canary put at the start of `output` before it, and looked for after it."""
    java, handles = jpype.JClass, _method_handles()
    buffers, content = java("java.nio.ByteBuffer"), jpype.JByte[:]
    head = direct_buffer(bytes_of(output)[: len(_CANARY)])
    canary = content(_CANARY[: output.nbytes])
    put = _method(buffers, "put", jpype.JInt, content)
    place = handles.insertArguments(put, 0, [head, java("java.lang.Integer")(0), canary])
    equals = _method(buffers, "equals", java("java.lang.Object"))
    survived = handles.insertArguments(equals, 0, [head, buffers.wrap(canary)])
    failures = java("java.lang.IllegalStateException")
    throw = handles.throwException(java("java.lang.Void").TYPE, failures)
    fail = throw.bindTo(failures("an output was left unwritten"))
    check = handles.guardWithTest(survived, fail, handles.empty(fail.type()))
    steps = handles.foldArguments(handles.dropReturn(run), handles.dropReturn(place))
    return handles.foldArguments(check, steps)


def _method_handles() -> Any:
    return jpype.JClass("java.lang.invoke.MethodHandles")


def _method(owner: Any, name: str, *types: Any) -> Any:
    return _method_handles().publicLookup().unreflect(owner.class_.getMethod(name, *types))


def _run(target: Target, *arguments: Any) -> Any:
    maps, sets = jpype.JClass("java.util.Map"), jpype.JClass("java.util.Set")
    ort = target.ort
    run = _method(ort["OrtSession"], "run", maps, sets, maps, ort["OrtSession$RunOptions"])
    return _method_handles().insertArguments(run, 0, [target.session, *arguments])


def _as_interface(name: str, handle: Any) -> Any:
    interface, proxies = jpype.JClass(name), jpype.JClass("java.lang.invoke.MethodHandleProxies")
    return jpype.JObject(proxies.asInterfaceInstance(interface, handle), interface)
