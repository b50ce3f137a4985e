"""The C function table of the library that the jar loaded.

Models are always loaded and run through Java. This table serves where Java's API would lose,
refuse or copy a value. ONNX Runtime only ever appends to it, so positions hold for every version.
"""

import ctypes
from collections.abc import Callable
from ctypes import byref, c_void_p
from functools import partial
from operator import attrgetter
from typing import Any

from qavren_jvm._backends.refusals import run_error

# Name: position in `struct OrtApi`, and number of arguments, each of which fits a pointer.
FUNCTIONS = {
    "GetErrorCode": (1, 1),
    "GetErrorMessage": (2, 1),
    "SetOptimizedModelFilePath": (11, 2),
    "EnableProfiling": (14, 2),
    "SetSessionLogId": (20, 2),
    "SessionGetInputCount": (30, 2),
    "SessionGetOutputCount": (31, 2),
    "SessionGetOverridableInitializerCount": (32, 2),
    "SessionGetInputTypeInfo": (33, 3),
    "SessionGetOutputTypeInfo": (34, 3),
    "SessionGetOverridableInitializerTypeInfo": (35, 3),
    "SessionGetInputName": (36, 4),
    "SessionGetOutputName": (37, 4),
    "SessionGetOverridableInitializerName": (38, 4),
    "RunOptionsSetRunTag": (42, 2),
    "CreateTensorAsOrtValue": (48, 5),
    "CreateTensorWithDataAsOrtValue": (49, 7),
    "GetTensorMutableData": (51, 2),
    "FillStringTensor": (52, 3),
    "GetStringTensorDataLength": (53, 2),
    "GetStringTensorContent": (54, 5),
    "CastTypeInfoToTensorInfo": (55, 2),
    "GetOnnxTypeFromTypeInfo": (56, 2),
    "GetTensorElementType": (60, 2),
    "GetDimensionsCount": (61, 2),
    "GetDimensions": (62, 3),
    "GetSymbolicDimensions": (63, 3),
    "GetTensorTypeAndShape": (65, 2),
    "GetTypeInfo": (66, 2),
    "CreateCpuMemoryInfo": (69, 3),
    "AllocatorFree": (76, 2),
    "GetAllocatorWithDefaultOptions": (78, 1),
    "GetValue": (80, 4),
    "GetValueCount": (81, 2),
    "CreateValue": (82, 4),
    "ReleaseStatus": (93, 1),
    "ReleaseValue": (96, 1),
    "ReleaseTypeInfo": (98, 1),
    "ReleaseTensorTypeAndShapeInfo": (99, 1),
    "CastTypeInfoToMapTypeInfo": (103, 2),
    "CastTypeInfoToSequenceTypeInfo": (104, 2),
    "GetMapKeyType": (105, 2),
    "GetMapValueType": (106, 2),
    "GetSequenceElementType": (107, 2),
    "SessionEndProfiling": (110, 3),
    "SessionGetModelMetadata": (111, 2),
    "ModelMetadataGetProducerName": (112, 3),
    "ModelMetadataGetGraphName": (113, 3),
    "ModelMetadataGetDomain": (114, 3),
    "ModelMetadataGetDescription": (115, 3),
    "ModelMetadataLookupCustomMetadataMap": (116, 4),
    "ModelMetadataGetVersion": (117, 2),
    "ReleaseModelMetadata": (118, 1),
    "ModelMetadataGetCustomMetadataMapKeys": (123, 4),
    "AddFreeDimensionOverrideByName": (124, 3),
    "AddSessionConfigEntry": (130, 3),
    "CreateAllocator": (131, 3),
    "ReleaseAllocator": (132, 1),
    "ModelMetadataGetGraphDescription": (158, 3),
    "AddRunConfigEntry": (165, 3),
    "SessionOptionsAppendExecutionProvider": (216, 5),
    "UpdateEnvWithCustomLogLevel": (226, 2),
    "RegisterCustomOpsLibrary_V2": (228, 2),
    "CastTypeInfoToOptionalTypeInfo": (250, 2),
    "GetOptionalContainedTypeInfo": (251, 2),
    "GetResizedStringTensorElementBuffer": (252, 4),
    "GetBuildInfoString": (254, 0),
    # The oldest jars lack these.
    "GetKeyValue": (297, 2),
    "ReleaseKeyValuePairs": (300, 1),
    "AllocatorGetStats": (319, 2),
}
_CODES = "OK FAIL INVALID_ARGUMENT NO_SUCHFILE NO_MODEL ENGINE_ERROR RUNTIME_EXCEPTION"
_CODES += " INVALID_PROTOBUF MODEL_LOADED NOT_IMPLEMENTED INVALID_GRAPH EP_FAIL"
_CODE_NAMES = {number: f"ORT_{name}" for number, name in enumerate(_CODES.split())}
_DO_NOTHING: Callable[[], object] = tuple
_DEVICE_ALLOCATOR = _DEFAULT_MEMORY = 0
ONNX_TENSOR, ONNX_SEQUENCE, ONNX_MAP, ONNX_SPARSE_TENSOR, ONNX_OPTIONAL = 1, 2, 3, 5, 6


