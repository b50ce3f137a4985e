"""All that a caller can choose about a comparison. Each field is a keyword, and most are flags."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from qavren_jvm._backends import BackendName, checked_name
from qavren_jvm._frozen import FrozenMap
from qavren_jvm._options import Flag, SessionOptions, option, parsing
from qavren_jvm._options.settings import parse_version
from qavren_jvm.parity.inputs.generated.generation import Recipe
from qavren_jvm.parity.inputs.tables.layout import TableLayout
from qavren_jvm.parity.java_side import CheckSpec, parse_options
from qavren_jvm.parity.metrics import Tolerance, Tolerances
from qavren_jvm.parity.sides.worker import WorkerLimits

_BY_NAME = parsing.by_name(float)


@dataclass(frozen=True, kw_only=True, eq=False)
class Spec(CheckSpec, Recipe, TableLayout, WorkerLimits):
    """The comparison."""

    inputs: Any = option(
        parsing.as_given, flag=Flag(".npz, .npy, .json, .parquet, .csv or a folder", "PATH")
    )
    python_options: SessionOptions | None = option(
        parse_options, flag=Flag("Python's options, if they differ", "FILE")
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
    min_cosine: Mapping[str, float] = option(
        _BY_NAME, FrozenMap(), flag=Flag("judge by each row's cosine instead", "[OUTPUT=]X")
    )
    max_flip_rate: Mapping[str, float] = option(
        _BY_NAME, FrozenMap(), flag=Flag("judge by the share of other classes", "[OUTPUT=]X")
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
