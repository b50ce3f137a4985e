"""Judges outputs that differ: whether it repeats, whether it is only noise, and why."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from qavren_jvm._model.operators import random_operators
from qavren_jvm._report import Difference, Statement, evidence, problems
from qavren_jvm._report.results import ERROR, WARNING, Cause, Finding
from qavren_jvm._text import listed
from qavren_jvm.parity.diagnosis.causes import CauseSearch
from qavren_jvm.parity.diagnosis.experiments import SAMPLE_SIZE, Experiments, Result, Results
from qavren_jvm.parity.diagnosis.noise import LARGE, Noise, is_swamping
from qavren_jvm.parity.inputs.case import Case
from qavren_jvm.parity.metrics import Deviation, tolerance_for
from qavren_jvm.parity.sides import Pair
from qavren_jvm.parity.spec import Spec
from qavren_jvm.parity.symptoms import Example, Symptom, SymptomKind, extremes, worst_first

_REPEATS = 2
_REPEATS_IF_RANDOM = 8  # a random output can come out the same several times by chance


@dataclass(frozen=True)
class Contrast:
    """What the outputs were compared with."""

    problem: type[problems.Differs]
    sides: tuple[str, str]
    cause: Cause | None = None
    """If the contrast itself shows the cause, and no experiment is needed."""
    remedy: Statement | None = None


@dataclass(frozen=True)
class Judgement:
    output: str
    difference: Difference
    """With the noise, if that was measured."""
    examples: list[Example]
    finding: Finding | None = None


class Judge:
    """For symptoms of one kind, each of another output. They share their runs."""

    def __init__(
        self, noise: Noise, pair: Pair, spec: Spec, contrast: Contrast, symptoms: list[Symptom]
    ) -> None:
        self._noise, self._spec, self._contrast = noise, spec, contrast
        self._symptoms = {str(symptom.output): symptom for symptom in symptoms}
        self._experiments = Experiments(noise.runner, pair, _sample(symptoms), spec.tolerances)

    def judge(self, figures: Mapping[str, Difference]) -> Iterator[Judgement]:
        sampled = {output: self._sampled(output) for output in self._symptoms}
        ungated = {name: each for name, each in sampled.items() if not figures[name].gate}
        noisy = {name: each for name, each in ungated.items() if self._may_be_noise(name, each)}
        if noisy:
            self._noise.measure(noisy)
        # An output that varies from run to run shows as large noise, so small noise is settled.
        settled = {name for name, each in noisy.items() if self._is_rounding(name, each)}
        doubts = self._doubts() if sampled.keys() - settled else {}
        for output, examples in sampled.items():
            difference, failing = figures[output], self._symptoms[output].examples
            if output in doubts:
                yield self._unsteady(output, difference, doubts[output])
                continue
            if output in noisy:
                beyond = self._noise.beyond(output, examples)
                examples = beyond or examples
                failing = self._noise.beyond(output, failing) if beyond else failing
                noise = self._noise.in_case(output, examples[0].case).relative
                difference = replace(difference, noise=noise, within_noise=not beyond)
            yield Judgement(
                output, difference, failing, self._finding(output, difference, examples)
            )

    def _is_rounding(self, output: str, examples: list[Example]) -> bool:
        is_small = self._noise.level(output) < LARGE and not self._spec.bisect
        return is_small and not self._noise.beyond(output, examples)

    def _doubts(self) -> dict[str, Statement]:
        """The outputs whose difference does not repeat, each with what happened instead."""
        has_random = any(map(self._random_operators, self._symptoms))
        rounds, unsteady = self._experiments.repeat(_REPEATS_IF_RANDOM if has_random else _REPEATS)
        doubts: dict[str, Statement] = {}
        for output, symptom in self._symptoms.items():
            if output in unsteady:
                doubts[output] = evidence.Unsteady(unsteady[output])
            elif symptom.kind is SymptomKind.DIFFERENCE and any(
                _agrees(results[example.case], output)
                for results in rounds
                for example in self._sampled(output)
            ):
                doubts[output] = evidence.Vanished()
        return doubts

    def _unsteady(self, output: str, difference: Difference, doubt: Statement) -> Judgement:
        examples, cause = self._symptoms[output].examples, Cause.NONDETERMINISM
        if operators := self._random_operators(output):
            finding = Finding(WARNING, cause, problems.RandomByDesign(output, listed(operators)))
        else:
            finding = Finding(ERROR, cause, self._problem(output, difference, examples), doubt)
        finding = replace(finding, output=output, experiments=(doubt,))
        return Judgement(output, difference, examples, finding)

    def _finding(self, output: str, found: Difference, examples: list[Example]) -> Finding | None:
        symptom, level = self._symptoms[output], self._noise.level(output)
        if found.within_noise:
            if all(self._noise.is_rounding_of_one(output, each.deviation) for each in examples):
                level = 0.0  # beside a probability of one, however tiny this one is
            if not symptom.is_edge and is_swamping(level, error := examples[0].deviation.relative):
                problem = problems.Swamped(output, error, level)
                return Finding(WARNING, Cause.INPUTS, problem, output=output)
            if level < LARGE and not self._spec.bisect:
                return None
        severity = WARNING if found.within_noise else ERROR
        cause, remedy = self._contrast.cause, self._contrast.remedy
        differs = self._problem(output, found, examples)
        finding = Finding(severity, cause or Cause.UNKNOWN, differs, remedy, output=output)
        if cause:
            return replace(finding, experiments=(evidence.Steady(),))

        def is_cleared(results: Results) -> bool:
            """Of a fault, noise may remain. Noise itself has to go."""
            return all(
                _agrees(results[each.case], output)
                or (severity is ERROR and self._is_noise(results, each.case, output))
                for each in examples
            )

        scope = evidence.Scope(len(examples), self._failing(output, examples))
        return CauseSearch(self._experiments, is_cleared, scope).explain(finding, self._spec.bisect)

    def _is_noise(self, results: Results, case: Case, output: str) -> bool:
        difference = results[case].differences.get(output)
        is_stated = tolerance_for(output, self._spec.tolerances).is_stated
        if difference is None or difference.gate or is_stated:
            return False
        if math.isinf((deviation := Deviation.of(difference)).absolute):
            return False
        if not self._noise.is_measured:
            self._noise.measure({output: [Example(case, deviation)]})
        return self._noise.covers(output, case, deviation)

    def _may_be_noise(self, output: str, examples: list[Example]) -> bool:
        is_stated = tolerance_for(output, self._spec.tolerances).is_stated
        return not is_stated and any(math.isfinite(each.deviation.absolute) for each in examples)

    def _problem(self, output: str, found: Difference, examples: list[Example]) -> Statement:
        cases = problems.Cases([examples[0].case.name], self._failing(output, examples))
        return self._contrast.problem(output, cases, found, self._contrast.sides)

    def _failing(self, output: str, examples: list[Example]) -> int:
        """Cases that were seen to be within the noise do not count."""
        within_noise = max(0, len(self._sampled(output)) - len(examples))
        return self._symptoms[output].count - within_noise

    def _sampled(self, output: str) -> list[Example]:
        examples = self._symptoms[output].examples
        return [each for each in examples if each.case in self._experiments.cases]

    def _random_operators(self, output: str) -> list[str]:
        return random_operators(self._noise.model, output) if self._noise.model else []


def _sample(symptoms: list[Symptom]) -> list[Case]:
    """The worst cases of each output, and then the worst of all."""
    needed = dict.fromkeys(each.case for symptom in symptoms for each in extremes(symptom.examples))
    ranked = worst_first(each for symptom in symptoms for each in symptom.examples)
    cases = list(needed | dict.fromkeys(each.case for each in ranked))
    return cases[: max(SAMPLE_SIZE, len(needed))]


def _agrees(result: Result, output: str) -> bool:
    return output in result.differences and result.differences[output].agrees
