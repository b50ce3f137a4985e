"""Applies declared options to onnxruntime's option objects."""

from pathlib import Path
from typing import Any

import numpy as np

from qavren_jvm.declaration import setter_calls
from qavren_jvm.dtypes import element_of
from qavren_jvm.enums import OrtEnum
from qavren_jvm.errors import OptionsError, UnsupportedError
from qavren_jvm.native.runtime import onnxruntime
from qavren_jvm.native.values import to_ort_value
from qavren_jvm.signature import ValueType


def apply(options: object, target: Any) -> list[Any]:
    """Returns the arguments that were passed, as `target` does not keep its tensors alive."""
    held = []
    for name, setters, given in setter_calls(options):
        if not hasattr(target, setters.native):
            raise UnsupportedError(f"onnxruntime {onnxruntime().__version__} has no {name} option.")
        arguments = [_convert(argument) for argument in given]
        held.append(arguments)
        if name == "external_initializers":
            arguments = [[argument] for argument in arguments]
        elif name == "profile_prefix":
            target.enable_profiling = True
        try:
            if callable(method := getattr(target, setters.native)):
                method(*arguments)
            else:
                setattr(target, setters.native, *arguments)
        except Exception as problem:  # onnxruntime's errors share no narrower base
            raise OptionsError(f"{name}: {problem}") from None
    return held


def _convert(value: Any) -> Any:
    if isinstance(value, OrtEnum):
        return value.to_onnxruntime()
    if isinstance(value, np.ndarray) and (element := element_of(value)):
        return to_ort_value(ValueType("tensor", element), value)
    return str(value) if isinstance(value, Path) else value


class NativeControl:
    def __init__(self, options: object) -> None:
        self.native = onnxruntime().RunOptions()
        apply(options, self.native)

    def terminate(self) -> None:
        self.native.terminate = True

    def close(self) -> None:
        """Python frees the options."""
