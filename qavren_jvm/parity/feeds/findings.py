"""Turns a difference in an input into the finding that reports it."""

import numpy as np

from qavren_jvm._report import ERROR, Cause, Finding, Statement, problems
from qavren_jvm._report.feed_problems import InputDiffers
from qavren_jvm.parity.feeds.differences import InputDifference
from qavren_jvm.parity.metrics import compare_outputs
from qavren_jvm.parity.mistakes.description import evidence
from qavren_jvm.parity.mistakes.kinds import DECODER, RESAMPLING
from qavren_jvm.parity.mistakes.pictures.viewing import as_pictures

_NO_DIAGNOSIS = "No known mistake explains it. Check that both sides saw the same sample."


def input_finding(found: InputDifference, effect: Statement) -> Finding:
    java, python = found.pairs[0]
    ours, theirs = java.inputs[found.input], python.inputs[found.input]
    rows = problems.Cases([f"{java} (Python: {python})"], len(found.pairs), "row")
    if mistake := found.mistake:
        said, hint = f"{mistake.kind}: {mistake.detail}", mistake.hint
    else:
        difference = compare_outputs({"": ours}, {"": theirs})[""]
        said, hint = difference.describe("in Java", "in Python"), _NO_DIAGNOSIS
        if object not in (ours.dtype, theirs.dtype):
            said += f". {evidence(ours, theirs).rstrip('.')}"
    if (needed := _largest_gap(found)) is not None:
        hint += f" To accept the difference, give --input-atol {needed:.2g}."
    problem = InputDiffers(found.input, rows, said, hint, effect)
    return Finding(ERROR, Cause.INPUTS, problem, pictures=as_pictures(ours, theirs))


def _largest_gap(found: InputDifference) -> float | None:
    """Only for what a correct port may well differ in."""
    if not found.mistake or found.mistake.kind not in (RESAMPLING, DECODER):
        return None
    values = [
        (pair.java.inputs[found.input], pair.python.inputs[found.input]) for pair in found.pairs
    ]
    if any(ours.shape != theirs.shape for ours, theirs in values):
        return None
    return 1.06 * max(float(np.abs(ours.astype(float) - theirs).max()) for ours, theirs in values)
