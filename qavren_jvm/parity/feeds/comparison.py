"""`parity RECORDING --inputs ...`: do both sides feed the same, and get the same for it?"""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cache

import numpy as np

from qavren_jvm._artifacts.wheels import wheel_folder
from qavren_jvm._options import current_settings
from qavren_jvm._report import ERROR, WARNING, Cause, Finding, Report, Statement, problems
from qavren_jvm._report.feed_problems import (
    InputDiffers,
    NothingPaired,
    OtherInputNames,
    OtherModel,
    Unpaired,
)
from qavren_jvm._report.results import Severity, Stage
from qavren_jvm._session.loading import signature_of
from qavren_jvm._text import counted
from qavren_jvm.errors import InputError, OptionsError, QavrenError
from qavren_jvm.parity.feeds.differences import InputDifference, differing_inputs, input_differences
from qavren_jvm.parity.feeds.effect import effect_of
from qavren_jvm.parity.feeds.outputs import OutputCheck
from qavren_jvm.parity.feeds.pairing import Pairing, RowPair, pair_rows
from qavren_jvm.parity.feeds.reading import (
    all_rows,
    counterparts,
    given_batches,
    python_recording,
    recorded_batches,
)
from qavren_jvm.parity.feeds.rows import Batch, Row, batch_inputs
from qavren_jvm.parity.inputs import given
from qavren_jvm.parity.inputs.case import LeftOut
from qavren_jvm.parity.inputs.notes import Notes
from qavren_jvm.parity.metrics import compare_outputs
from qavren_jvm.parity.mistakes.description import evidence
from qavren_jvm.parity.mistakes.pictures.viewing import as_pictures
from qavren_jvm.parity.sides import Runner, Side, WorkerPool
from qavren_jvm.parity.spec import Spec
from qavren_jvm.recording.folders import RecordedSession
from qavren_jvm.recording.translation import translate

_NO_DIAGNOSIS = "No known mistake explains it. Check that both sides saw the same sample."


def with_python_side(session: RecordedSession, spec: Spec, notes: list[str]) -> Spec:
    """If the inputs are Python's recording, Python's side is replayed as it ran there."""
    others = counterparts(session, python_recording(spec.inputs) or [])
    if not others or others[0].language != "python":
        return spec
    other = others[0]
    options, _ = translate(other, other.model(spec.model_file)).for_replay()
    notes.append(f"Python's side was recorded with onnxruntime {other.ort_version}.")
    version = spec.wheel_version or other.ort_version
    try:
        wheel_folder(version, current_settings())
    except QavrenError as error:
        notes.append(f"It is replayed on the installed one instead. {error.message}")
        return replace(spec, python_options=spec.python_options or options)
    return replace(spec, python_options=spec.python_options or options, wheel_version=version)


def compare_feeds(sessions: list[RecordedSession], spec: Spec, report: Report) -> None:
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
    with WorkerPool(spec) as pool:
        comparisons = [_ModelComparison(pool, each, spec, part) for each in by_model.values()]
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
    if any(isinstance(each.problem, InputDiffers | OtherInputNames) for each in report.findings):
        report.stage = Stage.INPUTS
    elif any(finding.severity is ERROR for finding in report.findings):
        report.stage = Stage.MODEL
    elif report.conclusive:
        report.notes.append(
            "The inputs and the model's outputs agree, so any remaining difference arises after "
            "the run. `qavren-jvm pipeline` compares the final results."
        )


