"""Turns the symptoms of a cell into findings, each with its cause."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import cast

from qavren_jvm._report import ERROR, WARNING, Cause, Finding, evidence, problems
from qavren_jvm.errors import UnsupportedError
from qavren_jvm.parity.diagnosis import failures
from qavren_jvm.parity.diagnosis.coverage import coverage_findings
from qavren_jvm.parity.diagnosis.differences import Contrast, Judge, Judgement
from qavren_jvm.parity.diagnosis.locating import Target, locate
from qavren_jvm.parity.diagnosis.noise import Noise
from qavren_jvm.parity.diagnosis.saving import save_failures
from qavren_jvm.parity.measuring import Meter
from qavren_jvm.parity.metrics import Deviation, tolerance_for
from qavren_jvm.parity.sides import Pair
from qavren_jvm.parity.spec import Spec
from qavren_jvm.parity.symptoms import Example, Symptom, SymptomKind
from qavren_jvm.parity.tally import Tally


class Diagnosis:
    def __init__(self, meter: Meter, tally: Tally, spec: Spec) -> None:
        self._meter, self._tally, self._spec = meter, tally, spec
        self._noise = Noise(meter.runner, meter.pair.expected, tally.ordinary, spec.seed)
        self._failing: dict[Finding, list[Example]] = {}
        self.outputs = tally.differences()
        """How the sides differ. `findings` adds the noise."""

    def findings(self) -> list[Finding]:
        actual, expected = (f"in {side.name}" for side in self._meter.pair)
        contrasts = {
            SymptomKind.DIFFERENCE: Contrast(problems.Differs, (actual, expected)),
            SymptomKind.UNLIKE_RECORDING: self._with_recording(),
            SymptomKind.UNLIKE_EXPECTED: Contrast(
                problems.NotAsExpected, ("here", "in the file"), Cause.MODEL
            ),
        }
        found = [each for kind in contrasts for each in self.differences(kind, contrasts[kind])]
        found += [*self._failures(), *self._left_out()]
        if not any(each.output and (each.severity is ERROR or each.is_open) for each in found):
            found += coverage_findings(self._tally, self._meter.signature)  # as the outputs agree
        if folder := self._spec.save_failures:
            found = save_failures(self._meter, found, self._failing, folder)
        return found

    def differences(self, kind: SymptomKind, contrast: Contrast) -> list[Finding]:
        """One for all the outputs that share a cause, told of the worst of them."""
        groups: defaultdict[object, list[Judgement]] = defaultdict(list)
        for judgement in self._judgements(kind, contrast):
            if kind is SymptomKind.DIFFERENCE:
                self.outputs[judgement.output] = judgement.difference
            if judgement.finding:
                groups[judgement.finding.kinship].append(judgement)
        return [each for group in groups.values() for each in self._of_group(group, contrast)]

    def _judgements(self, kind: SymptomKind, contrast: Contrast) -> Iterable[Judgement]:
        """One for each output. An edge case counts only where it is worse than the others."""
        figures, judged = self._tally.differences(kind), dict[str, Judgement]()
        for is_edge in (False, True):
            symptoms = [
                each
                for each in self._symptoms(kind)
                if each.is_edge is is_edge
                if not figures[str(each.output)].agrees  # a rate can hold over all the cases
                if each.output not in judged or judged[each.output].difference.within_noise
            ]
            if symptoms:
                judge = Judge(self._noise, self._meter.pair, self._spec, contrast, symptoms)
                for each in judge.judge(figures):
                    if each.output not in judged or not each.difference.within_noise:
                        judged[each.output] = each
        return judged.values()

    def _of_group(self, group: list[Judgement], contrast: Contrast) -> list[Finding]:
        worst = max(group, key=lambda each: each.examples[0].deviation)
        finding = cast(Finding, worst.finding)
        if not isinstance(finding.problem, problems.Differs):
            return [cast(Finding, each.finding) for each in group]
        others = [each.output for each in group if each is not worst]
        finding = replace(finding, problem=replace(finding.problem, others=others))
        if self._spec.locate and not contrast.cause and finding.cause is not Cause.NONDETERMINISM:
            finding = self._located(finding, worst)
        self._failing[finding] = [example for each in group for example in each.examples]
        return [finding]

    def _located(self, finding: Finding, judgement: Judgement) -> Finding:
        (actual, expected), case = self._meter.pair, judgement.examples[0].case
        if finding.cause is not Cause.BINDING and actual.backend == "jvm-plain":
            actual = replace(actual, backend="jvm")  # it reads every type
        output, is_fault = judgement.output, finding.severity is ERROR
        noise = self._noise.allowance(output, case) if is_fault else Deviation()
        tolerance = replace(tolerance_for(output, self._spec.tolerances), gate=None)
        target = Target(case.feed, output, tolerance, noise)
        try:
            place = locate(self._meter.runner, Pair(actual, expected), target)
        except UnsupportedError as error:
            untested = evidence.Untested("The nodes", error.message)
            return replace(finding, experiments=(*finding.experiments, untested))
        return replace(finding, location=place)

    def _with_recording(self) -> Contrast:
        contrast = partial(Contrast, problems.NotAsRecorded, ("here", "in the recording"))
        for symptom in self._symptoms(SymptomKind.UNLIKE_RECORDING):
            if symptom.case.caveat:
                return contrast(Cause.UNKNOWN, problems.Notice("", symptom.case.caveat))
        return contrast(Cause.HOST, evidence.OtherProcessor())

    def _failures(self) -> Iterator[Finding]:
        for symptom in self._symptoms(SymptomKind.FAILURE):
            finding = failures.of_running(self._meter, symptom, self._tally.rows, self._spec)
            self._failing[finding] = symptom.examples
            yield finding

    def _left_out(self) -> Iterator[Finding]:
        tally = self._tally
        for symptom in self._symptoms(SymptomKind.MISFIT):
            cases = problems.Cases([each.case.name for each in symptom.examples], symptom.count)
            yield Finding(ERROR, Cause.INPUTS, problems.CasesDoNotFit(cases, symptom.detail))
        for fault, misfit in tally.rows.misfits.items() if tally.rows else ():
            rows = problems.Cases([misfit.first], misfit.count, "row")
            yield Finding(ERROR, Cause.INPUTS, problems.RowsDoNotFit(rows, fault))
        for each in tally.left_out:
            problem = problems.NotCompared(each.what, each.why, each.remedy)
            yield Finding(ERROR if each.is_data else WARNING, Cause.INPUTS, problem)
        if tally.abandoned:
            yield Finding(WARNING, Cause.INPUTS, problems.Abandoned())

    def _symptoms(self, kind: SymptomKind) -> list[Symptom]:
        return [each for each in self._tally.symptoms.values() if each.kind is kind]
