"""Values that are not staged get a C value for each run."""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any, TypeAlias

from qavren_jvm._backends.jvm.capi import Ort, writing
from qavren_jvm._backends.jvm.capi.empty_sequence import empty_sequence
from qavren_jvm._backends.jvm.capi.table import CApi, Value
from qavren_jvm._model import STRING, Array, ElementType, ValueInfo, conform
from qavren_jvm._model.memory import address_of

Share: TypeAlias = Callable[[Any], tuple[Value, object]]
"""Checks an input, and gives its C value and the memory behind it. Keep both until the run ends."""


def sharing(ort: Ort, info: ValueInfo, example: Any) -> Share:
    """For values with the layout of `example`, which says nothing of strides or of contents."""
    value_type = info.value_type
    if value_type.is_flat:
        return partial(_share_array, info, tensors_by_address(ort.api, value_type.element, example))
    is_text = value_type.kind == "tensor" and value_type.element is STRING
    return partial(_share_text if is_text else _share_other, ort, info)


def tensors_by_address(api: CApi, element: ElementType, like: Array) -> Callable[[int], Value]:
    """A tensor is only an address and a shape, and NumPy keeps reusing a few addresses."""
    return lru_cache(4)(partial(writing.tensor_at, api, element, shape=like.shape))


def _share_array(
    info: ValueInfo, tensor_at: Callable[[int], Value], array: Array
) -> tuple[Value, object]:
    array = conform(info, array)
    return tensor_at(address_of(array)), array


def _share_text(ort: Ort, info: ValueInfo, array: Array) -> tuple[Value, object]:
    try:
        return writing.copy_tensor(ort.api, STRING, array), None
    except (TypeError, UnicodeError):  # checking beforehand would be a second pass over the text
        return _share_other(ort, info, array)


def _share_other(ort: Ort, info: ValueInfo, value: Any) -> tuple[Value, object]:
    value, value_type = conform(info, value), info.value_type
    if value_type.item and value_type.item.kind == "tensor" and not value:
        return empty_sequence(ort, value_type.element), None
    return writing.wrap(ort.api, value_type, value), None