class _Functions(dict[str, Callable[..., Any]]):
    """Looks each up when first asked, and so never reads past the end of an older table."""

    def __init__(self, table_address: int) -> None:
        self._table = ctypes.cast(table_address, ctypes.POINTER(c_void_p))

    def __missing__(self, name: str) -> Callable[..., Any]:
        position, arity = FUNCTIONS[name]
        # PYFUNCTYPE keeps the GIL, which these short calls would lose time handing over.
        self[name] = ctypes.PYFUNCTYPE(c_void_p, *[c_void_p] * arity)(self._table[position])
        return self[name]


class CApi:
    def __init__(self, table_address: int) -> None:
        self.raw = _Functions(table_address)
        """Each returns a status for `fail`, except the `Release` functions."""
        self.allocator = self.get("GetAllocatorWithDefaultOptions")
        self.cpu_memory = self.get("CreateCpuMemoryInfo", _DEVICE_ALLOCATOR, _DEFAULT_MEMORY)

    def call(self, name: str, *arguments: Any) -> None:
        if status := self.raw[name](*arguments):
            self.fail(status)

    def get(self, name: str, *arguments: Any) -> int:
        """Call a function whose last argument receives a pointer or a number."""
        out = c_void_p()
        if status := self.raw[name](*arguments, byref(out)):
            self.fail(status)
        return out.value or 0

    def text(self, name: str, *arguments: Any) -> str:
        """Call a function that allocates a string."""
        return self.take_text(self.get(name, *arguments))

    def take_text(self, address: int) -> str:
        text = ctypes.string_at(address).decode(errors="replace")
        self.call("AllocatorFree", self.allocator, address)
        return text

    def fail(self, status: int) -> None:
        message = ctypes.string_at(self.raw["GetErrorMessage"](status)).decode(errors="replace")
        code = _CODE_NAMES.get(ctypes.c_int(self.raw["GetErrorCode"](status)).value)
        self.raw["ReleaseStatus"](status)
        raise run_error(code, message)


class Value:
    """Owns an `OrtValue`, and keeps alive whatever memory it points into."""

    __slots__ = ("_memory", "_release", "handle")
    # A finalizer written in Python would swallow any Ctrl-C that struck inside it. This is all C.
    __del__: Any = property(attrgetter("_release"))

    def __init__(self, api: CApi, handle: int, memory: object = None) -> None:
        self._release: Callable[[], object] = partial(api.raw["ReleaseValue"], handle)
        self._memory = memory
        self.handle = handle

    def disown(self) -> int:
        """Hand the value to someone who will release it."""
        self._release = _DO_NOTHING
        return self.handle

    @classmethod
    def stop_releasing(cls) -> None:
        """After a fork or the JVM's exit, ORT's allocators must not be entered."""
        cls.__del__ = staticmethod(_DO_NOTHING)
