"""`parity` on a recording: with its own release and options, in Java and in Python."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from qavren_jvm._model import Signature
from qavren_jvm._report import Report
from qavren_jvm._report.recorded import NeverRan
from qavren_jvm.parity.engine import Comparison, Progress
from qavren_jvm.parity.feeds.comparison import compare_feeds, with_python_side
from qavren_jvm.parity.inputs.case import Case, LeftOut
from qavren_jvm.parity.recorded import habits, thrown
from qavren_jvm.parity.recorded.setup import set_up
from qavren_jvm.parity.sides import Runner
from qavren_jvm.parity.sources import LocalCases
from qavren_jvm.parity.spec import Spec
from qavren_jvm.recording import RecordedSession, Run, read_recording


def replay(runner: Runner, folder: Path, spec: Spec, progress: Progress | None) -> Report:
    """The options are laid over the recorded ones. The inputs are compared with what was fed."""
    sessions, report = read_recording(folder), Report(str(folder), strict=spec.strict)
    used = [session for session in sessions if session.run_folders()]
    loaded = {(each.process, each.model_sha256) for each in sessions if each.error is None}
    for session in sessions:
        facts = session.run_facts()
        findings = list(habits.findings(session, facts))
        if session.error is not None:
            recovered = (session.process, session.model_sha256) in loaded
            findings.append(thrown.explain_load(runner, session, spec, recovered=recovered))
        if facts:
            own = with_python_side(session, spec, report.notes)
            is_alone = len(used) == 1
            report.merge(_replay_runs(runner, session, facts, own, progress, is_alone=is_alone))
        report.merge(Report(report.model, findings=findings, notes=[*habits.notes(session, facts)]))
    if idle := [each for each in sessions if each.error is None and each not in used]:
        report.notes.append(str(NeverRan([habits.name_of(each) for each in idle])))
    report.conclusive &= bool(report.cells)
    if spec.inputs is not None:
        compare_feeds(runner, sessions, spec, report)
    return report


def _replay_runs(
    runner: Runner,
    session: RecordedSession,
    facts: list[Run],
    spec: Spec,
    progress: Progress | None,
    *,
    is_alone: bool,
) -> Report:
    setup = set_up(session, spec)
    explained = thrown.explain_runs(runner, session, setup, facts)
    part = Report(repr(setup.model), findings=explained.findings)
    part.notes = setup.notes + explained.notes
    # Where one run saw its input change, another may have missed a change that was undone in time.
    is_steady = not any(run.changed_inputs for run in facts)
    if not is_steady:
        part.notes.append("Where inputs changed, the session's recorded outputs are not compared.")
    if names := [run.name for run in facts if run.error is None or run.name in explained.to_replay]:
        make = partial(_cases, session, names, setup.is_as_recorded and is_steady, setup.caveat)
        label = None if is_alone else session.folder.name
        comparison = Comparison(setup.model, setup.spec, LocalCases(make), progress, label)
        part.merge(comparison.run_on(runner))
    return part


def _cases(
    session: RecordedSession,
    names: list[str],
    with_outputs: bool,
    caveat: str | None,
    signature: Signature,
) -> Iterator[Case | LeftOut]:
    for run in map(session.run, names):
        name = f"the run {run.name}"
        if run.unrecorded_inputs:
            why = f"the recorder could not keep the input {run.unrecorded_inputs[0]!r}"
            yield LeftOut(name, why, "The recorder said why on standard error.", is_data=False)
        elif weights := sorted(run.inputs.keys() & signature.overridable_initializers.keys()):
            why = f"it feeds the initializer {weights[0]!r}, which Java takes only at load"
            yield LeftOut(name, why, "In Java, give it to addInitializer.", is_data=False)
        else:
            recorded = run.outputs if with_outputs and run.outputs else None
            yield Case(
                name,
                run.inputs,
                outputs=tuple(recorded) if recorded else None,
                recorded=recorded,
                recorded_in_python=session.language == "python",
                caveat=caveat,
            )
