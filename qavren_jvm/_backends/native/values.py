"""Tensors that onnxruntime cannot take from NumPy, or give to it, by itself."""

from typing import Any

from qavren_jvm._backends.native.runtime import onnxruntime
from qavren_jvm._model import STRING, Array, ElementType, ValueType
from qavren_jvm._model.memory import alias, bytes_of
from qavren_jvm.errors import UnsupportedError


def to_ort_value(value_type: ValueType, array: Array) -> Any:
    ort, element = onnxruntime(), value_type.element
    if value_type.kind != "tensor" or element is STRING:
        raise UnsupportedError(
            "onnxruntime cannot carry strings, sequences or maps in a run with bfloat16, float8 "
            "or sub-byte values.",
            hint="Use the 'jvm' backend.",
        )
    if not element.is_extension:
        return ort.OrtValue.ortvalue_from_numpy(array)
    try:
        value = ort.OrtValue.ortvalue_from_shape_and_type(list(array.shape), element.id)
    except (TypeError, RuntimeError) as problem:
        raise UnsupportedError(
            f"onnxruntime {ort.__version__} cannot take {element.name} tensors.",
            hint="Upgrade it, or use the 'jvm' backend.",
        ) from problem
    if array.size:
        _memory(element, value)[:] = bytes_of(element.pack(array)).data
    return value


def from_ort_value(value_type: ValueType, value: Any) -> Any:
    if not value.is_tensor():
        raise UnsupportedError(
            "onnxruntime cannot return containers beside bfloat16, float8 or sub-byte values.",
            hint="Ask for those outputs in a run of their own, or use the 'jvm' backend.",
        )
    element = value_type.element
    if not element.is_extension:
        return value.numpy().copy()
    return element.copy_from(_memory(element, value), tuple(value.shape()))


def _memory(element: ElementType, value: Any) -> memoryview:
    size = element.stored_size(tuple(value.shape()))
    return alias(value.data_ptr() if size else 0, size)
