"""`IOBinding`, on the CPU. Java has none, so a run's outputs are copied into the bound memory."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

import qavren_jvm as qj
from qavren_jvm._backends.native.replacing import is_wheels_session
from qavren_jvm._model import Array
from qavren_jvm.onnxruntime._errors import also
from qavren_jvm.onnxruntime._values import (
    OrtValue,
    checked_array_at,
    described,
    require_cpu,
    unwrapped,
)


class IOBinding:
    """Each run reads what the bound inputs hold at that moment."""

    def __new__(cls, session: Any = None) -> Any:
        """A session that was open before `install()` needs the wheel's own binding."""
        return session.io_binding() if is_wheels_session(session) else super().__new__(cls)

    def __init__(self, session: Any) -> None:
        self._session = session
        takes = [*session.get_inputs(), *session.get_overridable_initializers()]
        self._input_names = [each.name for each in takes]
        self._types = {each.name: each.type for each in session.get_outputs()}
        self._inputs: dict[str, Any] = {}
        self._outputs: dict[str, OrtValue] = {}
        self._buffers: dict[str, Array] = {}
        """The caller's memory, for those outputs that were bound to any."""

    def bind_cpu_input(self, name: str, arr_on_cpu: Any) -> None:
        if name not in self._input_names:
            message = f"Unknown input {name!r}; the model has {self._input_names}."
            raise also(RuntimeError, qj.InputError(message))
        self._inputs[name] = unwrapped(arr_on_cpu)

    def bind_ortvalue_input(self, name: str, ortvalue: OrtValue) -> None:
        self.bind_cpu_input(name, ortvalue)

    def bind_input(
        self,
        name: str,
        device_type: str,
        device_id: int,
        element_type: Any,
        shape: Sequence[int],
        buffer_ptr: int,
    ) -> None:
        require_cpu(device_type)
        self.bind_cpu_input(name, checked_array_at(buffer_ptr, element_type, shape))

    def bind_output(
        self,
        name: str,
        device_type: str = "cpu",
        device_id: int = 0,
        element_type: Any = None,
        shape: Sequence[int] | None = None,
        buffer_ptr: int | None = None,
    ) -> None:
        require_cpu(device_type)
        if buffer_ptr is None:
            self.bind_ortvalue_output(name, OrtValue(None))
        elif element_type is None or shape is None:
            raise qj.InputError("An output with a buffer_ptr needs its element_type and shape.")
        else:
            self.bind_ortvalue_output(
                name, OrtValue(checked_array_at(buffer_ptr, element_type, shape))
            )

    def bind_ortvalue_output(self, name: str, ortvalue: OrtValue) -> None:
        self._outputs[name] = ortvalue
        if ortvalue.is_tensor():
            self._buffers[name] = ortvalue.numpy()
        else:
            self._buffers.pop(name, None)

    def get_outputs(self) -> list[OrtValue]:
        return list(self._outputs.values())

    def copy_outputs_to_cpu(self) -> list[Any]:
        return [_copied(unwrapped(value)) for value in self._outputs.values()]

    def clear_binding_inputs(self) -> None:
        self._inputs.clear()

    def clear_binding_outputs(self) -> None:
        self._outputs.clear()
        self._buffers.clear()

    def synchronize_inputs(self) -> None:
        """The CPU has nothing to wait for."""

    def synchronize_outputs(self) -> None:
        """The CPU has nothing to wait for."""

    def _receive(self, results: Mapping[str, Any]) -> None:
        for name, buffer in self._buffers.items():
            _check_fit(name, results[name], buffer)
        for name, result in results.items():
            held = unwrapped(self._outputs[name])
            # As in the wheel, an earlier run's output is filled again, and its holder sees that.
            if name in self._buffers or (_is_alike(result, held) and held.flags.writeable):
                held[...] = result
            else:
                self._outputs[name] = OrtValue(result, self._types[name])


def _is_alike(one: Any, other: Any) -> bool:
    are_tensors = isinstance(one, np.ndarray) and isinstance(other, np.ndarray)
    return are_tensors and (one.dtype, one.shape) == (other.dtype, other.shape)


def _check_fit(name: str, result: Any, buffer: Array) -> None:
    """NumPy would cast and broadcast in silence."""
    if not _is_alike(result, buffer):
        found = described(result) if isinstance(result, np.ndarray) else "no tensor"
        raise qj.InputError(f"Output {name!r} is {found}, but is bound to {described(buffer)}.")
    if not buffer.flags.writeable:
        raise qj.InputError(f"Output {name!r} is bound to a read-only array.")


def _copied(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_copied, value))
    return None if value is None else value.copy()
