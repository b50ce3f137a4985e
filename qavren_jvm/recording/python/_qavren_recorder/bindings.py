"""What is bound to each `IOBinding`, which onnxruntime does not give back."""

from __future__ import annotations

from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from .values import Memory


class Bound:
    """Each public method is called after its namesake of `IOBinding`, with the same arguments."""

    def __init__(self) -> None:
        self.inputs: dict[str, Any] = {}
        self.outputs: dict[str, None] = {}
        """The names, in the order of `get_outputs`."""

    def bind_cpu_input(self, name: str, arr_on_cpu: Any) -> None:
        # The engine shares a contiguous array, and copies any other at this moment.
        self.inputs[name] = np.asarray(arr_on_cpu, order="C")

    def bind_input(
        self,
        name: str,
        device_type: str,
        device_id: int,
        element_type: Any,
        shape: Any,
        buffer_ptr: int,
    ) -> None:
        self.inputs[name] = Memory(device_type, element_type, tuple(shape), buffer_ptr)

    def bind_ortvalue_input(self, name: str, ortvalue: Any) -> None:
        self.inputs[name] = ortvalue

    def bind_output(self, name: str, *place: Any, **named_place: Any) -> None:
        self.outputs[name] = None

    bind_ortvalue_output = bind_output

    def clear_binding_inputs(self) -> None:
        self.inputs.clear()

    def clear_binding_outputs(self) -> None:
        self.outputs.clear()


METHODS = [name for name in vars(Bound) if not name.startswith("_")]
_bound: WeakKeyDictionary[Any, Bound] = WeakKeyDictionary()


def bound_to(binding: Any) -> Bound:
    return _bound.setdefault(binding, Bound())
