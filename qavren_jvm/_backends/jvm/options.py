"""Applies declared options to Java's option objects."""

import ctypes
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import jpype
import numpy as np

from qavren_jvm._artifacts.ort_jar import version_key
from qavren_jvm._backends.jvm.capi import FUNCTIONS, Ort, Value, writing
from qavren_jvm._backends.jvm.classes import jdk
from qavren_jvm._backends.jvm.coreml import coreml_flags
from qavren_jvm._model import element_of
from qavren_jvm._options import Declared, Negotiation, OrtEnum, Provider, SessionOptions, parsing
from qavren_jvm._options.declaration import Setters, setter_calls
from qavren_jvm._options.providers import JAVA_PROVIDERS, short_name
from qavren_jvm._text import survives_jni
from qavren_jvm.errors import OptionsError, QavrenError, RunError, UnsupportedError

_SESSION_OPTIONS = "OrtSession$SessionOptions"
_ADDERS = {short_name(name): (method, key) for method, (name, key) in JAVA_PROVIDERS.items()}
_OPTION_CLASSES = {"cuda": "OrtCUDAProviderOptions", "tensorrt": "OrtTensorRTProviderOptions"}
_LONE_ARGUMENTS: dict[str, tuple[Callable[[Any], Any], str]] = {  # the type and the default
    "device_id": (parsing.small_count, "0"),
    "device_type": (str, ""),
    "use_arena": (parsing.flag, "1"),
}
_GENERIC_NAMES = {"coreml": "CoreML", "vitisai": "VitisAI", "webgpu": "WebGPU"}


class JavaSessionOptions:
    """Java's options and the tensors they point to. Close only after the session."""

    def __init__(self, ort: Ort, options: SessionOptions) -> None:
        self._ort, self._options = ort, options
        self._tensors: list[Value] = []
        self.java = ort[_SESSION_OPTIONS]()
        self.providers = Negotiation(options.providers)
        try:
            apply(ort, options, self.java, _SESSION_OPTIONS, self._tensors)
            if options.providers:
                self.providers.offer(ort.available_providers(), self._try_provider)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self.java.close()
        self._tensors.clear()

    def _try_provider(self, name: str, provider: Provider) -> str | None:
        try:
            self._add_provider(short_name(name), dict(provider.options))
        except jpype.JException as problem:
            return str(problem.getMessage())
        except (QavrenError, ValueError) as problem:
            return str(problem)
        return None

    def _add_provider(self, name: str, options: dict[str, str]) -> None:
        method, key = _ADDERS.get(name, ("", None))
        if name == "cpu":
            self.java.addCPU(self._options.cpu_arena)
        elif name in _OPTION_CLASSES:
            with self._ort[f"providers.{_OPTION_CLASSES[name]}"]() as configured:
                for entry in options.items():
                    configured.add(*entry)
                getattr(self.java, method)(configured)
        elif name == "coreml" and version_key(self._ort.version) < (1, 21):
            self.java.addCoreML(coreml_flags(self._ort, options))
        elif key:
            if unknown := options.keys() - {key}:
                raise ValueError(f"Java's {method} takes only {key}, not {sorted(unknown)}")
            parse, default = _LONE_ARGUMENTS[key]
            getattr(self.java, method)(parse(options.get(key, default)))
        else:
            texts = ctypes.c_char_p * len(options)
            keys, values = (texts(*map(str.encode, each)) for each in (options, options.values()))
            handle = self._ort.handle(_SESSION_OPTIONS, self.java)
            generic = _GENERIC_NAMES.get(name, name.upper()).encode()
            self._ort.api.call(
                "SessionOptionsAppendExecutionProvider", handle, generic, keys, values, len(options)
            )


def apply(ort: Ort, options: Declared, target: Any, class_name: str, tensors: list[Value]) -> None:
    """Tensors that `target` comes to point at are added to `tensors`."""
    for name, setters, given in setter_calls(options):
        if not hasattr(target, setters.java):
            raise UnsupportedError(
                f"ONNX Runtime Java {ort.version} has no {name} option.", hint="Use a newer jar."
            )
        try:
            if all(map(_crosses_whole, given)):
                arguments = [_convert(ort, argument, tensors) for argument in given]
                getattr(target, setters.java)(*arguments)
            else:
                _call_c_twin(ort, setters, ort.handle(class_name, target), given)
        except jpype.JException as problem:
            raise OptionsError(f"{name}: {problem.getMessage()}") from problem
        except RunError as problem:
            raise OptionsError(f"{name}: {problem.message}") from problem


def _crosses_whole(value: Any) -> bool:
    if isinstance(value, Mapping):
        return all(map(survives_jni, value))
    if isinstance(value, Path):
        return os.name == "nt" or survives_jni(str(value))
    return not isinstance(value, str) or survives_jni(value)


def _convert(ort: Ort, value: Any, tensors: list[Value]) -> Any:
    if isinstance(value, Mapping):
        return jdk.HashMap({name: _convert(ort, item, tensors) for name, item in value.items()})
    if isinstance(value, OrtEnum):
        return ort.constant(value)
    if isinstance(value, np.ndarray) and (element := element_of(value)):
        tensors.append(writing.wrap_tensor(ort.api, element, value))
        return ort.tensor(tensors[-1].handle)
    return str(value) if isinstance(value, Path) else value


def _call_c_twin(ort: Ort, setters: Setters, handle: int, given: tuple[Any, ...]) -> None:
    if setters.c not in FUNCTIONS:
        raise UnsupportedError(
            f"Java's {setters.java} cannot carry the name in {given[0]!r:.80}.",
            hint="Rename it in the model, with no emoji.",
        )
    arguments = [each if isinstance(each, int) else str(each).encode() for each in given]
    ort.api.call(setters.c, handle, *arguments)