class _ModelComparison:
    def __init__(
        self, runner: Runner, sessions: list[RecordedSession], spec: Spec, report: Report
    ) -> None:
        self._runner, self._sessions, self._spec, self._report = runner, sessions, spec, report
        model = sessions[0].model(spec.model_file)
        self._signature = signature_of(model)
        options = spec.options.laid_over(translate(sessions[0], model).for_replay()[0])
        self._side = Side("Python", model.location, "native", options)
        self.others: list[RecordedSession] = []
        self.has_pairs = False

    def compare(
        self, recording: list[RecordedSession] | None, runtimes_agree: bool, is_only_model: bool
    ) -> None:
        ours = recorded_batches(self._sessions)
        theirs = self._python_batches(recording, is_only_model)
        batched = batch_inputs(self._signature, ours)
        java, python = all_rows(ours, batched), all_rows(theirs, batched)
        pairing = pair_rows(java, python)
        if not (pairing.equal or pairing.different):
            self._add(WARNING, NothingPaired(self._sessions[0].model_name or "the model"))
            return
        self.has_pairs = True
        self._report.notes.append(_summary(pairing, java, python))
        self._compare_inputs(pairing.different)
        for side, rows in (("Java", pairing.only_java), ("Python", pairing.only_python)):
            if rows:
                self._add(WARNING, Unpaired(side, problems.Cases(rows[:5], len(rows), "row")))
        cause = Cause.UNKNOWN if runtimes_agree else None
        own_hash = self._sessions[0].model_sha256
        if other := next((each for each in self.others if each.model_sha256 != own_hash), None):
            self._add(WARNING, OtherModel(own_hash, other.model_sha256), cause := Cause.MODEL)
        check = OutputCheck(self._runner, self._side, self._spec)
        self._report.findings += check.findings(pairing.equal, cause)

    def _python_batches(
        self, recording: list[RecordedSession] | None, is_only_model: bool
    ) -> list[Batch]:
        if recording is not None:
            self.others = counterparts(self._sessions[0], recording)
            return recorded_batches(self.others)
        notes, left_out = Notes(), list[LeftOut]()
        items = given.read(self._spec.inputs, self._signature, self._spec, notes)
        try:
            batches = list(given_batches(items, self._signature, left_out))
        except InputError:
            if is_only_model:
                raise
            return []  # they are another model's
        self._report.notes += notes.lines
        for each in left_out:
            self._add(
                ERROR if each.is_data else WARNING,
                problems.NotCompared(each.what, each.why, each.remedy),
            )
        names = self._signature.inputs.keys()
        return [batch for batch in batches if is_only_model or batch.inputs.keys() <= names]

    def _compare_inputs(self, pairs: list[RowPair]) -> None:
        for java, python in pairs:
            if java.inputs.keys() != python.inputs.keys():
                self._add(ERROR, OtherInputNames(sorted(java.inputs), sorted(python.inputs)))
                break
        tolerances = self._spec.input_tolerances
        if unknown := tolerances.keys() - {"*", *self._signature.inputs}:
            raise OptionsError(
                f"Input tolerances are given for {sorted(unknown)}, which the model lacks."
            )
        names = {pair: differing_inputs(pair, tolerances) for pair in pairs}
        if tolerances and (accepted := [pair for pair in pairs if not names[pair]]):
            effect = effect_of(self._runner, self._side, accepted)
            rows = counted(len(accepted), "row")
            self._report.notes.append(
                f"The stated tolerance accepts the inputs of {rows}. {effect}"
            )
        effects = cache(lambda pairs: effect_of(self._runner, self._side, pairs))
        for found in input_differences({pair: each for pair, each in names.items() if each}):
            self._report.findings.append(_finding(found, effects(tuple(found.pairs))))

    def _add(self, severity: Severity, problem: Statement, cause: Cause = Cause.INPUTS) -> None:
        self._report.findings.append(Finding(severity, cause, problem))


def _finding(found: InputDifference, effect: Statement) -> Finding:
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
    if not found.mistake or not re.search("resampl|decoder", found.mistake.kind):
        return None
    values = [
        (pair.java.inputs[found.input], pair.python.inputs[found.input]) for pair in found.pairs
    ]
    if any(ours.shape != theirs.shape for ours, theirs in values):
        return None
    return 1.06 * max(float(np.abs(ours.astype(float) - theirs).max()) for ours, theirs in values)


def _summary(pairing: Pairing, java: list[Row], python: list[Row]) -> str:
    def amount(rows: list[Row]) -> str:
        return f"{counted(len(rows), 'row')} in {counted(len({row.batch for row in rows}), 'run')}"

    return (
        f"Java fed {amount(java)}, and Python {amount(python)}. Of Java's rows, "
        f"{len(pairing.equal):,} were paired with an equal row, {len(pairing.different):,} with "
        f"the most alike, and {len(pairing.only_java):,} with none."
    )
