"""Turns the symptoms of a cell into findings, each with its cause."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial

from qavren_jvm._model import ModelSource, Signature, data_sets, read_model
from qavren_jvm._model.operators import random_operators
from qavren_jvm._report import ERROR, WARNING, Cause, Failure, FailureKind, Finding, problems
from qavren_jvm._report.evidence import Steady, Untested
from qavren_jvm.errors import UnsupportedError
from qavren_jvm.parity.diagnosis.causes import REPEATS, Experiments
from qavren_jvm.parity.diagnosis.locating import locate
from qavren_jvm.parity.inputs.case import Case, Origin
from qavren_jvm.parity.measuring import MAX_LOST_WORKERS
from qavren_jvm.parity.metrics import tolerance_for
from qavren_jvm.parity.sides import Pair, Runner
from qavren_jvm.parity.spec import Spec
from qavren_jvm.parity.tally import Symptom, SymptomKind, Tally


class Diagnosis:
    def __init__(self, runner: Runner, pair: Pair, spec: Spec) -> None:
        self._runner, self._pair, self._spec = runner, pair, spec
        self._experiments = cache(lambda case: Experiments(runner, pair, case, spec.tolerances))
        self._saved: dict[Case, str] = {}

    def of_loading(self, failures: dict[str, Failure]) -> Finding:
        side, failure = next(iter(failures.items()))
        if len(failures) == 2:
            return Finding(ERROR, Cause.UNKNOWN, problems.NeitherLoads(side, failure))
        harmless = side == self._pair.expected.name and failure.kind is FailureKind.REFUSED
        finding = Finding(
            WARNING if harmless else ERROR, Cause.UNKNOWN, problems.DoesNotLoad(side, failure)
        )
        return self._experiments(None).explain(finding)

    def of(self, tally: Tally, signature: Signature) -> Iterator[Finding]:
        symptoms = tally.symptoms.values()
        ordinary = {
            (s.kind, s.output) for s in symptoms if s.output and s.case.origin is not Origin.EDGE
        }
        for symptom in symptoms:
            if symptom.case.origin is Origin.EDGE and (symptom.kind, symptom.output) in ordinary:
                continue  # the ordinary case is the better example
            finding = self._explain(
                symptom, problems.Cases(symptom.case.name, symptom.count), tally
            )
            if finding.severity is ERROR and symptom.kind is not SymptomKind.MISFIT:
                finding = replace(finding, saved_to=self._save(symptom.case, signature))
            yield finding
        for fault, misfit in tally.rows.misfits.items() if tally.rows else ():
            rows = problems.Cases(misfit.first, misfit.count, "row")
            yield Finding(ERROR, Cause.INPUTS, problems.RowsDoNotFit(rows, fault))
        for each in tally.left_out:
            problem = problems.NotCompared(each.what, each.why, each.remedy)
            yield Finding(ERROR if each.is_data else WARNING, Cause.INPUTS, problem)
        if tally.abandoned:
            yield Finding(WARNING, Cause.UNKNOWN, problems.Abandoned(MAX_LOST_WORKERS))

    def _explain(self, symptom: Symptom, cases: problems.Cases, tally: Tally) -> Finding:
        if symptom.kind is SymptomKind.MISFIT:
            return Finding(ERROR, Cause.INPUTS, problems.CasesDoNotFit(cases, symptom.detail))
        if (output := symptom.output) is None:
            return self._failure(symptom, cases)
        if symptom.kind is SymptomKind.UNLIKE_RECORDING:
            problem = problems.NotAsRecorded(
                output, cases, tally.against_recording[output].difference()
            )
            return self._unlike_recording(symptom.case, problem)
        names = self._pair.actual.name, self._pair.expected.name
        differs = problems.Differs(output, cases, tally.outputs[output].difference(), names)
        return self._difference(symptom.case, differs)

    def _failure(self, symptom: Symptom, cases: problems.Cases) -> Finding:
        origin, refused = symptom.case.origin, symptom.only_refused
        problem = problems.DoesNotRun(cases, symptom.failures, origin is not Origin.GIVEN)
        if len(symptom.failures) == 1:
            severity = WARNING if origin is Origin.EDGE and refused else ERROR
            finding = Finding(severity, Cause.UNKNOWN, problem)
            return self._experiments(symptom.case).explain(finding)
        # An absurd edge case may well exhaust both sides, but it should crash neither.
        crashed = any(each.kind is FailureKind.CRASHED for each in symptom.failures.values())
        harmless = (origin is Origin.EDGE and not crashed) or (
            origin is not Origin.GIVEN and refused
        )
        cause = Cause.INPUTS if refused else Cause.UNKNOWN
        return Finding(WARNING if harmless else ERROR, cause, problem)

    def _difference(self, case: Case, problem: problems.Differs) -> Finding:
        output, (actual, expected) = problem.output, self._pair
        finding = Finding(ERROR, Cause.UNKNOWN, problem, output=output)
        finding = self._experiments(case).explain(finding)
        if finding.cause is Cause.NONDETERMINISM and (random := self._random_by_design(output)):
            return replace(random, experiments=finding.experiments)
        if not self._spec.locate:
            return finding
        if finding.cause is not Cause.BINDING and actual.backend == "jvm-plain":
            actual = replace(actual, backend="jvm")  # it reads every type
        try:
            tolerance = tolerance_for(output, self._spec.tolerances)
            place = locate(self._runner, Pair(actual, expected), case.feed, output, tolerance)
        except UnsupportedError as error:
            untested = Untested("The nodes", error.message)
            return replace(finding, experiments=(*finding.experiments, untested))
        return replace(finding, location=place)

    def _unlike_recording(self, case: Case, problem: problems.NotAsRecorded) -> Finding:
        finding = partial(Finding, ERROR, problem=problem, output=problem.output)
        if unsteady := self._experiments(case).unsteady_side(problem.output):
            random = self._random_by_design(problem.output)
            return random or finding(Cause.NONDETERMINISM, remedy=unsteady)
        if case.caveat:
            return finding(Cause.UNKNOWN, remedy=problems.Notice("", case.caveat))
        return finding(Cause.HOST, remedy=Steady(REPEATS), experiments=(Steady(REPEATS),))

    def _random_by_design(self, output: str) -> Finding | None:
        model = read_model(ModelSource.of(self._pair.actual.model))
        if not (operators := ", ".join(random_operators(model, output) if model else ())):
            return None
        problem = problems.RandomByDesign(output, operators)
        return Finding(WARNING, Cause.NONDETERMINISM, problem, output=output)

    def _save(self, case: Case, signature: Signature) -> str | None:
        if (folder := self._spec.save_failures) and case not in self._saved:
            (outcome,) = self._runner.run([self._pair.expected], case)
            outputs = {} if isinstance(outcome, Failure) else outcome
            self._saved[case] = str(data_sets.save(folder, signature, case.feed, outputs))
        return self._saved.get(case)
