"""All that a caller can choose about a comparison. Each field is a keyword, and most are flags."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from qavren_jvm._backends import BackendName, checked_name
from qavren_jvm._frozen import FrozenMap
from qavren_jvm._options import Flag, SessionOptions, option, parsing
from qavren_jvm._options.settings import parse_version
from qavren_jvm.errors import OptionsError
from qavren_jvm.parity.inputs.generated.generation import Recipe
from qavren_jvm.parity.inputs.tables.layout import TableLayout
from qavren_jvm.parity.java_side import CheckSpec, parse_options
from qavren_jvm.parity.metrics import Gate, Tolerance, Tolerances, tolerance_for
from qavren_jvm.parity.sides.worker import WorkerLimits


def _numbers(value: Any) -> FrozenMap[float]:
    """One number stands for all."""
    return parsing.by_name(float)(value if isinstance(value, Mapping) else {"*": value})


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
        _numbers, FrozenMap(), flag=Flag("absolute tolerance", "[OUTPUT=]X")
    )
    rtol: Mapping[str, float] = option(
        _numbers, FrozenMap(), flag=Flag("relative tolerance", "[OUTPUT=]X")
    )
    min_cosine: Mapping[str, float] = option(
        _numbers, FrozenMap(), flag=Flag("judge by each row's cosine instead", "[OUTPUT=]X")
    )
    max_flip_rate: Mapping[str, float] = option(
        _numbers, FrozenMap(), flag=Flag("judge by the share of other classes", "[OUTPUT=]X")
    )
    reference: Path | None = option(
        parsing.path, flag=Flag("also show each side's distance from this model", "FILE")
    )
    input_atol: Mapping[str, float] = option(
        _numbers, FrozenMap(), flag=Flag("accept this much in a recorded input", "[INPUT=]X")
    )
    input_rtol: Mapping[str, float] = option(
        _numbers, FrozenMap(), flag=Flag("the same, relative", "[INPUT=]X")
    )
    locate: bool = option(parsing.flag, False, flag=Flag("name the node that differs first"))
    bisect: bool = option(parsing.flag, False, flag=Flag("name the release that changed it"))
    save_failures: Path | None = option(parsing.path, flag=Flag("the 20 worst cases", "DIR"))
    model_file: Path | None = option(parsing.path, flag=Flag("for a recording with none", "FILE"))

    @property
    def reads_inputs_once(self) -> bool:
        return not (self.sweep or self.reference) and len(self.ort_version) + len(self.jar) <= 1

    @cached_property
    def tolerances(self) -> dict[str, Tolerance]:
        """By output, with `"*"` for the rest."""
        given = self.tolerance or {}
        stated = dict(given) if isinstance(given, Mapping) else {"*": given}
        stated |= _by_name(self.atol, self.rtol)
        gated = {*self.min_cosine, *self.max_flip_rate}
        if both := sorted((gated & stated.keys()) - {"*"}):
            raise OptionsError(f"{both} have both a tolerance and a gate, which would replace it.")
        # A tolerance that names its output is spared the gates for all.
        names = gated | ({"*"} & stated.keys())
        return stated | {name: self._gated(name, tolerance_for(name, stated)) for name in names}

    def _gated(self, name: str, tolerance: Tolerance) -> Tolerance:
        limits = [each.get(name, each.get("*")) for each in (self.min_cosine, self.max_flip_rate)]
        if limits == [None, None]:
            return tolerance
        is_named = name != "*" and name in self.max_flip_rate
        return replace(tolerance, gate=Gate(limits[0], limits[1], names_scores=is_named))

    @cached_property
    def input_tolerances(self) -> dict[str, Tolerance]:
        return _by_name(self.input_atol, self.input_rtol)


def _by_name(atol: Mapping[str, float], rtol: Mapping[str, float]) -> dict[str, Tolerance]:
    return {
        name: Tolerance(atol.get(name, atol.get("*")), rtol.get(name, rtol.get("*")))
        for name in {*atol, *rtol}
    }
