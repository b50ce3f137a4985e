"""Runs through Java's public API alone, so that values change as they would in a Java service."""

import math
from contextlib import ExitStack
from typing import Any

import jpype
import numpy as np

from qavren_jvm._backends.jvm.buffers import direct_buffer
from qavren_jvm._backends.jvm.classes import jdk
from qavren_jvm._backends.jvm.controls import JavaControl
from qavren_jvm._backends.jvm.startup import process
from qavren_jvm._backends.jvm.target import Target
from qavren_jvm._backends.refusals import run_error
from qavren_jvm._model import Feed, ValueInfo, ValueType, conform_feed, java_types
from qavren_jvm._model.dtypes import STRING, Array, ElementType
from qavren_jvm.errors import UnsupportedError

_HINT = "The 'jvm' backend carries it, but a Java service cannot."
_SPARSE_HINT = "The limit is ours: a Java service has OnnxSparseTensor."


class PlainRunner:
    def __init__(self, target: Target) -> None:
        self._ort, self._session = target.ort, target.session
        self._signature, self._control = target.signature, target.control

    def run(
        self, feed: Feed, outputs: tuple[str, ...] | None, control: JavaControl | None
    ) -> dict[str, Any]:
        process.notice_thread()
        values = conform_feed(self._signature, feed)
        selected = self._signature.select(outputs)
        names = jdk.LinkedHashSet()
        for info in selected:
            _refuse(info, java_types.output_obstacle(info))
            names.add(info.name)
        try:
            with ExitStack() as stack:
                tensors = jdk.HashMap()
                for name, array in values.items():
                    tensor = self._tensor(self._signature.inputs[name], array)
                    tensors.put(name, stack.enter_context(tensor))
                run_options = (control or self._control).java
                result = stack.enter_context(self._session.run(tensors, names, run_options))
                return {
                    info.name: _read(info, info.value_type, result.get(index))
                    for index, info in enumerate(selected)
                }
        except jpype.JException as problem:
            raise self._ort.translate(problem, run_error) from problem

    def _tensor(self, info: ValueInfo, array: Array) -> Any:
        _refuse(info, java_types.input_obstacle(info))
        create, environment = self._ort["OnnxTensor"].createTensor, self._ort.environment
        element, shape = info.value_type.element, jpype.JLong[:](array.shape)
        if element is STRING:
            return create(environment, jpype.JString[:](array.ravel().tolist()), shape)
        _refuse_if_large(info, array.nbytes)
        buffer, in_java = direct_buffer(array), java_types.java_type(element)
        if in_java.buffer:
            return create(environment, getattr(buffer, in_java.buffer)(), shape)
        constant = getattr(self._ort["OnnxJavaType"], str(in_java.constant))
        return create(environment, buffer, shape, constant)


def _read(info: ValueInfo, value_type: ValueType, value: Any) -> Any:
    if value_type.item:
        with ExitStack() as stack:
            items = [stack.enter_context(item) for item in value.getValue()]
            return [_read(info, value_type.item, item) for item in items]
    if value_type.key:
        entries = value.getValue().entrySet()
        pairs = [(entry.getKey(), entry.getValue()) for entry in entries]
        key_type, item_type = _python_type(value_type.key), _python_type(value_type.element)
        return dict(sorted((key_type(key), item_type(item)) for key, item in pairs))
    element, shape = value_type.element, tuple(map(int, value.getInfo().getShape()))
    if not math.prod(shape):
        return np.empty(shape, element.dtype)
    if element is STRING:
        nested = value.getValue()
        flat = [nested]
        for _ in shape:
            flat = [item for row in flat for item in row]
        return np.array(list(map(str, flat)), object).reshape(shape)
    _refuse_if_large(info, element.stored_size(shape))
    array = np.empty(shape, element.dtype)
    direct_buffer(array).put(value.getByteBuffer())
    process.note_java_garbage(array.nbytes)
    return array


def _python_type(element: ElementType) -> Any:
    return {"O": str, "i": int, "f": float}[element.dtype.kind]


def _refuse_if_large(info: ValueInfo, size: int) -> None:
    if size > java_types.JAVA_BUFFER_BYTES:
        _refuse(info, "a Java buffer holds at most 2 GiB")


def _refuse(info: ValueInfo, obstacle: str | None) -> None:
    if obstacle:
        hint = _SPARSE_HINT if java_types.is_sparse(info) else _HINT
        raise UnsupportedError(f"{info.name!r} is a {info.type}: {obstacle}.", hint=hint)
