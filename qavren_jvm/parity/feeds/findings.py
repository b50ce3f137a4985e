"""Turns a difference in an input into the finding that reports it."""

import numpy as np

from qavren_jvm._report import ERROR, Cause, Finding, Statement, problems
from qavren_jvm._report.feed_problems import InputDiffers
from qavren_jvm.parity.feeds.differences import InputDifference
from qavren_jvm.parity.metrics import compare_outputs
from qavren_jvm.parity.mistakes.description import evidence
from qavren_jvm.parity.mistakes.kinds import SLIGHT
from qavren_jvm.parity.mistakes.pictures.viewing import as_pictures

_NO_DIAGNOSIS = "No known mistake explains it. Check that both sides saw the same sample."
_NO_DIAGNOSIS_FOR_ONE_SAMPLE = "No known mistake explains it. Compare the code before the run."


def input_finding(found: InputDifference, effect: Statement, is_alone: bool) -> Finding:
    """`is_alone` says that its input has no other finding."""
    java, python = found.pairs[0]
    ours, theirs = java.inputs[found.input], python.inputs[found.input]
    rows = problems.Cases([f"{java} (Python: {python})"], len(found.pairs), "row")
    if mistake := found.mistake:
        said, hint = f"{mistake.kind}: {mistake.detail}", mistake.hint
    else:
        difference = compare_outputs({"": ours}, {"": theirs})[""]
        said, hint = difference.describe("in Java", "in Python"), _NO_DIAGNOSIS
        if java.batch.tag and java.batch.tag == python.batch.tag:
            hint = _NO_DIAGNOSIS_FOR_ONE_SAMPLE
        if object not in (ours.dtype, theirs.dtype):
            said += f". {evidence(ours, theirs).rstrip('.')}"
    if is_alone and found.kind in SLIGHT and (needed := _largest_gap(found)):
        hint += f" To accept the difference, give --input-atol {needed:.2g}."
    problem = InputDiffers(found.input, rows, said, hint, effect, found.kind)
    return Finding(ERROR, Cause.INPUTS, problem, pictures=as_pictures(ours, theirs))


def _largest_gap(found: InputDifference) -> float | None:
    values = [
        (pair.java.inputs[found.input], pair.python.inputs[found.input]) for pair in found.pairs
    ]
    if any(ours.shape != theirs.shape for ours, theirs in values):
        return None
    return 1.06 * max(float(np.abs(ours.astype(float) - theirs).max()) for ours, theirs in values)
