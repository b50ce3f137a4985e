"""A session's signature and metadata. Java's own garble emoji and fail on optional types."""

import ctypes
from ctypes import byref
from typing import Any

from qavren_jvm._backends.jvm.capi import table
from qavren_jvm._backends.jvm.capi.table import CApi
from qavren_jvm._frozen import FrozenMap
from qavren_jvm._model import ModelMetadata, Signature, ValueInfo
from qavren_jvm._model.dtypes import BY_C_ID, element_name
from qavren_jvm._model.signature import Shape

_CONTAINERS = {
    table.ONNX_SEQUENCE: ("seq", "Sequence", "GetSequenceElementType"),
    table.ONNX_MAP: ("map", "Map", "GetMapValueType"),
    table.ONNX_OPTIONAL: ("optional", "Optional", "GetOptionalContainedTypeInfo"),
}
_TENSORS = {table.ONNX_TENSOR: "tensor", table.ONNX_SPARSE_TENSOR: "sparse_tensor"}


_TEXTS = ("ProducerName", "GraphName", "GraphDescription", "Domain", "Description")
_TEXT_GETTERS = [f"ModelMetadataGet{name}" for name in _TEXTS]


def signature(api: CApi, session: int) -> Signature:
    roles = ("Input", "Output", "OverridableInitializer")
    return Signature(*(_infos(api, session, role) for role in roles))


def metadata(api: CApi, session: int) -> ModelMetadata:
    handle = api.get("SessionGetModelMetadata", session)
    try:
        facts: list[Any] = [api.text(getter, handle, api.allocator) for getter in _TEXT_GETTERS]
        facts.append(ctypes.c_int64(api.get("ModelMetadataGetVersion", handle)).value)
        facts.append(FrozenMap(_custom_entries(api, handle)))
    finally:
        api.raw["ReleaseModelMetadata"](handle)
    return ModelMetadata(*facts)


def take_type(api: CApi, type_info: int) -> tuple[str, Shape]:
    """The type as ONNX Runtime writes it, and a tensor's shape. Releases `type_info`."""
    try:
        kind = api.get("GetOnnxTypeFromTypeInfo", type_info)
        if kind in _TENSORS:
            tensor = api.get("CastTypeInfoToTensorInfo", type_info)
            element = element_name(api.get("GetTensorElementType", tensor), BY_C_ID)
            return f"{_TENSORS[kind]}({element})", _shape(api, tensor)
        if kind not in _CONTAINERS:
            return "opaque", ()
        name, c_name, get_item = _CONTAINERS[kind]
        container = api.get(f"CastTypeInfoTo{c_name}TypeInfo", type_info)
        item, shape = take_type(api, api.get(get_item, container))
        if kind == table.ONNX_MAP:
            item = f"{element_name(api.get('GetMapKeyType', container))},{item}"
        return f"{name}({item})", shape if kind == table.ONNX_OPTIONAL else ()
    finally:
        api.raw["ReleaseTypeInfo"](type_info)


def names(api: CApi, session: int, role: str) -> list[str]:
    positions = range(api.get(f"SessionGet{role}Count", session))
    return [api.text(f"SessionGet{role}Name", session, each, api.allocator) for each in positions]


def _infos(api: CApi, session: int, role: str) -> dict[str, ValueInfo]:
    infos = {}
    for index, name in enumerate(names(api, session, role)):
        type_info = api.get(f"SessionGet{role}TypeInfo", session, index)
        infos[name] = ValueInfo(name, *take_type(api, type_info))
    return infos


def _shape(api: CApi, tensor: int) -> Shape:
    sizes = (ctypes.c_int64 * api.get("GetDimensionsCount", tensor))()
    api.call("GetDimensions", tensor, sizes, len(sizes))
    symbols = (ctypes.c_char_p * len(sizes))()
    api.call("GetSymbolicDimensions", tensor, symbols, len(sizes))
    return tuple(
        size if size >= 0 else symbol.decode(errors="replace") if symbol else None
        for size, symbol in zip(sizes, symbols, strict=True)
    )


def _custom_entries(api: CApi, handle: int) -> dict[str, str]:
    keys = ctypes.POINTER(ctypes.c_void_p)()
    count = api.get("ModelMetadataGetCustomMetadataMapKeys", handle, api.allocator, byref(keys))
    entries = {}
    for key in keys[:count]:
        value = api.text("ModelMetadataLookupCustomMetadataMap", handle, api.allocator, key)
        entries[api.take_text(key)] = value
    if count:
        api.call("AllocatorFree", api.allocator, keys)
    return entries
