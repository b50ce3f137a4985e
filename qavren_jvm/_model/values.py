"""Checks what callers feed, and brings it into the one form that backends accept.

That form is an aligned, contiguous array in native byte order (of `str` objects for text), a list
for a sequence, and a dict for a map.
"""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np

from qavren_jvm._model.dtypes import STRING, Array, ElementType, element_of, is_float
from qavren_jvm._model.java_objects import is_java_object
from qavren_jvm._model.map_items import need_no_conversion
from qavren_jvm._model.signature import Signature, ValueInfo, ValueType
from qavren_jvm.errors import InputError

Feed: TypeAlias = Mapping[str, Any]

_PYTHON_DATA = (list, tuple, range, bool, int, float)


def conform_feed(signature: Signature, feed: Feed) -> dict[str, Any]:
    inputs = signature.inputs
    if type(feed) is not dict and not isinstance(feed, Mapping):
        raise InputError(
            f"Inputs are given as a dict by name, not as {type(feed).__name__}. "
            + _expectation(signature),
            hint=_java_hint(feed),
        )
    conformed = {}
    for name, value in feed.items():
        if name not in inputs:
            check_names(signature, feed)
        if value is not None or not inputs[name].optional:
            conformed[name] = conform(inputs[name], value)
    if len(conformed) != len(inputs):
        check_names(signature, feed)
    return conformed


def check_names(signature: Signature, feed: Feed) -> None:
    inputs = signature.inputs
    unknown = [name for name in feed if name not in inputs]
    missing = [name for name, info in inputs.items() if name not in feed and not info.optional]
    faults = {"Missing": missing, "Unknown": unknown}
    if problems := [f"{label} inputs {names}. " for label, names in faults.items() if names]:
        overridable = signature.overridable_initializers.keys() & unknown
        hint = f"Give {sorted(overridable)} at load, in SessionOptions(initializers=...)."
        message = "".join(problems) + _expectation(signature)
        raise InputError(message, hint=hint if overridable else None)


def conform(info: ValueInfo, value: Any, role: str = "Input") -> Any:
    dtype, rank, fixed_sizes = info.ready_form
    try:
        if not (type(value) is np.ndarray and value.dtype is dtype and value.flags.carray):
            value = conform_to(info.value_type, value)
        if rank is not None and type(value) is np.ndarray:
            shape = value.shape
            if len(shape) != rank:
                raise ValueError(f"got shape {shape}, of rank {len(shape)}")
            for axis, size in fixed_sizes:
                if shape[axis] != size:
                    raise ValueError(f"got shape {shape}")
    except (ValueError, TypeError, OverflowError, BufferError, RuntimeError) as problem:
        message = f"{role} {info.name!r} must be {info}: {problem}."
        raise InputError(message, hint=_java_hint(value)) from problem
    return value


def conform_tensor(name: str, value: Any, like: Array) -> tuple[ElementType, Array]:
    """For a tensor that no model declares: it takes the element type of `like`, and any shape."""
    if (element := element_of(like)) is None:
        raise InputError(f"Input {name!r} has a dtype that no ONNX tensor has.")
    return element, conform(ValueInfo(name, f"tensor({element.name})", ()), value)


def conform_to(value_type: ValueType, value: Any) -> Any:
    """Raises the built-in errors, for the caller to put into context."""
    if value_type.item:
        if not isinstance(value, list | tuple):
            raise TypeError(f"got {type(value).__name__}, not a list")
        return [conform_to(value_type.item, item) for item in value]
    if value_type.key:
        if not isinstance(value, Mapping):
            raise TypeError(f"got {type(value).__name__}, not a dict")
        is_plain = type(value) is dict and need_no_conversion(value_type.key, value)
        if is_plain and need_no_conversion(value_type.element, value.values()):
            return value
        keys = as_tensor(value_type.key, list(value))
        values = as_tensor(value_type.element, list(value.values()))
        if values.ndim != 1:
            raise ValueError("each value of a map is one number or string")
        return dict(zip(keys.tolist(), values.tolist(), strict=True))
    return as_tensor(value_type.element, value)


def as_tensor(element: ElementType, value: Any) -> Array:
    if type(value) is not np.ndarray:
        if isinstance(value, np.ndarray) and np.ma.is_masked(value):
            raise ValueError("got masked elements, which have no value")
        if element is not STRING:
            value = _as_numbers(element, value)
    if element is STRING:
        return _as_text(value)
    dtype = element.dtype
    array: Array = value
    if array.dtype != dtype:
        if array.dtype.isnative or array.dtype.newbyteorder() != dtype:
            raise TypeError(f"got {array.dtype.name}; convert it with .astype({dtype.name!r})")
        array = array.astype(dtype)
    flags = array.flags
    if not (flags.c_contiguous and flags.aligned):
        array = array.copy(order="C")
    return np.asarray(array.view(np.uint8) != 0) if has_odd_bools(array) else array


def has_odd_bools(array: Array) -> bool:
    """NumPy reads any non-zero byte as True, but the engine's kernels assume 0 or 1."""
    return array.dtype.kind == "b" and bool(array.view(np.uint8).max(initial=0) > 1)


def _as_numbers(element: ElementType, value: Any) -> Array:
    if isinstance(value, _PYTHON_DATA) and not isinstance(value, np.generic):
        return _from_python(element, value)
    if hasattr(value, "__array__"):
        return np.asarray(value)
    if hasattr(value, "__dlpack__"):
        return np.from_dlpack(value)
    try:
        return np.asarray(memoryview(value))
    except TypeError:
        raise TypeError(f"got {type(value).__name__}, which is not an array") from None


def _from_python(element: ElementType, value: Any) -> Array:
    """Python's numbers have no dtype, so they take the model's, if they fit it."""
    given = np.asarray(value)
    if given.dtype.kind not in "biufc" and given.dtype != element.dtype:
        raise TypeError("got items that are not numbers of that type")
    with np.errstate(all="ignore"):
        if is_float(element.dtype):
            array = given.astype(element.dtype, casting="unsafe" if np.isrealobj(given) else "no")
            fits = np.array_equal(np.isfinite(array), np.isfinite(given))
        else:
            array = np.array(value, element.dtype)  # `given` may have rounded large integers
            fits = np.array_equal(array, given)
    if not fits:
        raise ValueError(f"got numbers that {element.numpy_name} cannot hold")
    return array


def _as_text(value: Any) -> Array:
    array = np.asarray(value, dtype=object, order="C")
    items = array.ravel().tolist()
    try:
        joined = "".join(items)
    except TypeError:
        items = [_as_string(index, item) for index, item in enumerate(items)]
        return _as_text(np.array(items, dtype=object).reshape(array.shape))
    if not joined.isascii():
        joined.encode()  # refuses lone surrogates, which UTF-8 cannot carry
    return array


def _as_string(index: int, item: object) -> str:
    if isinstance(item, bytes):
        return item.decode()
    if isinstance(item, str):
        return item
    raise TypeError(f"element {index} is {item!r:.40}, not a string")


def _java_hint(value: object) -> str | None:
    return "Convert Java's values with qavren_jvm.java.to_numpy." if is_java_object(value) else None


def _expectation(signature: Signature) -> str:
    expected = ", ".join(f"{name!r}: {info}" for name, info in signature.inputs.items())
    return f"The model expects {expected or 'no inputs'}."
