"""Puts other objects in the place of onnxruntime's, and keeps its own working.

The module `onnxruntime` is changed in place, because code may hold it already. The modules in
`onnxruntime.capi` are not: the wheel's classes look each other up there. Later imports get copies.
"""

import inspect
import sys
import threading
from collections.abc import Callable, Mapping
from functools import wraps
from types import ModuleType
from typing import Any

from qavren_jvm._backends.native.runtime import imported_module

_INNER_MODULES = ("onnxruntime_inference_collection", "_pybind_state", "onnxruntime_pybind11_state")
# The parameters through which the wheel's classes take options and values.
_CONVERTED = {
    "sess_options",
    "run_options",
    "input_feed",
    "input_dict_ort_values",
    "ortvalue",
    "params",
}
_replacing = threading.Lock()


def replaced_wheel() -> Any:
    """The wheel's own names, or None if they have not been replaced."""
    return getattr(sys.modules.get("onnxruntime"), "__wrapped__", None)


def is_wheels_session(session: object) -> bool:
    return bool(wheel := replaced_wheel()) and isinstance(session, wheel.InferenceSession)


def replace_names(
    replacements: Mapping[str, object], version: Callable[[], str], convert: Callable[[Any], Any]
) -> list[type]:
    """Returns the subclasses of the wheel's session that exist already, which stay as they are.

    From now on, `onnxruntime.__wrapped__` has what the module had, and the wheel's classes pass
    the options and values that they are given through `convert`.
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
        for _, owner in inspect.getmembers(inner[0], inspect.isclass):
            if owner.__module__ == inner[0].__name__:
                _convert_arguments(owner, convert)
        for name, replacement in replacements.items():
            own = [vars(module)[name] for module in (wheel, *inner) if name in vars(module)]
            _rebind(name, own, replacement)
        _look_up_version_late(ort, version)
        return list(wheel.InferenceSession.__subclasses__())


def _copy(module: ModuleType) -> Any:
    copy = ModuleType(module.__name__)
    vars(copy).update(vars(module))
    return copy


def _convert_arguments(owner: type, convert: Callable[[Any], Any]) -> None:
    for name, method in list(vars(owner).items()):
        names = list(inspect.signature(method).parameters) if inspect.isfunction(method) else []
        if not _CONVERTED.isdisjoint(names):
            setattr(owner, name, _converting(method, names[1:], convert))


def _converting(method: Any, names: list[str], convert: Callable[[Any], Any]) -> Any:
    places = [index for index, name in enumerate(names) if name in _CONVERTED]

    @wraps(method)
    def converting(self: Any, /, *given: Any, **keywords: Any) -> Any:
        arguments = [convert(each) if at in places else each for at, each in enumerate(given)]
        keywords |= {name: convert(keywords[name]) for name in _CONVERTED & keywords.keys()}
        if "sess_options" in names:  # a compiler points at their initializers, and keeps none
            self._kept_alive = arguments, keywords
        return method(self, *arguments, **keywords)

    return converting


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
