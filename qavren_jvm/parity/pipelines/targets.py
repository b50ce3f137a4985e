"""What is called on each sample: named in the parent, and loaded in a worker."""

import importlib
import importlib.machinery
import importlib.util
import io
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from typing import Any, TypeAlias

from qavren_jvm.errors import OptionsError

Function: TypeAlias = Callable[[Any], Any]


@dataclass(frozen=True)
class Method:
    class_name: str
    name: str

    def __str__(self) -> str:
        return f"{self.class_name}#{self.name}"

    def load(self) -> Function:
        from qavren_jvm._backends.jvm.hosts.methods import JavaMethod

        return JavaMethod(self.class_name, self.name)


@dataclass(frozen=True)
class NamedFunction:
    module: str
    """A module's name, or the path of a file that ends in .py."""
    name: str

    def __str__(self) -> str:
        return f"{self.module}:{self.name}"

    def load(self) -> Function:
        if self.module.endswith(".py"):
            module = _import_file(Path(self.module).resolve())
        else:
            sys.path.insert(0, str(Path.cwd()))  # as `python -m` does
            module = importlib.import_module(self.module)
        function: Any = reduce(getattr, self.name.split("."), module)
        if not callable(function):
            raise OptionsError(f"{self} is a {type(function).__name__}, which cannot be called.")
        return function  # type: ignore[no-any-return]


@dataclass(frozen=True)
class PackedFunction:
    """A callable of the parent's, on its way to a worker."""

    label: str
    content: bytes
    named: NamedFunction | None
    """How a later process can find it, if it can."""

    def __str__(self) -> str:
        return self.label

    def load(self) -> Function:
        return unpacked(self.content)  # type: ignore[no-any-return]


Target: TypeAlias = Method | NamedFunction | PackedFunction


def for_java(value: Any) -> Target:
    found = re.fullmatch(r"([\w.$]+)(?:#|::)([\w$]+)", value) if isinstance(value, str) else None
    return Method(*found.groups()) if found else _function(value, "Class#method, ")


def for_python(value: Any) -> NamedFunction | PackedFunction:
    return _function(value, "")


def _function(value: Any, also: str) -> NamedFunction | PackedFunction:
    if callable(value):
        label = getattr(value, "__qualname__", type(value).__name__)
        return PackedFunction(label, packed(value), _name_of(value))
    if not (found := re.fullmatch(r"(.+):([\w.]+)", str(value))):
        forms = f"{also}module:function, file.py:function or a callable"
        raise ValueError(f"expected {forms}, got {value!r}")
    return NamedFunction(*found.groups())


def _name_of(function: Any) -> NamedFunction | None:
    module = sys.modules.get(getattr(function, "__module__", ""))
    name, file = getattr(function, "__name__", ""), getattr(module, "__file__", None)
    if not (module and file) or getattr(module, name, None) is not function:
        return None
    if module.__name__ == "__main__":  # importing a script would run it again
        return None
    return NamedFunction(module.__name__ if module.__package__ else file, name)


def _import_file(path: Path) -> Any:
    if getattr(known := sys.modules.get(path.stem), "__file__", None) == str(path):
        return known
    sys.path.insert(0, str(path.parent))  # as `python file.py` does
    name = f"{path.stem}_pipeline" if known else path.stem
    spec: Any = importlib.util.spec_from_file_location(name, path)
    sys.modules[name] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def packed(value: Any) -> bytes:
    """For a worker of ours. Code that the worker could not import goes along by value."""
    import cloudpickle

    class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
        def reducer_override(self, item: Any) -> Any:
            return _reopening(item) or super().reducer_override(item)

    module = sys.modules.get(getattr(value, "__module__", "")) if callable(value) else None
    by_value = module is not None and not _is_importable(module.__name__)
    if by_value:
        cloudpickle.register_pickle_by_value(module)
    try:
        Pickler(buffer := io.BytesIO()).dump(value)
    except Exception as problem:  # an object's own __reduce__ may raise anything
        raise OptionsError(
            f"{value!r:.80} cannot be sent to the process that runs its side ({problem}). Make "
            "such objects inside the function, or name it as module:function."
        ) from problem
    finally:
        if by_value:
            cloudpickle.unregister_pickle_by_value(module)
    return buffer.getvalue()


def unpacked(content: bytes) -> Any:
    import cloudpickle

    return cloudpickle.loads(content)  # which only our own parent sends


def _is_importable(module: str) -> bool:
    top = module.partition(".")[0]
    return top in sys.stdlib_module_names or bool(importlib.machinery.PathFinder.find_spec(top))


def _reopening(item: Any) -> Any:
    """A session in a closure is opened again, unless it has options: those cannot be read back."""
    kind = type(item)
    if kind.__name__ != "InferenceSession" or not kind.__module__.startswith("onnxruntime."):
        return None
    if item._sess_options_initial is not None:
        raise TypeError("it holds an InferenceSession with options")
    providers = list(item.get_provider_options().items())
    return kind, (item._model_path or item._model_bytes, None, providers)
