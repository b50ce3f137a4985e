"""Conversions for code that works with Java's own objects."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack
from typing import Any

import jpype
import numpy as np

from qavren_jvm._backends.jvm.capi import Ort, Reader, describe, writing
from qavren_jvm._backends.jvm.classes import jdk
from qavren_jvm._backends.jvm.hosts.attach import from_bridge
from qavren_jvm._backends.jvm.options import JavaSessionOptions
from qavren_jvm._backends.jvm.startup import process
from qavren_jvm._backends.jvm.startup.runtime import default_ort, ort_of, refuse_foreign_jvm, start
from qavren_jvm._model import ValueInfo, conform_tensor
from qavren_jvm._options import SessionOptions
from qavren_jvm.errors import ClosedError, InputError, UnsupportedError

_RESULT = "OrtSession$Result"
_VALUES = ("OnnxTensor", "OnnxSequence", "OnnxMap")


def expect(value: Any, *class_names: str) -> Any:
    """JPype's object for `value`, which must be of one of these classes of ONNX Runtime."""
    refuse_foreign_jvm()
    if jpype.isJVMStarted():
        process.notice_thread()
        value = from_bridge(value)
    if not jpype.isJVMStarted() or _class_name(value) not in class_names:
        expected = " or ".join(f"ai.onnxruntime.{name}" for name in class_names)
        raise InputError(f"Expected a Java {expected}, got {type(value).__name__}.")
    return value


def to_numpy(value: Any) -> Any:
    """A copy of an `OnnxTensor`, `OnnxSequence` or `OnnxMap`, or a dict of copies for a `Result`.

    The Java object stays open, and its owner closes it.
    """
    return process.setup.call(_to_numpy, value)


def to_java(value: Any, *, like: Any = None) -> Any:
    """A new `OnnxTensor` with a copy of an array, or a Java map of them for a dict of arrays.

    Whoever receives a tensor closes it. `like` is any object of the ONNX Runtime to use, for a host
    that keeps it in a class loader of its own.
    """
    return process.setup.call(_to_java, _ort_like(like), value)


def to_java_result(arrays: Mapping[str, Any], *, like: Any = None) -> Any:
    """A new `OrtSession.Result`, which closes its tensors when it is closed."""
    ort = _ort_like(like)
    return ort.result(process.setup.call(_to_java, ort, dict(arrays)))


def as_java_function(function: Callable[[dict[str, Any]], Mapping[str, Any]]) -> Any:
    """A `Function<Map<String, OnnxTensor>, Map<String, OnnxTensor>>` that any Java thread may call.

    The Java caller closes both the tensors that it passes and those that it gets back. A Python
    exception arrives as a `RuntimeException` with its message.
    """

    def apply(tensors: Any) -> Any:
        try:
            given = {str(entry.getKey()): entry.getValue() for entry in tensors.entrySet()}
            results = function({name: to_numpy(value) for name, value in given.items()})
            if not isinstance(results, Mapping):
                raise TypeError(f"expected a dict of arrays, got {type(results).__name__}")
            return to_java(results, like=next(iter(given.values()), None))
        except Exception as problem:
            message = f"{type(problem).__name__}: {problem}"
            raise jdk.RuntimeException(message) from problem

    start()
    interface = jdk.Function
    return jpype.JObject(jpype.JProxy(interface, dict={"apply": apply}), interface)


def options_to_java(options: SessionOptions) -> Any:
    if options.initializers or options.external_initializers:
        raise UnsupportedError(
            "Java's options do not keep initializers alive, so these cannot be handed over.",
            hint="Add them in Java, from tensors made by qavren_jvm.java.to_java, and close those "
            "after the session.",
        )
    return JavaSessionOptions(default_ort(), options).java


def _class_name(value: Any) -> str | None:
    if not isinstance(value, jpype.JObject):
        return None
    return str(value.getClass().getName()).removeprefix("ai.onnxruntime.")


def _ort_like(like: Any) -> Ort:
    if like is None:
        return default_ort()
    return ort_of(expect(like, "OrtSession", "OrtEnvironment", _RESULT, *_VALUES))


def _to_numpy(value: Any) -> Any:
    value = expect(value, _RESULT, *_VALUES)
    ort, class_name = ort_of(value), str(_class_name(value))
    if ort.is_closed(class_name, value):
        raise ClosedError(f"That {class_name} is closed.")
    if class_name == _RESULT:
        return {str(entry.getKey()): _to_numpy(entry.getValue()) for entry in value}
    if class_name == "OnnxSequence" and not value.getInfo().length:
        return []
    handle = ort.handle_of(value)
    info = ValueInfo(class_name, *describe.take_type(ort.api, ort.api.get("GetTypeInfo", handle)))
    return Reader(ort.api).read(info.value_type, handle)


def _to_java(ort: Ort, value: Any) -> Any:
    if not isinstance(value, Mapping):
        return _tensor(ort, "value", value)
    tensors = jdk.LinkedHashMap()
    with ExitStack() as unfinished:
        for name, array in value.items():
            tensors.put(str(name), unfinished.enter_context(_tensor(ort, name, array)))
        unfinished.pop_all()
    return tensors


def _tensor(ort: Ort, name: str, value: Any) -> Any:
    element, array = conform_tensor(name, value, np.asarray(value))
    info = ort.tensor_info(element.name, array.shape)
    return ort.tensor(writing.copy_tensor(ort.api, element, array).disown(), info)
