"""Runs one case on a pair of sides, and tallies it."""

import copy
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from qavren_jvm._model import Signature, conform_feed, is_float
from qavren_jvm._report import Failure
from qavren_jvm.errors import InputError
from qavren_jvm.parity.inputs.case import Case, Origin
from qavren_jvm.parity.metrics import Deviation, Metric, RowMarks, Spread, Tolerances
from qavren_jvm.parity.metrics.outputs import Metrics, measure_outputs
from qavren_jvm.parity.sides import Pair, Runner, failures_of
from qavren_jvm.parity.sides.side import Outcome
from qavren_jvm.parity.symptoms import Example, Symptom, SymptomKind
from qavren_jvm.parity.tally import ORDINARY_CASES_KEPT, Tally


class CaseMeter:
    def __init__(
        self, runner: Runner, pair: Pair, signature: Signature, tolerances: Tolerances
    ) -> None:
        self._runner, self._pair = runner, pair
        self._signature, self._tolerances = signature, tolerances
        self._ordinary_seen = 0

    def measure(self, case: Case, marks: RowMarks | None = None) -> Tally:
        """`marks` is given for a table's batch, and sees every output of the two sides."""
        found = Tally()
        if self._pair.expected.is_reference and case.origin is Origin.EDGE:
            return found  # absurd values would hide how near the sides are
        try:
            case = replace(case, feed=conform_feed(self._signature, case.feed))
        except InputError as error:
            example = Example(Case(case.name, {}))
            found.note(Symptom(SymptomKind.MISFIT, [example], detail=error.message))
            return found
        # The caller may refill its arrays for the next case, so what is kept is a copy.
        kept = cache(lambda: replace(case, feed=copy.deepcopy(case.feed)))
        actual, expected = outcomes = self._run(replace(case, is_batch=True) if marks else case)
        replayed = expected if case.recorded_in_python else actual
        if case.recorded and not isinstance(replayed, Failure):
            metrics = measure_outputs(replayed, case.recorded, self._tolerances, case.name)
            _note(found, SymptomKind.UNLIKE_RECORDING, metrics, kept)
        if isinstance(actual, Failure) or isinstance(expected, Failure):
            failures = failures_of(self._pair, outcomes)
            symptom = Symptom(SymptomKind.FAILURE, [Example(kept())], failures=failures)
            if len(failures) == 2 and symptom.only_refused:
                found.refused, found.refused_cases = 1, [case.name]
            if not (found.refused and symptom.is_edge):
                found.note(symptom)
            return found

        def more(output: str) -> list[Metric]:
            shared: list[Metric] = [marks] if marks else []
            if case.origin is Origin.EDGE:
                return shared
            return [*shared, found.spreads.setdefault(output, Spread())]

        found.compared = 1
        metrics = measure_outputs(actual, expected, self._tolerances, case.name, more)
        _note(found, SymptomKind.DIFFERENCE, metrics, kept)
        if case.expected:
            _note(found, SymptomKind.UNLIKE_EXPECTED, self._nearer(case, actual, expected), kept)
        if case.origin is not Origin.EDGE and self._ordinary_seen < ORDINARY_CASES_KEPT:
            self._ordinary_seen += 1
            found.ordinary.append(kept())
        return found

    def _run(self, case: Case) -> list[Outcome]:
        side, reference = self._pair
        if not reference.is_reference:
            return self._runner.run(self._pair, case)
        feed = {name: _widened(value) for name, value in case.feed.items()}
        (actual,) = self._runner.run([side], case)
        (expected,) = self._runner.run([reference], replace(case, feed=feed))
        if isinstance(actual, dict) and isinstance(expected, dict):
            expected = {name: _in_precision(actual.get(name), expected[name]) for name in expected}
        return [actual, expected]

    def _nearer(self, case: Case, *results: dict[str, Any]) -> dict[str, Metrics]:
        """Each expected output against the side that is nearer to it."""
        stored = case.expected or {}
        stored = {name: _in_precision(results[0][name], stored[name]) for name in stored}
        asked = ({name: outputs[name] for name in stored} for outputs in results)
        sides = [measure_outputs(each, stored, self._tolerances, case.name) for each in asked]
        return {name: min((side[name] for side in sides), key=_distance) for name in stored}


def _widened(value: Any) -> Any:
    """The original of a model that takes 16-bit floats takes float32."""
    is_half = isinstance(value, np.ndarray) and is_float(value.dtype) and value.itemsize == 2
    return value.astype(np.float32) if is_half else value


def _in_precision(output: Any, stored: Any) -> Any:
    """What is expected often has more bits, as from NumPy or from the original model."""
    both = (output, stored)
    are_floats = all(isinstance(each, np.ndarray) and is_float(each.dtype) for each in both)
    return stored.astype(output.dtype) if are_floats else stored


def _distance(metrics: Metrics) -> tuple[bool, Deviation]:
    difference = metrics.difference()
    return not difference.agrees, Deviation.of(difference)


def _note(
    found: Tally, kind: SymptomKind, outputs: dict[str, Metrics], case: Callable[[], Case]
) -> None:
    for name, metrics in outputs.items():
        found.metrics[kind, name] = metrics
        if not (difference := metrics.difference()).agrees:
            found.note(Symptom(kind, [Example(case(), Deviation.of(difference))], name))
