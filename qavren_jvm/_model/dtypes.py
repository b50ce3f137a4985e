"""ONNX's element types: what each is called in ONNX Runtime and in NumPy."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

Array: TypeAlias = np.ndarray[Any, Any]


@dataclass(frozen=True, eq=False)
class ElementType:
    id: int
    name: str
    numpy_name: str
    bits: int

    def __reduce__(self) -> tuple[Any, ...]:
        return _by_id, (self.id,)  # there is one of each, and they are compared by identity

    @cached_property
    def is_extension(self) -> bool:
        """Whether NumPy knows this type only through `ml_dtypes`."""
        return self.id > 15

    @cached_property
    def dtype(self) -> np.dtype[Any]:
        if self.is_extension:
            import ml_dtypes  # noqa: F401 - registers the names; slow, and seldom needed
        return np.dtype(self.numpy_name)

    @cached_property
    def is_packed(self) -> bool:
        """Whether ONNX Runtime keeps several elements in a byte, where NumPy keeps one."""
        return 0 < self.bits < 8

    def stored_size(self, shape: Sequence[int]) -> int:
        return (math.prod(shape) * self.bits + 7) // 8

    def pack(self, array: Array) -> Array:
        """A contiguous array in the engine's layout."""
        if not self.is_packed:
            return array
        codes = array.reshape(-1, 1).view(np.uint8)
        bits = np.unpackbits(codes, axis=1, count=self.bits, bitorder="little")
        return np.packbits(bits, bitorder="little")

    def copy_from(self, memory: Any, shape: Sequence[int]) -> Array:
        """A new array with the elements that `memory` holds in the engine's layout."""
        if not self.is_packed:
            return np.ndarray(shape, self.dtype, memory).copy()
        count = math.prod(shape) * self.bits
        bits = np.unpackbits(np.frombuffer(memory, np.uint8), count=count, bitorder="little")
        codes = np.packbits(bits.reshape(-1, self.bits), axis=1, bitorder="little")
        return codes.view(self.dtype).reshape(shape)


ELEMENT_TYPES = (
    ElementType(1, "float", "float32", 32),
    ElementType(2, "uint8", "uint8", 8),
    ElementType(3, "int8", "int8", 8),
    ElementType(4, "uint16", "uint16", 16),
    ElementType(5, "int16", "int16", 16),
    ElementType(6, "int32", "int32", 32),
    ElementType(7, "int64", "int64", 64),
    ElementType(8, "string", "object", 0),
    ElementType(9, "bool", "bool", 8),
    ElementType(10, "float16", "float16", 16),
    ElementType(11, "double", "float64", 64),
    ElementType(12, "uint32", "uint32", 32),
    ElementType(13, "uint64", "uint64", 64),
    ElementType(14, "complex64", "complex64", 64),
    ElementType(15, "complex128", "complex128", 128),
    ElementType(16, "bfloat16", "bfloat16", 16),
    ElementType(17, "float8e4m3fn", "float8_e4m3fn", 8),
    ElementType(18, "float8e4m3fnuz", "float8_e4m3fnuz", 8),
    ElementType(19, "float8e5m2", "float8_e5m2", 8),
    ElementType(20, "float8e5m2fnuz", "float8_e5m2fnuz", 8),
    ElementType(21, "uint4", "uint4", 4),
    ElementType(22, "int4", "int4", 4),
    ElementType(23, "float4e2m1", "float4_e2m1fn", 4),
    ElementType(24, "float8e8m0", "float8_e8m0fnu", 8),
    ElementType(25, "uint2", "uint2", 2),
    ElementType(26, "int2", "int2", 2),
)
BY_ID = {element.id: element for element in ELEMENT_TYPES}
BY_C_ID = BY_ID | {24: BY_ID[25], 25: BY_ID[26], 26: BY_ID[24]}
"""As the C API reports types. When it creates a tensor, it takes ONNX's numbers all the same."""
BY_NAME = {element.name: element for element in ELEMENT_TYPES}
BY_NUMPY_NAME = {element.numpy_name: element for element in ELEMENT_TYPES}
STRING = BY_NAME["string"]


def _by_id(number: int) -> ElementType:
    return BY_ID[number]


def element_name(number: int, table: dict[int, ElementType] = BY_ID) -> str:
    return table[number].name if number in table else f"element type {number}"


def element_of(array: Array) -> ElementType | None:
    return STRING if array.dtype.kind in "OSTU" else BY_NUMPY_NAME.get(array.dtype.name)


def is_float(dtype: np.dtype[Any]) -> bool:
    """True for the floats of `ml_dtypes` too, which NumPy does not class as floating."""
    return dtype.kind == "f" or (dtype.kind == "V" and "float" in dtype.name)
