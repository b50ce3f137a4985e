"""Puts other objects in the place of onnxruntime's, and keeps its own working.

The module `onnxruntime` is changed in place, because code may hold it already. The modules in
`onnxruntime.capi` are not: the wheel's classes look each other up there. Later imports get copies.
"""

import sys
import threading
from collections.abc import Callable, Mapping
from types import ModuleType
from typing import Any

from qavren_jvm._backends.native.runtime import imported_module

_INNER_MODULES = ("onnxruntime_inference_collection", "_pybind_state", "onnxruntime_pybind11_state")
_replacing = threading.Lock()


def replace_names(replacements: Mapping[str, object], version: Callable[[], str]) -> list[type]:
    """Returns the subclasses of the wheel's session that exist already, which stay as they are.

    From now on, `onnxruntime.__wrapped__` has what the module had.
    """
    ort = imported_module()
    with _replacing:
        if "__wrapped__" in vars(ort):
            return []
        wheel = _copy(ort)
        wheel.capi = _copy(ort.capi)
        ort.__wrapped__ = wheel
        inner = [getattr(ort.capi, name) for name in _INNER_MODULES]
        for name, module in zip(_INNER_MODULES, map(_copy, inner), strict=True):
            sys.modules[f"onnxruntime.capi.{name}"] = module
            setattr(ort.capi, name, module)
        for name, replacement in replacements.items():
            own = [vars(module)[name] for module in (wheel, *inner) if name in vars(module)]
            _rebind(name, own, replacement)
        _look_up_version_late(ort, version)
        return list(wheel.InferenceSession.__subclasses__())


def _copy(module: ModuleType) -> Any:
    copy = ModuleType(module.__name__)
    vars(copy).update(vars(module))
    return copy


def _rebind(name: str, own: list[object], replacement: object) -> None:
    """In every loaded module, and so also where `from onnxruntime import name` has run."""
    for module in list(sys.modules.values()):
        if issubclass(type(module), ModuleType):
            # `vars` would make a lazy module load.
            names = ModuleType.__getattribute__(module, "__dict__")
            if name in names and any(names[name] is each for each in own):
                names[name] = replacement


def _look_up_version_late(ort: Any, version: Callable[[], str]) -> None:
    def missing(name: str) -> str:
        if name == "__version__":
            return version()
        raise AttributeError(f"module 'onnxruntime' has no attribute {name!r}")

    ort.__getattr__ = missing
    del ort.__version__
