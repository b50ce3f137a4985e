"""A session's signature and metadata. Java's own garble emoji and fail on optional types."""

import ctypes

from qavren_jvm.dtypes import BY_C_ID, element_name
from qavren_jvm.frozen import FrozenMap
from qavren_jvm.jvm import capi
from qavren_jvm.jvm.capi import CApi
from qavren_jvm.signature import ModelMetadata, Shape, Signature, ValueInfo

_CONTAINERS = {
    capi.ONNX_SEQUENCE: ("seq", "CastTypeInfoToSequenceTypeInfo", "GetSequenceElementType"),
    capi.ONNX_MAP: ("map", "CastTypeInfoToMapTypeInfo", "GetMapValueType"),
    capi.ONNX_OPTIONAL: (
        "optional",
        "CastTypeInfoToOptionalTypeInfo",
        "GetOptionalContainedTypeInfo",
    ),
}
_TENSORS = {capi.ONNX_TENSOR: "tensor", capi.ONNX_SPARSE_TENSOR: "sparse_tensor"}


def signature(api: CApi, session: int) -> Signature:
    roles = ("Input", "Output", "OverridableInitializer")
    return Signature(*(_infos(api, session, role) for role in roles))


def metadata(api: CApi, session: int) -> ModelMetadata:
    handle = api.get("SessionGetModelMetadata", session)
    try:
        fields = ("ProducerName", "GraphName", "GraphDescription", "Domain", "Description")
        producer, graph_name, graph_description, domain, description = (
            api.text(f"ModelMetadataGet{field}", handle, api.allocator) for field in fields
        )
        version = ctypes.c_int64(api.get("ModelMetadataGetVersion", handle)).value
        custom = FrozenMap(_custom_entries(api, handle))
    finally:
        api.raw["ReleaseModelMetadata"](handle)
    return ModelMetadata(
        producer, graph_name, graph_description, domain, description, version, custom
    )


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
        name, cast, get_item = _CONTAINERS[kind]
        container = api.get(cast, type_info)
        item, shape = take_type(api, api.get(get_item, container))
        if kind == capi.ONNX_MAP:
            item = f"{element_name(api.get('GetMapKeyType', container))},{item}"
        return f"{name}({item})", shape if kind == capi.ONNX_OPTIONAL else ()
    finally:
        api.raw["ReleaseTypeInfo"](type_info)


def _infos(api: CApi, session: int, role: str) -> dict[str, ValueInfo]:
    infos = {}
    for index in range(api.get(f"SessionGet{role}Count", session)):
        name = api.text(f"SessionGet{role}Name", session, index, api.allocator)
        type_info = api.get(f"SessionGet{role}TypeInfo", session, index)
        infos[name] = ValueInfo(name, *take_type(api, type_info))
    return infos


def _shape(api: CApi, tensor: int) -> Shape:
    sizes = (ctypes.c_int64 * api.get("GetDimensionsCount", tensor))()
    api.call("GetDimensions", tensor, sizes, len(sizes))
    names = (ctypes.c_char_p * len(sizes))()
    api.call("GetSymbolicDimensions", tensor, names, len(sizes))
    return tuple(
        size if size >= 0 else name.decode(errors="replace") if name else None
        for size, name in zip(sizes, names, strict=True)
    )


def _custom_entries(api: CApi, handle: int) -> dict[str, str]:
    keys = ctypes.POINTER(ctypes.c_void_p)()
    count = api.get(
        "ModelMetadataGetCustomMetadataMapKeys", handle, api.allocator, ctypes.byref(keys)
    )
    entries = {}
    for key in keys[:count]:
        value = api.text("ModelMetadataLookupCustomMetadataMap", handle, api.allocator, key)
        entries[api.take_text(key)] = value
    if count:
        api.call("AllocatorFree", api.allocator, keys)
    return entries
