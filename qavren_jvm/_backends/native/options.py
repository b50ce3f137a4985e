"""Applies declared options to onnxruntime's option objects."""

from pathlib import Path
from typing import Any

import numpy as np

from qavren_jvm._backends.native.runtime import onnxruntime
from qavren_jvm._backends.native.values import to_ort_value
from qavren_jvm._model import ValueType, element_of
from qavren_jvm._options import Declared, OrtEnum
from qavren_jvm._options.declaration import native_calls
from qavren_jvm.errors import OptionsError, UnsupportedError


def apply(options: Declared, target: Any) -> list[Any]:
    """Returns the arguments that were passed, as `target` does not keep its tensors alive."""
    passed = []
    for name, setter, given in native_calls(options):
        if not hasattr(target, setter):
            raise UnsupportedError(f"onnxruntime {onnxruntime().__version__} has no {name} option.")
        passed.append(arguments := [_convert(argument) for argument in given])
        try:
            if callable(method := getattr(target, setter)):
                method(*arguments)
            else:
                setattr(target, setter, *arguments)
        except Exception as problem:  # onnxruntime's errors share no narrower base
            raise OptionsError(f"{name}: {problem}") from problem
    return passed


def _convert(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_convert, value))
    if isinstance(value, OrtEnum):
        return value.to_onnxruntime()
    if isinstance(value, np.ndarray) and (element := element_of(value)):
        return to_ort_value(ValueType("tensor", element), value)
    return str(value) if isinstance(value, Path) else value


class NativeControl:
    def __init__(self, options: Declared) -> None:
        self.native = onnxruntime().RunOptions()
        apply(options, self.native)

    def terminate(self) -> None:
        self.native.terminate = True

    def close(self) -> None:
        """Python frees the options."""
