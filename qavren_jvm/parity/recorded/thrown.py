"""Explains the loads and runs that threw in the application, by trying each again on both sides."""

import re
from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, field

import numpy as np

from qavren_jvm._report import ERROR, WARNING, Cause, Failure, FailureKind, Finding, Statement
from qavren_jvm._report import recorded as said
from qavren_jvm._report.problems import Cases
from qavren_jvm.parity.diagnosis.failures import of_loading
from qavren_jvm.parity.inputs.case import Case
from qavren_jvm.parity.recorded.habits import name_of, run_names
from qavren_jvm.parity.recorded.setup import Setup, set_up
from qavren_jvm.parity.sides import Runner, failures_of
from qavren_jvm.parity.spec import Spec
from qavren_jvm.recording import RecordedSession, Run


def explain_load(
    runner: Runner, session: RecordedSession, spec: Spec, *, recovered: bool
) -> Finding:
    """`recovered` says that the same process loaded that model in another attempt."""
    cause, control = _load_again(runner, session, spec)
    problem = said.LoadThrew(name_of(session), str(session.error), control)
    return Finding(WARNING if recovered else ERROR, cause, problem)


def _load_again(runner: Runner, session: RecordedSession, spec: Spec) -> tuple[Cause, Statement]:
    if not session.model_sha256:
        return Cause.MODEL, said.NoSuchModel()
    if not (session.model_files or spec.model_file):
        return Cause.UNKNOWN, said.LoadUntested()
    setup = set_up(session, spec)
    pair = setup.pair(runner)
    if not (failures := failures_of(pair, runner.load(pair))):
        return Cause.UNKNOWN, said.LoadsHere(setup.caveat or "")
    found = of_loading(runner, pair, failures, setup.spec)
    return found.cause, said.FailsHereToo(found.problem, found.hint)


@dataclass
class ThrownRuns:
    findings: list[Finding] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    to_replay: set[str] = field(default_factory=set)
    """Runs that do not fail alike on both sides. A comparison has the experiments for those."""


def explain_runs(
    runner: Runner, session: RecordedSession, setup: Setup, facts: list[Run]
) -> ThrownRuns:
    groups: defaultdict[Hashable, list[Run]] = defaultdict(list)
    for run in facts:
        if run.error is not None:
            groups[_likeness(session.run(run.name))].append(run)
    explained = ThrownRuns()
    for runs in groups.values():
        names = Cases(run_names(runs), len(runs), "run")
        threw = said.Threw(names, name_of(session), str(runs[0].error))
        if finding := _run_again(session.run(runs[0].name), threw, setup, runner):
            explained.findings.append(finding)
        else:
            explained.notes.append(str(threw))
            explained.to_replay.update(run.name for run in runs)
    return explained


def _likeness(run: Run) -> Hashable:
    """Equal for runs that one control run explains: the same error, but for its numbers."""
    arrays = {name: each for name, each in run.inputs.items() if isinstance(each, np.ndarray)}
    layout = frozenset((name, each.dtype, each.ndim) for name, each in arrays.items())
    return re.sub(r"-?\d+", "", str(run.error)), layout, run.unrecorded_inputs


def _run_again(run: Run, threw: said.Threw, setup: Setup, runner: Runner) -> Finding | None:
    if run.unrecorded_inputs:
        why = f"the recorder could not keep the input {run.unrecorded_inputs[0]!r}"
        return Finding(ERROR, Cause.UNKNOWN, said.ThrewUntested(threw, why))
    pair = setup.pair(runner)
    if failures_of(pair, runner.load(pair)):
        return None
    outcomes = runner.run(pair, Case(run.name, run.inputs))
    failures = [each for each in outcomes if isinstance(each, Failure)]
    if not failures:
        return Finding(WARNING, Cause.UNKNOWN, said.FeedAccepted(threw))
    if [each.kind for each in failures] == [FailureKind.REFUSED] * 2:
        return Finding(ERROR, Cause.INPUTS, said.FeedRefused(threw, failures[1]))
    return None
