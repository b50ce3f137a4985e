"""`OrtSession.bind`: repeated runs on the caller's own arrays."""

from collections.abc import Mapping

import numpy as np

from qavren_jvm._backends import Backend
from qavren_jvm._model import Array, Signature, ValueInfo, conform
from qavren_jvm._model.values import check_names, has_odd_bools
from qavren_jvm.errors import InputError, UnsupportedError


class BoundRun:
    """Reads the inputs and fills the outputs on each call, in place wherever that is safe."""

    def __init__(
        self,
        backend: Backend,
        inputs: Mapping[str, Array],
        outputs: Mapping[str, Array],
        can_pin: bool | None,
    ) -> None:
        _check(backend.signature, inputs, outputs)
        self._backend = backend
        # Views of our own, which keep their shape whatever the caller does to the arrays.
        self._inputs = {name: np.asarray(array).view() for name, array in inputs.items()}
        self._outputs = {name: np.asarray(array).view() for name, array in outputs.items()}
        self._bools = [array for array in self._inputs.values() if array.dtype.kind == "b"]
        pin = can_pin is not False and not outputs.keys() & inputs.keys()
        self._pinned = backend.pin(self._inputs, self._outputs, bool(can_pin)) if pin else None

    def step(self, _feed: None, _outputs: None, _control: None) -> None:
        """It takes three arguments only because `Gate.guard` passes three."""
        pinned = self._pinned
        if pinned is None or (self._bools and any(map(has_odd_bools, self._bools))) or not pinned():
            self._run_and_copy()

    def _run_and_copy(self) -> None:
        results = self._backend.run(self._inputs, tuple(self._outputs), None)
        for name, array in self._outputs.items():
            if results[name].shape != array.shape:
                raise InputError(
                    f"Output {name!r} has shape {results[name].shape}, but is bound to an array "
                    f"of shape {array.shape}."
                )
        for name, array in self._outputs.items():
            array[...] = results[name]


def _check(signature: Signature, inputs: Mapping[str, Array], outputs: Mapping[str, Array]) -> None:
    check_names(signature, inputs)
    for name, array in inputs.items():
        _check_array(signature.inputs[name], array, "Input")
    earlier = list(inputs.items())
    for info in signature.select(outputs):
        array = outputs[info.name]
        _check_array(info, array, "Output")
        if not array.flags.writeable:
            raise InputError(f"Output {info.name!r} is bound to a read-only array.")
        for name, other in earlier:
            if np.may_share_memory(array, other):
                raise InputError(f"Output {info.name!r} shares memory with {name!r}.")
        earlier.append((info.name, array))


def _check_array(info: ValueInfo, array: Array, role: str) -> None:
    if not info.value_type.is_flat:
        raise UnsupportedError(
            f"{role} {info.name!r} is a {info.type}; only numeric and bool tensors can be bound.",
            hint="Use run().",
        )
    conform(info, array, role)
    is_array = isinstance(array, np.ndarray)
    if not (is_array and array.flags.c_contiguous and array.flags.aligned and array.dtype.isnative):
        raise InputError(
            f"{role} {info.name!r} must be an aligned, C-contiguous NumPy array in native byte "
            "order, because bind() uses its memory.",
            hint="Bind a copy, or use run().",
        )
