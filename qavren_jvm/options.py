"""`SessionOptions`, and its JSON and TOML forms."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from qavren_jvm import parsing
from qavren_jvm.declaration import changed, declared, option, parse_fields
from qavren_jvm.dtypes import BY_NUMPY_NAME, STRING, Array, element_of
from qavren_jvm.enums import ExecutionMode, LogLevel, OptLevel, OrtEnum
from qavren_jvm.errors import OptionsError
from qavren_jvm.frozen import FrozenMap
from qavren_jvm.providers import Provider
from qavren_jvm.values import as_tensor


def _weights(value: Any) -> Array:
    """A private, read-only copy, because sessions compute on this very memory."""
    if isinstance(value, Mapping):
        if value.keys() != {"dtype", "shape", "values"} or value["dtype"] not in BY_NUMPY_NAME:
            raise ValueError("expected `dtype` (NumPy's name), `shape` and `values`")
        value = as_tensor(BY_NUMPY_NAME[value["dtype"]], value["values"]).reshape(value["shape"])
    element = element_of(value) if isinstance(value, np.ndarray) else None
    if element is None or element is STRING:
        raise TypeError("expected a NumPy array of numbers")
    array = as_tensor(element, value).copy()
    array.flags.writeable = False
    return array


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class SessionOptions:
    """How a model is loaded. The defaults are ONNX Runtime's."""

    opt_level: OptLevel = option(
        OptLevel.parse,
        OptLevel.ALL_OPT,
        java="setOptimizationLevel",
        c="SetSessionGraphOptimizationLevel",
        native="graph_optimization_level",
    )
    execution_mode: ExecutionMode = option(
        ExecutionMode.parse,
        ExecutionMode.SEQUENTIAL,
        java="setExecutionMode",
        c="SetSessionExecutionMode",
        native="execution_mode",
    )
    intra_op_threads: int = option(
        parsing.small_count,
        0,
        java="setIntraOpNumThreads",
        c="SetIntraOpNumThreads",
        native="intra_op_num_threads",
    )
    inter_op_threads: int = option(
        parsing.small_count,
        0,
        java="setInterOpNumThreads",
        c="SetInterOpNumThreads",
        native="inter_op_num_threads",
    )
    free_dimension_overrides: Mapping[str, int] = option(
        parsing.by_name(parsing.count),
        FrozenMap(),
        java="setSymbolicDimensionValue",
        c="AddFreeDimensionOverrideByName",
        native="add_free_dimension_override_by_name",
    )
    config_entries: Mapping[str, str] = option(
        parsing.entries,
        FrozenMap(),
        java="addConfigEntry",
        c="AddSessionConfigEntry",
        native="add_session_config_entry",
    )
    memory_pattern: bool = option(
        parsing.flag,
        True,
        java="setMemoryPatternOptimization",
        c="DisableMemPattern",
        native="enable_mem_pattern",
    )
    cpu_arena: bool = option(
        parsing.flag,
        True,
        java="setCPUArenaAllocator",
        c="DisableCpuMemArena",
        native="enable_cpu_mem_arena",
    )
    optimized_model_path: str | Path | None = option(
        parsing.path,
        java="setOptimizedModelFilePath",
        c="SetOptimizedModelFilePath",
        native="optimized_model_filepath",
    )
    profile_prefix: str | Path | None = option(
        parsing.path, java="enableProfiling", c="EnableProfiling", native="profile_file_prefix"
    )
    log_id: str = option(parsing.text, "", java="setLoggerId", c="SetSessionLogId", native="logid")
    log_level: LogLevel | None = option(
        LogLevel.parse,
        java="setSessionLogLevel",
        c="SetSessionLogSeverityLevel",
        native="log_severity_level",
    )
    log_verbosity: int = option(
        parsing.small_count,
        0,
        java="setSessionLogVerbosityLevel",
        c="SetSessionLogVerbosityLevel",
        native="log_verbosity_level",
    )
    deterministic_compute: bool = option(
        parsing.flag,
        False,
        java="setDeterministicCompute",
        c="SetDeterministicCompute",
        native="use_deterministic_compute",
    )
    custom_op_libraries: Sequence[str | Path] = option(
        parsing.many(parsing.path),
        (),
        java="registerCustomOpLibrary",
        c="RegisterCustomOpsLibrary_V2",
        native="register_custom_ops_library",
    )
    initializers: Mapping[str, Array] = option(
        parsing.by_name(_weights),
        FrozenMap(),
        java="addInitializer",
        c="AddInitializer",
        native="add_initializer",
    )
    external_initializers: Mapping[str, Array] = option(
        parsing.by_name(_weights),
        FrozenMap(),
        java="addExternalInitializers",
        c="AddExternalInitializers",
        native="add_external_initializers",
    )
    providers: Sequence[Provider] = option(parsing.many(Provider.parse), ())

    def __post_init__(self) -> None:
        parse_fields(self)

    def to_dict(self) -> dict[str, Any]:
        """The options that differ from their defaults, as plain data."""
        return {field.name: _plain(value) for field, value in changed(self)}

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), indent=2)

    def to_java(self) -> Any:
        """A new `ai.onnxruntime.OrtSession.SessionOptions`, which the caller closes."""
        from qavren_jvm.jvm.interop import options_to_java

        return options_to_java(self)

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        """Names may be in any letter case, with or without `_` and `-`."""
        if not isinstance(data, Mapping):
            raise OptionsError(f"Options are names with values, not {type(data).__name__}.")
        names = {_spelling(field.name): field.name for field in declared(cls)}
        given: dict[str, Any] = {}
        for key, value in data.items():
            if (name := names.get(_spelling(key))) is None:
                hint = f"The options are {', '.join(names.values())}."
                raise OptionsError(f"Unknown option {key!r}.", hint=hint)
            if name in given:
                raise OptionsError(f"The option {name!r} is given twice.")
            given[name] = value
        return cls(**given)

    @classmethod
    def from_json(cls, document: str | bytes) -> Self:
        if isinstance(document, str):
            document = document.encode()  # as bytes, a byte-order mark is understood
        return cls.from_dict(parsing.named("Invalid JSON", parsing.json_document, document))

    @classmethod
    def from_file(cls, path: str | os.PathLike[str]) -> Self:
        """Read TOML if the name ends in `.toml`, and JSON otherwise."""
        import tomllib

        try:
            content = Path(path).read_bytes()
            if Path(path).suffix.lower() == ".toml":
                return cls.from_dict(tomllib.loads(content.decode("utf-8-sig")))
            return cls.from_json(content)
        except OptionsError as problem:
            raise OptionsError(f"{path}: {problem.message}", hint=problem.hint) from None
        except UnicodeDecodeError:
            raise OptionsError(f"{path} is not UTF-8 text.", hint="Save it as UTF-8.") from None
        except (OSError, ValueError) as problem:
            raise OptionsError(f"Cannot read {path}: {problem}") from None

    def __eq__(self, other: object) -> bool:
        return isinstance(other, SessionOptions) and self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash(self._identity())

    def __repr__(self) -> str:
        given = ", ".join(f"{field.name}={value!r}" for field, value in changed(self))
        return f"SessionOptions({given})"

    def _identity(self) -> str:
        return json.dumps(self.to_dict(), sort_keys=True)  # arrays do not compare with ==


def _spelling(name: object) -> str:
    return str(name).strip().lower().replace("_", "").replace("-", "")


def _plain(value: Any) -> Any:
    match value:
        case OrtEnum():
            return value.name
        case Path():
            return str(value)
        case Provider():
            return {"name": value.name, "options": dict(value.options), "required": value.required}
        case np.ndarray():
            values = value.ravel().tolist()
            return {"dtype": value.dtype.name, "shape": list(value.shape), "values": values}
        case Mapping():
            return {name: _plain(item) for name, item in value.items()}
        case tuple():
            return [_plain(item) for item in value]
    return value
