"""A model loaded by Python's onnxruntime."""

import re
from collections.abc import Callable, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from qavren_jvm._backends.gate import Gate
from qavren_jvm._backends.native.options import NativeControl, apply
from qavren_jvm._backends.native.runtime import onnxruntime
from qavren_jvm._backends.native.values import from_ort_value, to_ort_value
from qavren_jvm._backends.protocol import BackendName
from qavren_jvm._backends.refusals import load_error, run_error
from qavren_jvm._frozen import FrozenMap
from qavren_jvm._model import Array, Feed, ModelSource, conform_feed
from qavren_jvm._model.memory import VIEW_FROM_BYTES
from qavren_jvm._model.signature import ModelMetadata, Signature, ValueInfo, parse_type
from qavren_jvm._options import RunOptions, SessionOptions, current_settings
from qavren_jvm._options.providers import CPU, Negotiation, Provider
from qavren_jvm._options.run import QUIET
from qavren_jvm.errors import RunError

_STATUS = re.compile(r"\[ONNXRuntimeError\] : \d+ : (\w+) : (.*)", re.DOTALL)


class NativeBackend:
    name: BackendName = "native"
    java = None

    def __init__(self, source: ModelSource, options: SessionOptions) -> None:
        self.providers = Negotiation(options.providers)
        self._session = session = self._load(source, options)
        self.providers.confirm(session.get_providers())
        roles = session.get_inputs(), session.get_outputs(), session.get_overridable_initializers()
        self.signature = Signature(*map(_infos, roles))
        meta = session.get_modelmeta()
        names = meta.producer_name, meta.graph_name, meta.graph_description, meta.domain
        custom = FrozenMap(meta.custom_metadata_map)
        self.metadata = ModelMetadata(*names, meta.description, meta.version, custom)
        self._extension_inputs = _of_extension_type(self.signature.inputs)
        self._extension_outputs = _of_extension_type(self.signature.outputs)
        self._has_extensions = bool(self._extension_inputs or self._extension_outputs)
        self._output_names = lru_cache(64)(self._select)
        self.gate = Gate(self._release)

    def _load(self, source: ModelSource, options: SessionOptions) -> Any:
        ort = onnxruntime()
        native_options = ort.SessionOptions()
        self._kept_alive = apply(options, native_options)
        if current_settings().global_threads:
            native_options.use_per_session_threads = False
        providers: list[tuple[str, dict[str, str]]] = []

        def add(name: str, provider: Provider) -> None:
            providers.append((name, dict(provider.options)))

        self.providers.offer(ort.get_available_providers(), add)
        model = str(source.location) if isinstance(source.location, Path) else source.location
        try:
            return ort.InferenceSession(
                model, native_options, providers=providers or [(CPU, {})], enable_fallback=0
            )
        except Exception as problem:  # onnxruntime's errors share no narrower base
            raise load_error(source, *_status(problem)) from problem

    def run(
        self, feed: Feed, outputs: tuple[str, ...] | None, control: NativeControl | None
    ) -> dict[str, Any]:
        values = conform_feed(self.signature, feed)
        names = self._output_names(outputs)
        if self._has_extensions:
            results = self._run_with_extensions(values, names, control)
        else:
            results = self._call(self._session.run, values, names, control)
        for name, value in results.items():
            if value is None and not self.signature.outputs[name].optional:
                raise RunError(f"The engine left the output {name!r} unwritten.")
            # It is a view of the engine's arena or, if it is an input too, of the caller's memory.
            if type(value) is np.ndarray and (value.nbytes < VIEW_FROM_BYTES or name in values):
                results[name] = value.copy()
        return results

    def _select(self, outputs: tuple[str, ...] | None) -> list[str]:
        # Asking for each type refuses those that have no NumPy form.
        return [info.name for info in self.signature.select(outputs) if info.value_type]

    def _run_with_extensions(
        self, values: dict[str, Any], names: list[str], control: NativeControl | None
    ) -> dict[str, Any]:
        as_ort_values = not self._extension_outputs.isdisjoint(names)
        for name in values.keys() if as_ort_values else self._extension_inputs & values.keys():
            values[name] = to_ort_value(self.signature.inputs[name].value_type, values[name])
        if not as_ort_values:
            return self._call(self._session.run, values, names, control)
        results = self._call(self._session.run_with_ort_values, values, names, control)
        outputs = self.signature.outputs
        return {name: from_ort_value(outputs[name].value_type, results[name]) for name in names}

    @staticmethod
    def _call(
        run: Any, values: dict[str, Any], names: list[str], control: NativeControl | None
    ) -> dict[str, Any]:
        try:
            return dict(zip(names, run(names, values, control and control.native)))  # noqa: B905
        except Exception as problem:
            raise run_error(*_status(problem)) from problem

    def control(self, options: RunOptions) -> NativeControl:
        return NativeControl(options)

    def pin(
        self, inputs: Mapping[str, Array], outputs: Mapping[str, Array], trusted: bool
    ) -> Callable[[], bool] | None:
        # For another device, onnxruntime copies the inputs once, when they are bound.
        if not trusted or self._has_extensions or self.providers.accepted != (CPU,):
            return None
        binding = self._session.io_binding()
        for bind, arrays in ((binding.bind_input, inputs), (binding.bind_output, outputs)):
            for name, array in arrays.items():
                bind(name, "cpu", 0, array.dtype.type, array.shape, array.ctypes.data)
        quiet = NativeControl(QUIET).native

        def run_pinned() -> bool:
            try:
                self._session.run_with_iobinding(binding, quiet)
            except Exception:
                return False
            return True

        return run_pinned

    def end_profiling(self) -> str:
        return str(self._session.end_profiling())

    def _release(self) -> None:
        del self._session, self._kept_alive


def _infos(arguments: list[Any]) -> dict[str, ValueInfo]:
    return {arg.name: ValueInfo(arg.name, arg.type.lower(), tuple(arg.shape)) for arg in arguments}


def _of_extension_type(infos: Mapping[str, ValueInfo]) -> set[str]:
    types = {name: parse_type(info.type) for name, info in infos.items()}
    return {name for name, parsed in types.items() if parsed and parsed.element.is_extension}


def _status(problem: Exception) -> tuple[str | None, str]:
    found = _STATUS.match(str(problem))
    return (f"ORT_{found[1]}", found[2]) if found else (None, str(problem))
