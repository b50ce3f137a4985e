"""`compare`: the one entry to the engine for the command, for Python and for tests."""

import os
from pathlib import Path
from typing import Any, Unpack

from qavren_jvm.model import Model, ModelSource
from qavren_jvm.options import SessionOptions
from qavren_jvm.parity.choices import Choices, study_of
from qavren_jvm.parity.inputs.generation import Recipe
from qavren_jvm.parity.inputs.layout import TableLayout
from qavren_jvm.parity.report import Report
from qavren_jvm.parity.sources import source_for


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
