"""The call behind `bind`, whose values never change."""

from collections.abc import Mapping
from typing import Any

import jpype

from qavren_jvm._backends.jvm.buffers import direct_buffer
from qavren_jvm._backends.jvm.capi import Value, writing
from qavren_jvm._backends.jvm.classes import jdk
from qavren_jvm._backends.jvm.method_handles import for_python, given, in_turn, method
from qavren_jvm._backends.jvm.plans.calls import run_method
from qavren_jvm._backends.jvm.startup import process
from qavren_jvm._backends.jvm.target import Target
from qavren_jvm._model import Array, ValueInfo
from qavren_jvm._model.memory import bytes_of

# Bytes that a run is sure to overwrite: a NaN that no kernel makes, or an unlikely integer.
_CANARY = b"\xa7\x7f\xd3\x7f\xb5\x7f\xf9\x7f"
_this_thread = process.this_thread


class BoundCall:
    def __init__(
        self, target: Target, inputs: Mapping[str, Array], outputs: Mapping[str, Array], watch: bool
    ) -> None:
        """With `watch`, a run fails if the engine leaves an output unwritten."""
        self._ort = target.ort
        self._values: list[Value] = []
        fed = self._tensors(target.signature.inputs, inputs)
        pinned = self._tensors(target.signature.outputs, outputs)
        arguments = fed, jdk.Collections.emptySet(), pinned, target.control.quiet
        call = given(run_method(target.ort), target.session, *arguments)
        for array in outputs.values():
            call = _watched(call, array) if watch and array.size else call
        self._run = for_python(call)

    def run(self) -> bool:
        """Returns whether it succeeded."""
        _this_thread.seen  # noqa: B018 - process.notice_thread, without the cost of a call
        try:
            self._run()
        except jpype.JException:
            return False
        return True

    def _tensors(self, infos: Mapping[str, ValueInfo], arrays: Mapping[str, Array]) -> Any:
        tensors = jdk.HashMap()
        for name, array in arrays.items():
            self._values.append(writing.wrap(self._ort.api, infos[name].value_type, array))
            tensors.put(name, self._ort.tensor(self._values[-1].handle))
        return tensors


def _watched(run: Any, output: Array) -> Any:
    """`run`, with a canary put at the start of `output` before it, and looked for after it."""
    handles, buffers, content = jdk.MethodHandles, jdk.ByteBuffer, jpype.JByte[:]
    head = direct_buffer(bytes_of(output)[: len(_CANARY)])
    canary = content(_CANARY[: output.nbytes])
    place = given(method(buffers, "put", jpype.JInt, content), head, jdk.Integer(0), canary)
    survived = given(method(buffers, "equals", jdk.Object), head, buffers.wrap(canary))
    failures = jdk.IllegalStateException
    throw = handles.throwException(jdk.Void.TYPE, failures)
    fail = given(throw, failures("an output was left unwritten"))
    return in_turn(place, run, handles.guardWithTest(survived, fail, handles.empty(fail.type())))
