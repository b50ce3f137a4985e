"""`SessionOptions`, and its JSON and TOML forms."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from qavren_jvm._frozen import FrozenMap
from qavren_jvm._model import STRING, Array, PathLike, element_of
from qavren_jvm._model.dtypes import BY_NUMPY_NAME
from qavren_jvm._model.values import as_tensor
from qavren_jvm._options import parsing
from qavren_jvm._options.declaration import Declared, Flag, Setters, changed, declared, option
from qavren_jvm._options.enums import ExecutionMode, LogLevel, OptLevel, OrtEnum
from qavren_jvm._options.equality import comparable
from qavren_jvm._options.providers import Provider
from qavren_jvm.errors import OptionsError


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
class SessionOptions(Declared):
    """Options of a session, whose defaults are ONNX Runtime's."""

    opt_level: OptLevel = option(
        OptLevel.parse,
        OptLevel.ALL_OPT,
        Setters(
            "setOptimizationLevel", "SetSessionGraphOptimizationLevel", "graph_optimization_level"
        ),
        flag=Flag("NO_OPT, BASIC_OPT, ... ALL_OPT", "LEVEL"),
    )
    execution_mode: ExecutionMode = option(
        ExecutionMode.parse,
        ExecutionMode.SEQUENTIAL,
        Setters("setExecutionMode", "SetSessionExecutionMode", "execution_mode"),
        flag=Flag("SEQUENTIAL or PARALLEL", "MODE"),
    )
    intra_op_threads: int = option(
        parsing.small_count,
        0,
        Setters("setIntraOpNumThreads", "SetIntraOpNumThreads", "intra_op_num_threads"),
        flag=Flag("threads within an operator", "N"),
    )
    inter_op_threads: int = option(
        parsing.small_count,
        0,
        Setters("setInterOpNumThreads", "SetInterOpNumThreads", "inter_op_num_threads"),
        flag=Flag("threads across operators", "N"),
    )
    free_dimension_overrides: Mapping[str, int] = option(
        parsing.by_name(parsing.count),
        FrozenMap(),
        Setters(
            "setSymbolicDimensionValue",
            "AddFreeDimensionOverrideByName",
            "add_free_dimension_override_by_name",
        ),
        flag=Flag("fix a symbolic dimension", "NAME=SIZE", "--free-dimension"),
    )
    config_entries: Mapping[str, str] = option(
        parsing.entries,
        FrozenMap(),
        Setters("addConfigEntry", "AddSessionConfigEntry", "add_session_config_entry"),
        flag=Flag("a setting of the engine", "KEY=VALUE", "--config-entry", is_free_text=True),
    )
    memory_pattern: bool = option(
        parsing.flag,
        True,
        Setters("setMemoryPatternOptimization", "DisableMemPattern", "enable_mem_pattern"),
    )
    cpu_arena: bool = option(
        parsing.flag,
        True,
        Setters("setCPUArenaAllocator", "DisableCpuMemArena", "enable_cpu_mem_arena"),
    )
    optimized_model_path: str | Path | None = option(
        parsing.path,
        None,
        Setters(
            "setOptimizedModelFilePath", "SetOptimizedModelFilePath", "optimized_model_filepath"
        ),
    )
    profile_prefix: str | Path | None = option(
        parsing.path,
        None,
        Setters("enableProfiling", "EnableProfiling", "profile_file_prefix", "enable_profiling"),
    )
    log_id: str = option(parsing.text, "", Setters("setLoggerId", "SetSessionLogId", "logid"))
    log_level: LogLevel | None = option(
        LogLevel.parse,
        None,
        Setters("setSessionLogLevel", "SetSessionLogSeverityLevel", "log_severity_level"),
    )
    log_verbosity: int = option(
        parsing.small_count,
        0,
        Setters(
            "setSessionLogVerbosityLevel", "SetSessionLogVerbosityLevel", "log_verbosity_level"
        ),
    )
    deterministic_compute: bool = option(
        parsing.flag,
        False,
        Setters("setDeterministicCompute", "SetDeterministicCompute", "use_deterministic_compute"),
    )
    custom_op_libraries: Sequence[str | Path] = option(
        parsing.many(parsing.path),
        (),
        Setters(
            "registerCustomOpLibrary", "RegisterCustomOpsLibrary_V2", "register_custom_ops_library"
        ),
        flag=Flag("of custom operators; repeatable", "FILE", "--custom-op-library"),
    )
    initializers: Mapping[str, Array] = option(
        parsing.by_name(_weights),
        FrozenMap(),
        Setters("addInitializer", "AddInitializer", "add_initializer"),
    )
    external_initializers: Mapping[str, Array] = option(
        parsing.by_name(_weights),
        FrozenMap(),
        Setters(
            "addExternalInitializers",
            "AddExternalInitializers",
            "add_external_initializers",
            takes_all=True,
        ),
    )
    providers: Sequence[Provider] = option(parsing.many(Provider.parse), ())
    _set: frozenset[str] | None = None
    """The options that were set, even to their default. `dataclasses.replace` carries it over."""

    def __post_init__(self) -> None:
        given = {name for name in declared(type(self)) if getattr(self, name) is not None}
        super().__post_init__()
        names = given if self._set is None else self._set.union(changed(self))
        object.__setattr__(self, "_set", frozenset(names))

    def laid_over(self, base: "SessionOptions") -> "SessionOptions":
        """`base` with every option that was set here. Mappings are joined, key by key."""
        merged = {name: getattr(base, name) for name in base._set or ()}
        for name in self._set or ():
            value = getattr(self, name)
            merged[name] = {**getattr(base, name), **value} if isinstance(value, Mapping) else value
        return SessionOptions(**merged)

    def differences(self, other: "SessionOptions") -> list[str]:
        """The names of the options that differ."""
        return [
            name
            for name in declared(type(self))
            if comparable(getattr(self, name)) != comparable(getattr(other, name))
        ]

    def to_dict(self) -> dict[str, Any]:
        """The options that differ from their defaults, as plain data."""
        return {name: _plain(value) for name, value in changed(self).items()}

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), indent=2)

    def to_java(self) -> Any:
        """A new `ai.onnxruntime.OrtSession.SessionOptions`, which the caller closes."""
        from qavren_jvm._backends.jvm.hosts.interop import options_to_java

        return options_to_java(self)

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        """Names may be in any letter case, with or without `_` and `-`."""
        if not isinstance(data, Mapping):
            raise OptionsError(f"Options are names with values, not {type(data).__name__}.")
        names = {_spelling(name): name for name in declared(cls)}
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
    def from_file(cls, path: PathLike) -> Self:
        """Read TOML if the name ends in `.toml`, and JSON otherwise."""
        import tomllib

        try:
            content = Path(path).read_bytes()
            if Path(path).suffix.lower() == ".toml":
                return cls.from_dict(tomllib.loads(content.decode("utf-8-sig")))
            return cls.from_json(content)
        except OptionsError as problem:
            raise OptionsError(f"{path}: {problem.message}", hint=problem.hint) from problem
        except UnicodeDecodeError as problem:
            raise OptionsError(f"{path} is not UTF-8 text.", hint="Save it as UTF-8.") from problem
        except (OSError, ValueError) as problem:
            raise OptionsError(f"Cannot read {path}: {problem}") from problem

    def __eq__(self, other: object) -> bool:
        return isinstance(other, SessionOptions) and not self.differences(other)

    def __hash__(self) -> int:
        return hash(comparable(changed(self)))

    def __repr__(self) -> str:
        given = ", ".join(f"{name}={value!r}" for name, value in changed(self).items())
        return f"SessionOptions({given})"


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
