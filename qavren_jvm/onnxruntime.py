"""`import qavren_jvm.onnxruntime as ort`: onnxruntime's own names, running on the JVM."""

import dataclasses
import enum
import os
import threading
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

import qavren_jvm as qj
from qavren_jvm import graph
from qavren_jvm.declaration import declared
from qavren_jvm.model import ModelSource


class GraphOptimizationLevel(enum.IntEnum):
    ORT_DISABLE_ALL = 0
    ORT_ENABLE_BASIC = 1
    ORT_ENABLE_EXTENDED = 2
    ORT_ENABLE_LAYOUT = 3
    ORT_ENABLE_ALL = 99


class ExecutionMode(enum.IntEnum):
    ORT_SEQUENTIAL = 0
    ORT_PARALLEL = 1


@dataclasses.dataclass(frozen=True)
class NodeArg:
    name: str
    type: str
    shape: list[int | str | None]


@dataclasses.dataclass(frozen=True)
class ModelMetadata:
    producer_name: str
    graph_name: str
    graph_description: str
    domain: str
    description: str
    version: int
    custom_metadata_map: dict[str, str]


@dataclasses.dataclass(frozen=True)
class OrtValue:
    """An array on the CPU, as initializers and feeds take it."""

    array: Any

    @classmethod
    def ortvalue_from_numpy(
        cls, numpy_obj: Any, device_type: str = "cpu", device_id: int = 0
    ) -> "OrtValue":
        if device_type != "cpu":
            raise qj.UnsupportedError("ONNX Runtime Java has no tensors on other devices.")
        return cls(numpy_obj)

    def numpy(self) -> Any:
        return self.array

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return np.asarray(self.array, dtype)


class _MutableOptions:
    """Takes onnxruntime's attributes, under the names that the frozen class declares for them."""

    def __init__(self, frozen: type, **shown_defaults: Any) -> None:
        fields = [field for field in declared(frozen) if field.metadata["setters"]]
        names = {field.metadata["setters"].native: field for field in fields}
        attributes = {name: field for name, field in names.items() if not hasattr(type(self), name)}
        defaults = {name: field.default for name, field in attributes.items()} | shown_defaults
        self.__dict__.update(defaults, _attributes=attributes, _defaults=defaults, _added={})

    def __setattr__(self, name: str, value: Any) -> None:
        if name not in self._defaults:
            raise qj.UnsupportedError(f"ONNX Runtime Java has no option {name!r}.")
        self.__dict__[name] = value

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"ONNX Runtime Java has no option {name!r}.")

    def _add(self, option: str, key: str, value: Any) -> None:
        self._added.setdefault(option, {})[key] = value

    def _entry(self, key: str) -> str:
        if key not in self._added.get("config_entries", {}):
            raise RuntimeError(f"The options have no configuration with key: {key}")
        return str(self._added["config_entries"][key])

    def _arguments(self) -> dict[str, Any]:
        changed = {
            field.name: value
            for name, field in self._attributes.items()
            if (value := getattr(self, name)) != self._defaults[name]
        }
        return {**changed, **self._added}


class SessionOptions(_MutableOptions):
    def __init__(self) -> None:
        super().__init__(
            qj.SessionOptions,
            graph_optimization_level=GraphOptimizationLevel.ORT_ENABLE_ALL,
            execution_mode=ExecutionMode.ORT_SEQUENTIAL,
            log_severity_level=-1,
            optimized_model_filepath="",
            enable_profiling=False,
            profile_file_prefix="onnxruntime_profile_",
        )

    def add_free_dimension_override_by_name(self, name: str, value: int) -> None:
        self._add("free_dimension_overrides", name, value)

    def add_session_config_entry(self, key: str, value: str) -> None:
        self._add("config_entries", key, value)

    def get_session_config_entry(self, key: str) -> str:
        return self._entry(key)

    def add_initializer(self, name: str, value: OrtValue) -> None:
        self._add("initializers", name, value.numpy())

    def add_external_initializers(self, names: Sequence[str], values: Sequence[OrtValue]) -> None:
        for name, value in zip(names, values, strict=True):
            self._add("external_initializers", name, value.numpy())

    def register_custom_ops_library(self, path: str) -> None:
        self._added.setdefault("custom_op_libraries", []).append(path)

    def _arguments(self) -> dict[str, Any]:
        prefix = self.profile_file_prefix if self.enable_profiling else None
        return super()._arguments() | {"profile_prefix": prefix}


class RunOptions(_MutableOptions):
    def __init__(self) -> None:
        super().__init__(qj.RunOptions, log_severity_level=-1, terminate=False)
        self.__dict__.update(_switch=qj.RunOptions().switch, _frozen=None)

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, value)
        self.__dict__["_frozen"] = None
        if name == "terminate" and value:
            self._switch.trip()
        elif name == "terminate" and self._switch.tripped:
            self.__dict__["_switch"] = qj.RunOptions().switch

    def add_run_config_entry(self, key: str, value: str) -> None:
        self._add("config_entries", key, value)
        self.__dict__["_frozen"] = None

    def get_run_config_entry(self, key: str) -> str:
        return self._entry(key)

    def _freeze(self) -> qj.RunOptions:
        if (frozen := self._frozen) is None:
            frozen = self.__dict__["_frozen"] = qj.RunOptions(
                **self._arguments(), switch=self._switch
            )
        return frozen  # type: ignore[no-any-return]


