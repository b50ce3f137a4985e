"""onnxruntime's mutable options, which become our frozen ones when they are used."""

import ctypes
import enum
import os
import warnings
from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any
from weakref import WeakSet

import qavren_jvm as qj
from qavren_jvm._backends.native.replacing import replaced_wheel
from qavren_jvm._options import current_settings, declared
from qavren_jvm.onnxruntime._errors import also, as_status, raising_also
from qavren_jvm.onnxruntime._providers import parse_providers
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


class ExecutionOrder(enum.IntEnum):
    DEFAULT = 0
    PRIORITY_BASED = 1
    MEMORY_EFFICIENT = 2


_FIXED = {"enable_mem_reuse", "execution_order", "only_execute_path_to_fetches"}
"""Only the wheel can change these: the engine's C API, and so Java, has no setter for them."""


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
            raise _no_option(name)
        if name in _FIXED and int(value) != self._defaults[name]:
            if not replaced_wheel():
                raise _no_option(name)
            # The caller may be a library that nobody can edit, and this only tunes the engine.
            warnings.warn(f"ONNX Runtime Java has no option {name!r}; it is ignored.", stacklevel=2)
        if type(self._defaults[name]) is int and not isinstance(value, Integral):
            raise also(TypeError, qj.OptionsError(f"{name} is a whole number, not {value!r}."))
        self.__dict__[name] = value

    def __getattr__(self, name: str) -> Any:
        raise _no_option(name)

    def _add(self, option: str, key: str, value: Any) -> None:
        self._added.setdefault(option, {})[key] = value

    def _add_entry(self, key: str, value: str) -> None:
        if not (isinstance(key, str) and isinstance(value, str)):
            message = f"A config entry is two strings, not {key!r} and {value!r}."
            raise also(TypeError, qj.OptionsError(message))
        if not key:
            raise also(RuntimeError, qj.OptionsError("The key of a config entry is empty."))
        self._add("config_entries", key, value)

    def _entry(self, key: str) -> str:
        if key not in self._added.get("config_entries", {}):
            message = f"The options have no configuration with key: {key}"
            raise also(RuntimeError, qj.OptionsError(message))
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
            execution_order=ExecutionOrder.DEFAULT,
            log_severity_level=-1,
            optimized_model_filepath="",
            enable_mem_reuse=True,
            enable_profiling=False,
            profile_file_prefix="onnxruntime_profile_",
            use_per_session_threads=True,
        )

    def add_free_dimension_override_by_name(self, name: str, value: int) -> None:
        self._add("free_dimension_overrides", name, value)

    def add_session_config_entry(self, key: str, value: str) -> None:
        self._add_entry(key, value)

    def get_session_config_entry(self, key: str) -> str:
        return self._entry(key)

    def add_initializer(self, name: str, value: OrtValue) -> None:
        self._add("initializers", name, value.numpy())

    def add_external_initializers(self, names: Sequence[str], values: Sequence[OrtValue]) -> None:
        for name, value in zip(names, values, strict=True):
            self._add("external_initializers", name, value.numpy())

    def add_provider(self, provider_name: str, options: Mapping[str, str]) -> None:
        self._added.setdefault("providers", []).extend(parse_providers([provider_name], [options]))

    def has_providers(self) -> bool:
        return "providers" in self._added

    def register_custom_ops_library(self, path: str) -> None:
        """The library is tried now, as callers expect this call to fail and not a later load."""
        qj.ort_version()  # it may link to the engine's library, which must be there first
        try:
            ctypes.CDLL(os.fspath(path))["RegisterCustomOps"]
        except (OSError, AttributeError) as problem:
            error = qj.OptionsError(f"{path} is no library of custom operators: {problem}")
            raise as_status("ORT_FAIL", error) from problem
        self._added.setdefault("custom_op_libraries", []).append(path)

    def _freeze(self, providers: Sequence[qj.Provider]) -> qj.SessionOptions:
        """Any `providers` take the place of those that were added here."""
        if not self.use_per_session_threads and not current_settings().global_threads:
            raise qj.OptionsError(
                "use_per_session_threads is off, but there are no global thread pools.",
                hint="Call set_global_thread_pool_sizes before the first session.",
            )
        arguments = self._arguments()
        if providers:
            arguments["providers"] = providers
        arguments["profile_prefix"] = self.profile_file_prefix if self.enable_profiling else None
        for name in arguments.keys() & {"intra_op_threads", "inter_op_threads"}:
            arguments[name] = max(arguments[name], 0)  # -1 is a common way to ask for the default
        return qj.SessionOptions(**arguments)


class RunOptions(_MutableOptions):
    """Frozen at each change, so that a run has nothing to convert."""

    _frozen: qj.RunOptions
    _twin: Any = None
    """The wheel's own, once one of its sessions was given these. It follows every change."""

    def __init__(self) -> None:
        super().__init__(
            qj.RunOptions,
            log_severity_level=-1,
            terminate=False,
            only_execute_path_to_fetches=False,
        )
        self.__dict__["_in_use"] = WeakSet()  # a run may still be using an earlier state
        self._freeze()

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, value)
        self._freeze()
        if self._twin:
            setattr(self._twin, name, value)

    def add_run_config_entry(self, key: str, value: str) -> None:
        self._add_entry(key, value)
        self._freeze()
        if self._twin:
            self._twin.add_run_config_entry(key, value)

    def get_run_config_entry(self, key: str) -> str:
        return self._entry(key)

    def _freeze(self) -> None:
        with raising_also(RuntimeError):
            frozen = qj.RunOptions(**self._arguments())
        self._in_use.add(frozen)
        for each in list(self._in_use) if self.terminate else ():
            each.terminate()
        self.__dict__["_frozen"] = frozen


def foreign_options(given: object, expected: type) -> qj.QavrenError:
    error = qj.OptionsError(
        f"Expected the {expected.__name__} of qavren_jvm.onnxruntime, got {type(given)}.",
        hint="The wheel's own do not reveal all that was set on them. Create them after install().",
    )
    return also(TypeError, error)


def _no_option(name: str) -> qj.QavrenError:
    return also(AttributeError, qj.UnsupportedError(f"ONNX Runtime Java has no option {name!r}."))
