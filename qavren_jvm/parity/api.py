"""`compare`: the one entry to the engine for the command, for Python and for tests."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypedDict, Unpack

from qavren_jvm import parsing
from qavren_jvm.backend import BackendName, checked_name
from qavren_jvm.config import PathLike
from qavren_jvm.model import Model, ModelSource
from qavren_jvm.options import SessionOptions
from qavren_jvm.parity.engine import Progress, Study
from qavren_jvm.parity.findings import FollowUp
from qavren_jvm.parity.inputs.generation import Recipe
from qavren_jvm.parity.inputs.layout import TableLayout
from qavren_jvm.parity.report import Report
from qavren_jvm.parity.sources import source_for
from qavren_jvm.parity.tolerance import Tolerances
from qavren_jvm.parity.worker import Limits


class Choices(TypedDict, total=False):
    """The keyword arguments of `compare`. None stands for the default."""

    ort_version: str | Sequence[str] | None
    jar: PathLike | Sequence[PathLike] | None
    python_options: SessionOptions | None
    sweep: bool
    tolerance: Tolerances
    strict: bool
    locate: bool
    save_failures: PathLike | None
    seed: int
    dims: Mapping[str, int | Sequence[int]] | None
    ranges: Mapping[str, tuple[float, float]] | None
    edge_cases: bool
    columns: Mapping[str, str | Sequence[str]] | None
    key: str | None
    batch_size: int | None
    timeout: float | None
    memory_limit: int | None
    backends: tuple[BackendName, BackendName]
    model_file: PathLike | None
    progress: Progress | None


def compare(
    model: Model,
    inputs: Any = None,
    options: SessionOptions | None = None,
    **choices: Unpack[Choices],
) -> Report:
    """Run a model in Java and in Python, and report whether they agree, and why not.

    `model` may also be a recording's folder. `inputs` is None for generated ones; a feed or any
    iterable of feeds; a file or folder; or a pandas, Arrow or Spark table.
    """
    if unknown := choices.keys() - Choices.__annotations__.keys():
        raise TypeError(f"compare() got unexpected keyword arguments {sorted(unknown)}")
    if isinstance(model, str | os.PathLike) and Path(model).is_dir():
        from qavren_jvm.recording.replay import replay

        return replay(Path(model), inputs, options, choices)
    study = study_of(ModelSource.of(model), options, choices)
    recipe = Recipe(
        seed=choices.get("seed", 0),
        dims=choices.get("dims"),
        ranges=choices.get("ranges"),
        edge_cases=choices.get("edge_cases", True),
    )
    layout = TableLayout(
        columns=choices.get("columns"), key=choices.get("key"), batch_size=choices.get("batch_size")
    )
    with source_for(inputs, study, recipe, layout) as source:
        return study.run(source)


def study_of(model: ModelSource, options: SessionOptions | None, choices: Choices) -> Study:
    java, python = choices.get("backends", Study.backends)
    save_to = choices.get("save_failures")
    return Study(
        model,
        options or SessionOptions(),
        choices.get("python_options"),
        parsing.many(str)(choices.get("ort_version") or ()),
        parsing.many(parsing.path)(choices.get("jar") or ()),
        choices.get("sweep", False),
        choices.get("tolerance"),
        (checked_name(java), checked_name(python)),
        Limits(choices.get("timeout") or Limits.seconds, choices.get("memory_limit")),
        FollowUp(choices.get("locate", False), Path(save_to) if save_to else None),
        choices.get("strict", False),
        choices.get("progress") or Study.progress,
    )
