"""`parity RECORDING --inputs ...`: do both sides feed the same, and get the same for it?"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from qavren_jvm._report import ERROR, WARNING, Cause, Finding, Report, problems
from qavren_jvm._report.feed_problems import InputDiffers, OtherInputNames, Unpaired
from qavren_jvm._report.recorded import FeedRefused, InputChanged
from qavren_jvm._report.results import Stage
from qavren_jvm.parity.feeds.one_model import ModelComparison
from qavren_jvm.parity.feeds.reading import counterparts, python_recording
from qavren_jvm.parity.recorded.setup import nearest_wheel
from qavren_jvm.parity.sides import Runner
from qavren_jvm.parity.spec import Spec
from qavren_jvm.recording.folders import RecordedSession
from qavren_jvm.recording.translation import translate

AFTER_THE_RUN = (
    "The inputs and the model's outputs agree, so any remaining difference arises after "
    "the run. `qavren-jvm pipeline` compares the final results."
)


def with_python_side(session: RecordedSession, spec: Spec, notes: list[str]) -> Spec:
    """If the inputs are Python's recording, Python's side is replayed as it ran there."""
    others = counterparts(session, python_recording(spec.inputs) or [])
    if not others or others[0].language != "python":
        return spec
    other = others[0]
    options, _ = translate(other, other.model(spec.model_file)).for_replay()
    notes.append(f"Python's side was recorded with onnxruntime {other.ort_version}.")
    version = spec.wheel_version or nearest_wheel(other.ort_version)
    if version != other.ort_version:
        notes.append(f"It is replayed on {version}.")
    return replace(spec, python_options=spec.python_options or options, wheel_version=version)


def compare_feeds(
    runner: Runner, sessions: list[RecordedSession], spec: Spec, report: Report
) -> None:
    """Adds to the replay's report how the runs of these sessions compare with `spec.inputs`."""
    by_model: defaultdict[str, list[RecordedSession]] = defaultdict(list)
    for session in sessions:
        if session.run_folders():
            by_model[session.model_sha256].append(session)
    if isinstance(spec.inputs, Iterator) and len(by_model) > 1:
        spec = replace(spec, inputs=list(spec.inputs))
    runtimes_agree = not any(
        each.severity is ERROR or isinstance(each.problem, problems.Differs)
        for each in report.findings
    )
    part, recording = Report(report.model), python_recording(spec.inputs)
    comparisons = [ModelComparison(runner, each, spec, part) for each in by_model.values()]
    for comparison in comparisons:
        comparison.compare(recording, runtimes_agree, is_only_model=len(comparisons) == 1)
    matched = {session.folder for each in comparisons for session in each.others}
    for other in recording or ():
        if other.folder not in matched and other.run_folders():
            unpaired = problems.Cases([f"the runs of {other.folder.name}"], 1)
            part.findings.append(Finding(WARNING, Cause.INPUTS, Unpaired("Python", unpaired)))
    part.conclusive = any(each.has_pairs for each in comparisons)
    # Causes before consequences.
    report.findings[:0] = part.findings
    report.merge(replace(part, findings=[]))
    in_inputs = InputDiffers | OtherInputNames | InputChanged | FeedRefused
    if any(isinstance(each.problem, in_inputs) for each in report.findings):
        report.stage = Stage.INPUTS
    elif any(finding.severity is ERROR for finding in report.findings):
        report.stage = Stage.MODEL
    elif report.conclusive:
        report.notes.append(AFTER_THE_RUN)