class InferenceSession:
    def __init__(
        self,
        path_or_bytes: str | bytes | os.PathLike[str],
        sess_options: SessionOptions | None = None,
        providers: Sequence[str | tuple[str, Mapping[str, Any]]] | None = None,
        provider_options: Sequence[Mapping[str, Any]] | None = None,
        **kwargs: Any,
    ) -> None:
        if unsupported := [
            key for key, value in kwargs.items() if value and key != "enable_fallback"
        ]:
            raise qj.UnsupportedError(f"ONNX Runtime Java has no equivalent of {unsupported}.")
        if not isinstance(sess_options, SessionOptions | None):
            raise qj.OptionsError(
                "sess_options must come from qavren_jvm.onnxruntime: onnxruntime's own do not "
                "reveal all that was set on them."
            )
        self._model, self._options = path_or_bytes, sess_options or SessionOptions()
        self.set_providers(providers, provider_options)

    def set_providers(
        self,
        providers: Sequence[str | tuple[str, Mapping[str, Any]]] | None = None,
        provider_options: Sequence[Mapping[str, Any]] | None = None,
    ) -> None:
        given = providers or []
        pairs = zip(given, provider_options or [{}] * len(given), strict=True)
        self._providers = [
            qj.Provider(each, options) if isinstance(each, str) else qj.Provider(*each)
            for each, options in pairs
        ]
        arguments = self._options._arguments()
        source, overrides = (
            ModelSource.of(self._model),
            arguments.get("free_dimension_overrides", {}),
        )
        arguments["free_dimension_overrides"] = graph.effective_overrides(source, overrides)
        options = qj.SessionOptions(**arguments, providers=self._providers)
        self._session = qj.OrtSession(source, options)
        self._run = self._session.run
        for name, reason in self._session.rejected_providers.items():
            warnings.warn(f"The provider {name!r} is not used: {reason}", stacklevel=3)

    def run(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        run_options: RunOptions | None = None,
    ) -> list[Any]:
        options = None if run_options is None else run_options._freeze()
        results = self._run(input_feed, output_names or None, options)
        return [*map(results.__getitem__, output_names)] if output_names else [*results.values()]

    def run_async(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        callback: Callable[[list[Any], Any, str], None],
        user_data: Any,
        run_options: RunOptions | None = None,
    ) -> None:
        def run_and_call_back() -> None:
            try:
                results, error = self.run(output_names, input_feed, run_options), ""
            except qj.QavrenError as problem:
                results, error = [], str(problem)
            callback(results, user_data, error)

        threading.Thread(target=run_and_call_back).start()

    def get_inputs(self) -> list[NodeArg]:
        return _node_args(self._session.inputs)

    def get_outputs(self) -> list[NodeArg]:
        return _node_args(self._session.outputs)

    def get_overridable_initializers(self) -> list[NodeArg]:
        return _node_args(self._session.overridable_initializers)

    def get_modelmeta(self) -> ModelMetadata:
        meta = self._session.metadata
        texts = (meta.producer, meta.graph_name, meta.graph_description, meta.domain)
        return ModelMetadata(*texts, meta.description, meta.version, dict(meta.custom))

    def get_providers(self) -> list[str]:
        return list(self._session.providers)

    def get_provider_options(self) -> dict[str, dict[str, str]]:
        given = {provider.name: dict(provider.options) for provider in self._providers}
        return {name: given.get(name, {}) for name in self._session.providers}

    def get_session_options(self) -> SessionOptions:
        return self._options

    def end_profiling(self) -> str:
        return str(self._session.end_profiling()) if self._options.enable_profiling else ""

    def get_profiling_start_time_ns(self) -> int:
        return int(self._session.java.getProfilingStartTimeInNs())

    def disable_fallback(self) -> None:
        """A failed run is never retried on another provider, so this changes nothing."""

    def io_binding(self) -> Any:
        raise qj.UnsupportedError(
            "ONNX Runtime Java has no IOBinding.", hint="Use qavren_jvm.OrtSession.bind."
        )


def get_available_providers() -> list[str]:
    return qj.available_providers()


def get_device() -> str:
    return "GPU" if "CUDAExecutionProvider" in get_available_providers() else "CPU"


def get_version_string() -> str:
    return qj.ort_version()


def set_default_logger_severity(severity: int) -> None:
    qj.configure(log_level=str(severity))


def disable_telemetry_events() -> None:
    qj.configure(telemetry=False)


def __getattr__(name: str) -> str:
    if name == "__version__":  # looked up late, because it starts the JVM
        return get_version_string()
    raise AttributeError(f"qavren_jvm.onnxruntime has no {name!r}; see docs/api-map.md")


def _node_args(infos: Mapping[str, qj.ValueInfo]) -> list[NodeArg]:
    return [NodeArg(info.name, info.type, list(info.shape)) for info in infos.values()]
