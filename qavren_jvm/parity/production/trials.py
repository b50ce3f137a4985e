"""Runs of one side on generated inputs, and how far their outputs are apart."""

import math
from typing import Any

import numpy as np

from qavren_jvm._model import Array, Feed, is_float
from qavren_jvm._report import Failure
from qavren_jvm._report.production import Moved
from qavren_jvm.errors import InputError
from qavren_jvm.parity.inputs.case import Case, Origin
from qavren_jvm.parity.inputs.generated.generation import Choice, Generator
from qavren_jvm.parity.inputs.generated.search import Search
from qavren_jvm.parity.metrics.tolerance import Tolerance
from qavren_jvm.parity.sides import Runner, Side

_MOST_ELEMENTS = 1 << 23


def outputs_of(runner: Runner, side: Side, feed: Feed) -> dict[str, Array]:
    """The tensors, and the scores of each ZipMap as one. Raises if the side gives none."""
    (outcome,) = runner.run([side], Case("trial", feed, Origin.GENERATED))
    if isinstance(outcome, Failure):
        why = f"Java {outcome.kind} when given generated inputs. `parity` tells more."
        raise InputError(why) from outcome.error
    arrays = {name: _as_array(value) for name, value in outcome.items()}
    return {name: array for name, array in arrays.items() if array is not None}


def first_run(
    runner: Runner, side: Side, generator: Generator, *, may_search: bool
) -> tuple[Choice, dict[str, Array]]:
    """Sizes for case 0 that the model takes, and its outputs. Raises if there are none."""
    shapes = generator.axes_for(Choice()).layout(0, {}).shapes
    if sum(map(math.prod, shapes.values())) > _MOST_ELEMENTS:
        raise InputError("the inputs are too large for a quick run.")

    def runs(feed: Feed) -> bool:
        return not isinstance(runner.run([side], Case("trial", feed))[0], Failure)

    try:
        return Choice(), outputs_of(runner, side, generator.case(0, Choice()).feed)
    except InputError as refusal:
        was_refused = refusal.__cause__ is not None  # a crash or a hang is not tried again
        if not (may_search and was_refused and (found := Search(generator, runs).choices().get(0))):
            raise
    return found, outputs_of(runner, side, generator.case(0, found).feed)


def movement(name: str, before: Array, after: Array) -> Moved | None:
    """None for rounding within the default tolerance, and for arrays of different shapes."""
    if before.shape != after.shape or np.array_equal(before, after):
        return None
    if before.dtype.kind == "O":
        return Moved(name, None)
    old, new = before.astype(np.float64), after.astype(np.float64)
    finite = np.isfinite(old) & np.isfinite(new)
    gaps = np.abs(old[finite] - new[finite])
    atol, rtol = Tolerance().bounds(before.dtype) if is_float(before.dtype) else (0, 0)
    is_beyond = np.any(gaps > atol + rtol * np.abs(old[finite]))
    return Moved(name, float(gaps.max())) if is_beyond else None


def _as_array(value: Any) -> Array | None:
    if isinstance(value, list) and value and isinstance(value[0], dict):
        return np.array([list(scores.values()) for scores in value], np.float32)
    return value if isinstance(value, np.ndarray) else None
