"""`compare`: the one entry to the engine for the command, for Python and for tests."""

import os
from pathlib import Path
from typing import Any

from qavren_jvm._model import Model, ModelSource
from qavren_jvm._options import SessionOptions
from qavren_jvm._report import Report
from qavren_jvm.parity.engine import Comparison, Progress
from qavren_jvm.parity.sides import Runner, WorkerPool
from qavren_jvm.parity.sources import cases_for
from qavren_jvm.parity.spec import Spec


def compare(
    model: Model,
    inputs: Any = None,
    options: SessionOptions | None = None,
    *,
    progress: Progress | None = None,
    **choices: Any,
) -> Report:
    """Run a model in Java and in Python, and report whether they agree, and why not.

    `model` may also be a recording's folder. `inputs` is None for generated ones; a feed or any
    iterable of feeds; a file or folder; or a pandas, Arrow or Spark table.
    The other keywords are the fields of `Spec`.
    """
    spec = Spec(inputs=inputs, options=options or SessionOptions(), **choices)
    with WorkerPool(spec) as pool:
        return compare_with(pool, model, spec, progress)


def compare_with(runner: Runner, model: Model, spec: Spec, progress: Progress | None) -> Report:
    if isinstance(model, str | os.PathLike) and Path(model).is_dir():
        from qavren_jvm.parity.replay import replay

        return replay(runner, Path(model), spec, progress)
    source = ModelSource.of(model)
    with cases_for(source, spec) as cases:
        return Comparison(source, spec, cases, progress).run_on(runner)
