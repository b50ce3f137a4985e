"""All that a caller can choose about a comparison. Each field is a keyword, and most are flags."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from qavren_jvm._artifacts import ort_jar
from qavren_jvm._backends import BackendName, checked_name
from qavren_jvm._frozen import FrozenMap
from qavren_jvm._options import Declared, Flag, SessionOptions, current_settings, option, parsing
from qavren_jvm._options.settings import parse_version
from qavren_jvm.parity.inputs.generated.generation import Recipe
from qavren_jvm.parity.inputs.tables.layout import TableLayout
from qavren_jvm.parity.metrics import Tolerance, Tolerances
from qavren_jvm.parity.sides.worker import WorkerLimits


def _options(value: Any) -> SessionOptions:
    return value if isinstance(value, SessionOptions) else SessionOptions.from_file(value)


_BY_NAME = parsing.by_name(float)


@dataclass(frozen=True, kw_only=True, eq=False)
class CheckSpec(Declared):
    """The Java side."""

    ort_version: tuple[str, ...] = option(
        parsing.many(str), (), flag=Flag("the jar that your service runs; repeatable", "V")
    )
    jar: tuple[Path, ...] = option(
        parsing.many(parsing.path), (), flag=Flag("the same, as a file; repeatable", "FILE")
    )
    options: SessionOptions = option(
        _options, SessionOptions(), flag=Flag("session options, as JSON or TOML", "FILE")
    )
    strict: bool = option(parsing.flag, False, flag=Flag("count warnings as errors"))

    def jars(self, notes: list[str]) -> list[Path]:
        settings = current_settings()
        choices = [replace(settings, jar=None, ort_version=each) for each in self.ort_version]
        choices += [replace(settings, jar=each, ort_version=None) for each in self.jar]
        if not (choices or settings.jar or settings.ort_version):
            notes.append(
                "No jar was named, so the version that your Java service runs was not tested. "
                "Name it with --ort-version or --jar."
            )
        return list(dict.fromkeys(map(ort_jar.resolve, choices or [settings])))


@dataclass(frozen=True, kw_only=True, eq=False)
class Spec(CheckSpec, Recipe, TableLayout, WorkerLimits):
    """The comparison."""

    inputs: Any = option(
        parsing.as_given, flag=Flag(".npz, .npy, .json, .parquet, .csv or a folder", "PATH")
    )
    python_options: SessionOptions | None = option(
        _options, flag=Flag("Python's options, if they differ", "FILE")
    )
    wheel_version: str | None = option(
        parse_version, flag=Flag("run Python's side on this onnxruntime", "V")
    )
    backends: tuple[BackendName, BackendName] = option(
        parsing.many(checked_name), ("jvm-plain", "native")
    )
    sweep: bool = option(parsing.flag, False, flag=Flag("every OptLevel and ExecutionMode"))
    tolerance: Tolerances = option(parsing.as_given)
    atol: Mapping[str, float] = option(
        _BY_NAME, FrozenMap(), flag=Flag("absolute tolerance", "[OUTPUT=]X")
    )
    rtol: Mapping[str, float] = option(
        _BY_NAME, FrozenMap(), flag=Flag("relative tolerance", "[OUTPUT=]X")
    )
    input_atol: Mapping[str, float] = option(
        _BY_NAME, FrozenMap(), flag=Flag("accept this much in a recorded input", "[INPUT=]X")
    )
    input_rtol: Mapping[str, float] = option(
        _BY_NAME, FrozenMap(), flag=Flag("the same, relative", "[INPUT=]X")
    )
    locate: bool = option(parsing.flag, False, flag=Flag("name the node that differs first"))
    bisect: bool = option(parsing.flag, False, flag=Flag("name the release that changed it"))
    save_failures: Path | None = option(parsing.path, flag=Flag("the 20 worst cases", "DIR"))
    model_file: Path | None = option(parsing.path, flag=Flag("for a recording with none", "FILE"))

    @property
    def has_one_cell(self) -> bool:
        return not self.sweep and len(self.ort_version) + len(self.jar) <= 1

    @cached_property
    def tolerances(self) -> dict[str, Tolerance]:
        """By output, with `"*"` for the rest."""
        given = self.tolerance or {}
        stated = dict(given) if isinstance(given, Mapping) else {"*": given}
        return stated | _by_name(self.atol, self.rtol)

    @cached_property
    def input_tolerances(self) -> dict[str, Tolerance]:
        return _by_name(self.input_atol, self.input_rtol)


def _by_name(atol: Mapping[str, float], rtol: Mapping[str, float]) -> dict[str, Tolerance]:
    return {
        name: Tolerance(atol.get(name, atol.get("*")), rtol.get(name, rtol.get("*")))
        for name in {*atol, *rtol}
    }
