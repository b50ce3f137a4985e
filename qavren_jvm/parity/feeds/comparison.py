"""Compares the tensors that Python's preprocessing makes with those that Java fed."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np

from qavren_jvm._model import Array, conform_tensor
from qavren_jvm._report import ERROR, Cause, Finding, Report
from qavren_jvm._report.problems import InputDiffers
from qavren_jvm._session.loading import signature_of
from qavren_jvm.errors import InputError
from qavren_jvm.parity.inputs import given
from qavren_jvm.parity.inputs.case import Case
from qavren_jvm.parity.metrics import compare_outputs
from qavren_jvm.parity.mistakes.tensors import as_pictures, diagnose
from qavren_jvm.parity.spec import Spec
from qavren_jvm.recording.folders import RecordedSession, Run

_DIAGNOSED_RUNS = 20
_NO_DIAGNOSIS = "No single known mistake explains it. Check that both sides saw the same sample."


def compare_feeds(sessions: list[RecordedSession], spec: Spec, report: Report) -> None:
    """Adds to the replay's report how the runs of these sessions compare with `spec.inputs`."""
    signature = signature_of(sessions[0].model(spec.model_file))
    runs = (run for session in sessions for run in session.runs(signature))
    _compare_inputs(runs, given.cases(spec.inputs, signature), report)


def _compare_inputs(runs: Iterable[Run], cases: Iterable[Case], report: Report) -> None:
    """Pairs recorded runs with the user's feeds in order, and adds what it finds to `report`."""
    first: dict[tuple[str, str], Finding] = {}
    counts: Counter[str] = Counter()
    paired, remaining = 0, iter(cases)
    for run, case in zip(runs, remaining, strict=False):
        paired += 1
        if case.feed.keys() != run.inputs.keys():
            raise InputError(f"Java fed {list(run.inputs)}, but {case.name} has {list(case.feed)}.")
        for name, java in run.inputs.items():
            python = _as_array(name, case.feed[name], java)
            difference = compare_outputs({name: java}, {name: python})[name]
            counts[name] += not difference.agrees
            if difference.agrees or counts[name] > _DIAGNOSED_RUNS:
                continue
            mistakes = diagnose(java, python)
            for mistake in mistakes if mistakes else (None,):
                found = f"{mistake.kind}: {mistake.detail}" if mistake else None
                found = found or difference.describe("in Java", "in Python")
                hint = mistake.hint if mistake else _NO_DIAGNOSIS
                problem = InputDiffers(name, run.name, case.name, found, hint)
                finding = Finding(ERROR, Cause.INPUTS, problem, pictures=as_pictures(java, python))
                first.setdefault((name, mistake.kind if mistake else ""), finding)
    if not paired:
        raise InputError("There are no feeds to compare with the recorded runs.")
    report.findings[:0] = first.values()
    tally = ", ".join(f"{name!r} differs in {count}" for name, count in counts.items())
    report.notes.append(f"Feeds were paired with recorded runs in order, {paired} in all: {tally}.")
    if next(remaining, None):
        report.notes.append("There are more feeds than recorded runs; the rest were not compared.")


def _as_array(name: str, value: Any, java: Array) -> Array:
    """An array keeps its own dtype and shape, which may be the very mistake. Lists take Java's."""
    return conform_tensor(name, value, value if isinstance(value, np.ndarray) else java)[1]
