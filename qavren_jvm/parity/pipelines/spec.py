"""All that a caller can choose about a comparison of pipelines."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from qavren_jvm._artifacts import ort_jar
from qavren_jvm._frozen import FrozenMap
from qavren_jvm._options import Flag, current_settings, option, parsing
from qavren_jvm._options.settings import parse_version
from qavren_jvm.errors import OptionsError
from qavren_jvm.parity.metrics import Tolerance
from qavren_jvm.parity.pipelines import targets
from qavren_jvm.parity.sides.worker import WorkerLimits


def _classpath(value: Any) -> tuple[Path, ...]:
    texts = parsing.many(os.fspath)(value)
    entries = [parsing.path(each) for text in texts for each in text.split(os.pathsep) if each]
    for entry in entries:
        if not (entry.parent if entry.name == "*" else entry).exists():
            raise ValueError(f"{entry} does not exist")
    return tuple(entry.absolute() for entry in entries)


def _by_input(value: Any) -> Mapping[str, float]:
    return parsing.by_name(float)(value if isinstance(value, Mapping) else {"*": value})


@dataclass(frozen=True, kw_only=True, eq=False)
class PipelineSpec(WorkerLimits):
    """The pipelines."""

    java: targets.Target = option(
        targets.for_java, flag=Flag("Class#method, or a Python function that calls Java", "TARGET")
    )
    classpath: tuple[Path, ...] = option(
        _classpath, (), flag=Flag("the application's classes and jars; repeatable", "PATH")
    )
    python: targets.Target = option(
        targets.for_python, flag=Flag("module:function or file.py:function", "TARGET")
    )
    samples: Any = option(
        parsing.as_given, flag=Flag("lines of text, JSON Lines, or a folder of files", "PATH")
    )
    output: Path | None = option(parsing.path)
    """A folder that keeps both recordings and the results."""
    ort_version: str | None = option(
        parse_version, flag=Flag("the jar that joins the class path", "V")
    )
    jar: Path | None = option(parsing.path, flag=Flag("the same, as a file", "FILE"))
    wheel_version: str | None = option(
        parse_version, flag=Flag("run Python's side on this onnxruntime", "V")
    )
    atol: float | None = option(float, flag=Flag("absolute tolerance of the results", "X"))
    rtol: float | None = option(float, flag=Flag("relative tolerance of the results", "X"))
    input_atol: Mapping[str, float] = option(
        _by_input, FrozenMap(), flag=Flag("accept this much in a recorded input", "[INPUT=]X")
    )
    input_rtol: Mapping[str, float] = option(
        _by_input, FrozenMap(), flag=Flag("the same, relative", "[INPUT=]X")
    )
    strict: bool = option(parsing.flag, False, flag=Flag("count warnings as errors"))

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("java", "python", "samples"):
            if getattr(self, name) is None:
                raise OptionsError(f"{name} is required.", hint=f"Give --{name}.")
        Tolerance(self.atol, self.rtol)  # refuses a bad one before anything runs

    @property
    def tolerance(self) -> Tolerance:
        return Tolerance(self.atol, self.rtol)

    def input_tolerance(self, name: str) -> Tolerance:
        bounds = (by.get(name, by.get("*")) for by in (self.input_atol, self.input_rtol))
        return Tolerance(*bounds)

    def java_classpath(self) -> tuple[Path, ...]:
        """A jar that was named comes first, and so takes the place of the application's own."""
        settings = current_settings()
        entries = list(self.classpath or settings.classpath)
        entries += [each / "*" for each in entries if each.is_dir() and any(each.glob("*.jar"))]
        if entries and (self.jar or self.ort_version):
            named = replace(settings, jar=self.jar, ort_version=self.ort_version)
            entries.insert(0, ort_jar.resolve(named))
        return tuple(entries)
