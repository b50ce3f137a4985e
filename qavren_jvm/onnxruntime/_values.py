"""`OrtValue`, on the CPU."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

import qavren_jvm as qj
from qavren_jvm._model import STRING, Array, ElementType, element_of
from qavren_jvm._model.dtypes import BY_ID
from qavren_jvm._model.memory import address_of, array_at
from qavren_jvm._model.signature import parse_type
from qavren_jvm._model.values import as_tensor
from qavren_jvm.onnxruntime._errors import also


class OrtValue:
    """A tensor that shares its array's memory, or any other output of a run."""

    def __init__(self, value: Any, data_type: str | None = None) -> None:
        """`value` is as `run` takes it. Only an array tells its own type."""
        self._value, self._data_type = value, data_type

    @classmethod
    def ortvalue_from_numpy(
        cls, numpy_obj: Array, device_type: str = "cpu", device_id: int = 0, vendor_id: int = -1
    ) -> Self:
        require_cpu(device_type)
        if not isinstance(numpy_obj, np.ndarray):
            raise _refusal(f"An OrtValue is made of an array, not {type(numpy_obj).__name__}.")
        return cls(as_tensor(_numeric_element(numpy_obj.dtype), numpy_obj))

    @classmethod
    def ortvalue_from_numpy_with_onnx_type(cls, data: Array, onnx_element_type: int) -> Self:
        """Reads the array's bits as another type, such as uint16 as bfloat16."""
        array, element = cls.ortvalue_from_numpy(data).numpy(), _flat_element(onnx_element_type)
        if array.itemsize != element.dtype.itemsize:
            raise _refusal(f"{element.name} and {array.dtype.name} differ in size.")
        return cls(array.view(element.dtype))

    @classmethod
    def ortvalue_from_shape_and_type(
        cls,
        shape: Sequence[int],
        element_type: Any,
        device_type: str = "cpu",
        device_id: int = 0,
        vendor_id: int = -1,
    ) -> Self:
        require_cpu(device_type)
        return cls(np.zeros(shape, _numeric_element(element_type).dtype))

    @classmethod
    def from_dlpack(cls, data: Any) -> Self:
        return cls.ortvalue_from_numpy(np.from_dlpack(data))

    def has_value(self) -> bool:
        return self._value is not None

    def is_tensor(self) -> bool:
        return isinstance(self._value, np.ndarray)

    def is_tensor_sequence(self) -> bool:
        return isinstance(self._value, list) and self.data_type().startswith("seq(tensor")

    def is_sparse_tensor(self) -> bool:
        return False

    def device_name(self) -> str:
        return "cpu"

    def data_type(self) -> str:
        return self._data_type or f"tensor({self._element().name})"

    def element_type(self) -> int:
        return self._element().id

    def shape(self) -> list[int]:
        return list(self.numpy().shape)

    def tensor_size_in_bytes(self) -> int:
        return self._element().stored_size(self.shape())

    def data_ptr(self) -> int:
        _flat_element(self.element_type())
        return address_of(self.numpy()) if self.numpy().size else 0

    def numpy(self) -> Array:
        if not isinstance(self._value, np.ndarray):
            raise _refusal(f"This OrtValue holds {self._data_type or 'nothing'}, not a tensor.")
        return self._value

    def update_inplace(self, data: "Array | OrtValue") -> None:
        own, new = self.numpy(), np.asarray(data)
        if (new.dtype, new.size) != (own.dtype, own.size):
            raise _refusal(f"Cannot put {described(new)} into an OrtValue of {described(own)}.")
        own[...] = new.reshape(own.shape)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.numpy(), dtype, copy=copy)

    def __dlpack__(self, **keywords: Any) -> Any:
        return self.numpy().__dlpack__(**keywords)

    def __dlpack_device__(self) -> Any:
        return self.numpy().__dlpack_device__()

    def _element(self) -> ElementType:
        parsed = parse_type(self._data_type) if self._data_type else None
        element = parsed.element if parsed else element_of(self.numpy())
        assert element
        return element


def copy_tensors(src: Sequence[OrtValue], dst: Sequence[OrtValue], stream: None = None) -> None:
    for source, target in zip(src, dst, strict=True):
        target.update_inplace(source)


def unwrapped(value: Any) -> Any:
    return value._value if isinstance(value, OrtValue) else value


def checked_array_at(address: int, element_type: Any, shape: Sequence[int]) -> Array:
    """A view of memory that the caller keeps alive."""
    element = _flat_element(element_type)
    size = element.stored_size(shape)
    if size < 0 or (size and not address):
        raise _refusal(f"There is no tensor of shape {list(shape)} at the address {address}.")
    return array_at(address, tuple(shape), element.dtype)


def described(array: Array) -> str:
    return f"{array.dtype.name}{list(array.shape)}"


def require_cpu(device_type: str) -> None:
    if device_type.lower() != "cpu":
        message = f"ONNX Runtime Java has no tensors on the device {device_type!r}."
        raise also(RuntimeError, qj.UnsupportedError(message, hint="Keep them on the CPU."))


def _numeric_element(given: Any) -> ElementType:
    """For ONNX's number of a type, or NumPy's type."""
    element = BY_ID.get(given) if isinstance(given, int) else element_of(np.empty(0, given))
    if element is None or element is STRING:
        raise _refusal(f"An OrtValue is made of numbers or bools, not {given}.")
    return element


def _flat_element(given: Any) -> ElementType:
    """For raw memory, in which the engine packs small types, and NumPy does not."""
    element = _numeric_element(given)
    if element.is_packed:
        message = f"The memory of {element.name} tensors cannot be shared."
        hint = f"Feed an array of ml_dtypes.{element.numpy_name}."
        raise also(RuntimeError, qj.UnsupportedError(message, hint=hint))
    return element


def _refusal(message: str) -> qj.QavrenError:
    return also(RuntimeError, qj.InputError(message))
