"""Conversions for code that works with Java's own objects."""

import inspect
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from typing import Any

import jpype
import numpy as np

from qavren_jvm._backends.jvm.capi import Ort, Reader, describe, writing
from qavren_jvm._backends.jvm.classes import jdk
from qavren_jvm._backends.jvm.hosts import bridges
from qavren_jvm._backends.jvm.hosts.checks import (
    class_name_of,
    expect,
    received,
    require_open,
    unexpected,
)
from qavren_jvm._backends.jvm.hosts.exceptions import java_exception, thrower
from qavren_jvm._backends.jvm.options import JavaSessionOptions
from qavren_jvm._backends.jvm.startup import process
from qavren_jvm._backends.jvm.startup.runtime import default_ort, ort_of, start
from qavren_jvm._model import ValueInfo, conform_tensor
from qavren_jvm._model.java_objects import refuse_py4j
from qavren_jvm._options import SessionOptions
from qavren_jvm.errors import InputError, UnsupportedError

_RESULT = "OrtSession$Result"
_VALUES = ("OnnxTensor", "OnnxSequence", "OnnxMap")
_OBJECTS = ("OrtSession", "OrtEnvironment", _RESULT, *_VALUES)


def to_numpy(value: Any) -> Any:
    """A copy of an `OnnxTensor`, `OnnxSequence` or `OnnxMap`; a dict for a `Result` or a map.

    The Java object stays open, and its owner closes it.
    """
    return process.setup.call(_to_numpy, value)


def to_java(value: Any, *, like: Any = None) -> Any:
    """A new `OnnxTensor` with a copy of an array, or a Java map of them for a dict of arrays.

    Whoever receives a tensor closes it. `like` is any object of the ONNX Runtime to use, for a host
    that keeps it in a class loader of its own. Under Jep or PemJa the result is that bridge's
    object, and an object of ONNX Runtime's, such as `session.java`, is handed over with no copy.
    So is a Java value in a dict.
    """
    refuse_py4j(value)
    if class_name_of(java_object := bridges.from_host(value)) in _OBJECTS:
        return bridges.to_host(java_object)
    return bridges.to_host(process.setup.call(_to_java, _ort_like(like), java_object))


def to_java_result(arrays: Mapping[str, Any], *, like: Any = None) -> Any:
    """A new `OrtSession.Result`, which closes its tensors when it is closed, Java's among them."""
    if not isinstance(arrays := received(arrays), Mapping):
        raise unexpected("a dict of arrays by name", arrays)
    ort = _ort_like(like)
    return bridges.to_host(ort.result(process.setup.call(_to_java, ort, arrays)))


def as_java_function(function: Callable[[dict[str, Any]], Mapping[str, Any]]) -> Any:
    """A `Function<Map<String, OnnxTensor>, Map<String, OnnxTensor>>` that any Java thread may call.

    The Java caller closes both the tensors that it passes and those that it gets back. A Python
    exception arrives as a `RuntimeException` with its message. The function outlives the Jep or
    PemJa interpreter that made it.
    """
    refuse_py4j(function)
    if not callable(function):
        raise unexpected("a function", function)
    if inspect.iscoroutinefunction(function):
        raise InputError(
            "Java cannot await an `async def` function.",
            hint="Give a plain function, which may call asyncio.run(...).",
        )

    def apply(tensors: Any) -> Any:
        try:
            return _apply(function, tensors)
        except BaseException as problem:  # even `SystemExit`, which is not to end the host
            return java_exception(problem)

    start()
    process.notice_thread()
    proxy = jpype.JProxy(jdk.Function, dict={"apply": apply})
    return bridges.to_host(thrower().compose(proxy))


def options_to_java(options: SessionOptions) -> Any:
    if options.initializers or options.external_initializers:
        raise UnsupportedError(
            "Java's options do not keep initializers alive, so these cannot be handed over.",
            hint="Add them in Java, from tensors made by qavren_jvm.java.to_java, and close those "
            "after the session.",
        )
    return bridges.to_host(JavaSessionOptions(_ort_like(None), options).java)


def _apply(function: Callable[[dict[str, Any]], Mapping[str, Any]], tensors: Any) -> Any:
    bridges.prepare_thread()
    if not isinstance(tensors, jdk.Map):
        # Python may have called the bridge's wrapper with JPype's map, which it wraps opaquely.
        tensors = bridges.to_host(tensors)
    if not isinstance(tensors, jdk.Map):
        raise TypeError(f"expected a map of tensors, got {type(tensors).__name__}")
    results = bridges.from_host(function(to_numpy(tensors)))
    if not isinstance(results, Mapping):
        raise TypeError(f"expected a dict of arrays, got {type(results).__name__}")
    return process.setup.call(_to_java, _ort_like(next(iter(tensors.values()), None)), results)


def _ort_like(like: Any) -> Ort:
    if like is not None:
        return ort_of(expect(like, *_OBJECTS))
    return (bridges.is_embedded() and _plugins_ort()) or default_ort()


def _plugins_ort() -> Ort | None:
    """The one that the host's calling thread sees beyond the system class path, as in Flink."""
    process.notice_thread()
    loader, system = (
        jdk.Thread.currentThread().getContextClassLoader(),
        jdk.ClassLoader.getSystemClassLoader(),
    )
    if loader is None or loader == system:
        return None
    try:
        types = loader.loadClass("ai.onnxruntime.OnnxJavaType")
    except jdk.ClassNotFoundException:
        return None
    return None if types.getClassLoader() == system else ort_of(types.getEnumConstants()[0])


def _to_numpy(value: Any) -> Any:
    value = received(value)
    if isinstance(value, Mapping):  # Java's maps too
        return {str(name): _to_numpy(each) for name, each in value.items()}
    value = expect(value, _RESULT, *_VALUES)
    ort, class_name = ort_of(value), str(class_name_of(value))
    require_open(value)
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
            if class_name_of(java_value := bridges.from_host(array)) in _VALUES:
                require_open(java_value)  # or Java would crash when it uses the value
            else:
                java_value = unfinished.enter_context(_tensor(ort, name, array))
            tensors.put(str(name), java_value)
        unfinished.pop_all()
    return tensors


def _tensor(ort: Ort, name: str, value: Any) -> Any:
    refuse_py4j(value)
    like = np.asarray(value)
    if like.dtype == object and not like.ndim and like.item() is value:  # NumPy only wrapped it
        raise unexpected(f"an array for {name!r}", value)
    element, array = conform_tensor(name, value, like)
    info = ort.tensor_info(element.name, array.shape)
    return ort.tensor(writing.copy_tensor(ort.api, element, array).disown(), info)
