"""Options and signatures as Python source. Users' text gets in only as a literal."""

import json
import keyword
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from qavren_jvm._model import STRING, ValueInfo, ValueType
from qavren_jvm._options import CPU, LogLevel, OptLevel, OrtEnum, Provider, SessionOptions
from qavren_jvm._options.declaration import changed, native_calls


def literal(text: object) -> str:
    """A string literal, in double quotes where that is safe."""
    return json.dumps(str(text)) if str(text).isascii() else ascii(str(text))


def identifiers(names: Iterable[str], taken: Iterable[str]) -> list[str]:
    used, result = set(taken), []
    for name in names:
        base = re.sub(r"\W+", "_", name, flags=re.ASCII).strip("_").lower()[:60] or "value"
        base = f"value_{base}" if base[0].isdigit() else base
        candidate, number = base, 1
        while candidate in used or keyword.iskeyword(candidate):
            number += 1
            candidate = f"{base}_{number}"
        used.add(candidate)
        result.append(candidate)
    return result


def annotation(info: ValueInfo) -> str:
    return _annotation(info.value_type)


def _annotation(value_type: ValueType) -> str:
    if value_type.item:
        return f"list[{_annotation(value_type.item)}]"
    if value_type.key:
        return f"dict[{'str' if value_type.key is STRING else 'int'}, float]"
    element = value_type.element
    scalar = {"object": "object_", "bool": "bool_"}.get(element.numpy_name, element.numpy_name)
    return f"NDArray[np.{'generic' if element.is_extension else scalar}]"


class OptionWriter:
    """Collects in `weights` the arrays that the code reads as `WEIGHTS[key]`."""

    def __init__(self, options: SessionOptions) -> None:
        self._options = options
        self.weights: dict[str, Any] = {}

    def for_qavren(self) -> Iterator[str]:
        """Keyword arguments of `qj.SessionOptions`."""
        for name, value in changed(self._options).items():
            yield f"{name}={self._qavren(value)}"

    def for_onnxruntime(self) -> Iterator[str]:
        """Statements on `options`."""
        for _, setter, given in native_calls(self._options):
            arguments = ", ".join(map(self._onnxruntime, given))
            form = (
                "options.{}({})" if setter.startswith(("add_", "register_")) else "options.{} = {}"
            )
            yield form.format(setter, arguments)

    def onnxruntime_providers(self) -> str:
        providers = {CPU: Provider(CPU)} if not self._options.providers else {}
        providers |= {each.name: each for each in self._options.providers}
        items = [
            f"({literal(name)}, {self._qavren(each.options)})" if each.options else literal(name)
            for name, each in providers.items()
        ]
        return f"[{', '.join(items)}]"

    def _qavren(self, value: Any) -> str:
        match value:
            case OrtEnum():
                return f"qj.{value!r}"
            case Provider():
                return f"qj.Provider({literal(value.name)}, {self._qavren(value.options)})"
            case Mapping():
                pairs = (f"{literal(key)}: {self._qavren(item)}" for key, item in value.items())
                return f"{{{', '.join(pairs)}}}"
            case tuple():
                return f"[{', '.join(map(self._qavren, value))}]"
        return self._plain(value)

    def _onnxruntime(self, value: Any) -> str:
        if isinstance(value, list):
            return f"[{', '.join(map(self._onnxruntime, value))}]"
        if isinstance(value, LogLevel):
            return str(value.value)
        if isinstance(value, OrtEnum):
            twin = "GraphOptimizationLevel" if isinstance(value, OptLevel) else "ExecutionMode"
            return f"ort.{twin}.{value.native_name}"
        return self._plain(value)

    def _plain(self, value: Any) -> str:
        if isinstance(value, np.ndarray):
            self.weights[key := f"weight_{len(self.weights)}"] = value
            return f"WEIGHTS[{literal(key)}]"
        return literal(value) if isinstance(value, str | Path) else repr(value)
