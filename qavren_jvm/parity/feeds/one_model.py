"""Compares the rows that both sides fed to one model."""

from collections import Counter
from functools import cache

from qavren_jvm._report import ERROR, WARNING, Cause, Finding, Report, Statement, problems
from qavren_jvm._report.feed_problems import NothingPaired, OtherInputNames, OtherModel, Unpaired
from qavren_jvm._report.results import Severity
from qavren_jvm._session.loading import signature_of
from qavren_jvm._text import counted
from qavren_jvm.errors import InputError, OptionsError
from qavren_jvm.parity.feeds.accepting import unaccepted
from qavren_jvm.parity.feeds.effect import effect_of
from qavren_jvm.parity.feeds.findings import input_finding
from qavren_jvm.parity.feeds.outputs import OutputCheck
from qavren_jvm.parity.feeds.pairing import Pairing, RowPair, pair_rows
from qavren_jvm.parity.feeds.reading import (
    all_rows,
    counterparts,
    given_batches,
    is_whole,
    recorded_batches,
)
from qavren_jvm.parity.feeds.rows import Batch, Row, batch_inputs
from qavren_jvm.parity.inputs import given
from qavren_jvm.parity.inputs.case import LeftOut
from qavren_jvm.parity.inputs.notes import Notes
from qavren_jvm.parity.sides import Runner, Side
from qavren_jvm.parity.spec import Spec
from qavren_jvm.recording.folders import RecordedSession
from qavren_jvm.recording.translation import translate


class ModelComparison:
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
            self._list_broken_runs()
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

    def _list_broken_runs(self) -> None:
        """Python's. The replay has told of Java's."""
        facts = ((each.folder.name, run) for each in self.others for run in each.run_facts())
        if names := [f"{session}/{run.name}" for session, run in facts if not is_whole(run)]:
            runs = f"Python's {problems.Cases(names, len(names), 'run')}"
            why = "the run threw, or an input was not recorded"
            self._add(WARNING, problems.NotCompared(runs, why, "Replay that recording alone."))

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
        differences = unaccepted(pairs, tolerances)
        refused = {pair for found in differences for pair in found.pairs}
        if tolerances and (accepted := [pair for pair in pairs if pair not in refused]):
            effect = effect_of(self._runner, self._side, accepted)
            rows = counted(len(accepted), "row")
            self._report.notes.append(
                f"The stated tolerance accepts the inputs of {rows}. {effect}"
            )
        effects = cache(lambda pairs: effect_of(self._runner, self._side, pairs))
        counts = Counter(found.input for found in differences)
        for found in differences:
            effect, is_alone = effects(tuple(found.pairs)), counts[found.input] == 1
            self._report.findings.append(input_finding(found, effect, is_alone))

    def _add(self, severity: Severity, problem: Statement, cause: Cause = Cause.INPUTS) -> None:
        self._report.findings.append(Finding(severity, cause, problem))


def _summary(pairing: Pairing, java: list[Row], python: list[Row]) -> str:
    def amount(rows: list[Row]) -> str:
        return f"{counted(len(rows), 'row')} in {counted(len({row.batch for row in rows}), 'run')}"

    return (
        f"Java fed {amount(java)}, and Python {amount(python)}. Of Java's rows, "
        f"{len(pairing.equal):,} were paired with an equal row, {len(pairing.different):,} with "
        f"the most alike, and {len(pairing.only_java):,} with none."
    )
