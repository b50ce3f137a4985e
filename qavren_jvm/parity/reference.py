"""`--reference`: how far each side's outputs are from those of the original model."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from qavren_jvm._model import ModelSource
from qavren_jvm._options import SessionOptions
from qavren_jvm._report import Difference
from qavren_jvm._report.gates import Distance, ReferenceFigures
from qavren_jvm.errors import ModelError
from qavren_jvm.parity.measuring import Meter
from qavren_jvm.parity.sides import Pair, Side
from qavren_jvm.parity.tally import Tally

_NAME = "the reference"


def reference_figures(
    model: Path, meter: Meter, measure: Callable[[Meter], Tally], notes: list[str]
) -> dict[str, ReferenceFigures]:
    """The reference runs on Python's release, with default options, on the same cases."""
    python = meter.pair.expected
    options = SessionOptions(custom_op_libraries=python.options.custom_op_libraries)
    wheel = python.runtime if python.backend == "native" else None
    reference = Side(
        _NAME, ModelSource.of(model).location, "native", options, wheel, is_reference=True
    )
    pairs = (Pair(side, reference) for side in meter.pair)
    ours, theirs = (_found(measure(replace(meter, pair=each, tolerances=None))) for each in pairs)
    shared = [name for name in ours if name in theirs]
    if not shared:
        raise ModelError(f"{model} has no output with the name and shape of one here.")
    if others := [name for name in meter.signature.outputs if name not in shared]:
        notes.append(f"The reference has no output like {', '.join(map(repr, others))}.")
    return {
        name: ReferenceFigures(_distance(ours[name]), _distance(theirs[name])) for name in shared
    }


def _found(tally: Tally) -> dict[str, Difference]:
    for symptom in tally.symptoms.values():
        if list(symptom.failures) == [_NAME]:
            raise ModelError(f"In {symptom.case.name}, {_NAME} {symptom.failures[_NAME]}")
    return {name: found for name, found in tally.differences().items() if not found.mismatch}


def _distance(found: Difference) -> Distance:
    if found.relative_error is None:
        return Distance(None, None, found.unequal)
    flips = found.top_class_flips if found.holds_scores else None
    return Distance(found.relative_error, found.min_cosine, flips)
