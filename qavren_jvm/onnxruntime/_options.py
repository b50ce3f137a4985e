"""onnxruntime's mutable options, which become our frozen ones when they are used."""

import enum
from collections.abc import Sequence
from typing import Any

import qavren_jvm as qj
from qavren_jvm._options import declared
from qavren_jvm.onnxruntime._values import OrtValue


class GraphOptimizationLevel(enum.IntEnum):
    ORT_DISABLE_ALL = 0
    ORT_ENABLE_BASIC = 1
    ORT_ENABLE_EXTENDED = 2
    ORT_ENABLE_LAYOUT = 3
    ORT_ENABLE_ALL = 99


class ExecutionMode(enum.IntEnum):
    ORT_SEQUENTIAL = 0
    ORT_PARALLEL = 1


class _MutableOptions:
    """Takes onnxruntime's attributes, under the names that the frozen class declares for them."""

    def __init__(self, frozen: type, **shown_defaults: Any) -> None:
        options = declared(frozen)
        names = {each.setters.native: name for name, each in options.items() if each.setters}
        attributes = {key: name for key, name in names.items() if not hasattr(type(self), key)}
        defaults = {key: options[name].default for key, name in attributes.items()} | shown_defaults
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
            name: value
            for key, name in self._attributes.items()
            if (value := getattr(self, key)) != self._defaults[key]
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
        if self._frozen is None:
            self.__dict__["_frozen"] = frozen = qj.RunOptions(**self._arguments())
            vars(frozen)["switch"] = self._switch  # which runs under earlier settings watch too
        return self._frozen  # type: ignore[no-any-return]
