"""The logic of causes, on a runner that needs no process. `test_causes.py` has the real ones."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import qavren_jvm as qj
from qavren_jvm._report import ERROR, Cause, Finding
from qavren_jvm._report.evidence import Scope
from qavren_jvm._report.problems import Notice
from qavren_jvm.parity.diagnosis.causes import CauseSearch
from qavren_jvm.parity.diagnosis.experiments import Experiments
from qavren_jvm.parity.inputs.case import Case
from qavren_jvm.parity.sides import Pair, Side

CASES = [Case("first", {}), Case("second", {})]


@dataclass
class Scripted:
    """Each side gives the number that `answer` makes of it and of the case."""

    answer: Callable
    has_wheels: bool = True

    def versions(self, sides):
        return [version_of(side) for side in sides]

    def run(self, sides, case):
        return [{"y": np.float32([self.answer(side, case)])} for side in sides]

    def at_version(self, side, version):
        if side.backend == "native" and not self.has_wheels:
            raise qj.SetupError("There is no network.")
        return replace(side, runtime=Path(version or "1.29.0"))

    def wheel_versions(self):
        return [f"1.{minor}.0" for minor in range(17, 33)]

    def release(self, side):
        pass


def version_of(side):
    return str(side.runtime or "1.32.0")


def explained(answer, has_wheels=True):
    java = Side("Java", b"", "jvm-plain", qj.SessionOptions(intra_op_threads=1), Path("1.20.0"))
    pair = Pair(java, Side("Python", b"", "native", qj.SessionOptions()))
    experiments = Experiments(Scripted(answer, has_wheels), pair, CASES, None)

    def is_cleared(results):
        return all(result.differences["y"].agrees for result in results.values())

    search = CauseSearch(experiments, is_cleared, Scope(2, 2))
    return search.explain(Finding(ERROR, Cause.UNKNOWN, Notice("", "")), bisect=True)


def is_optimised(side):
    return side.options.opt_level is not qj.OptLevel.NO_OPT


@pytest.mark.parametrize(
    ("answer", "cause", "fix"),
    [
        (lambda side, _: side.options.intra_op_threads, "options", "same intra_op_threads"),
        (lambda side, _: side.backend == "jvm-plain", "binding", "'jvm' backend"),
        (lambda side, _: version_of(side) < "1.25", "version", "--ort-version 1.29.0"),
        (lambda side, _: side.name == "Java" and is_optimised(side), "options", "NO_OPT"),
        (lambda side, _: side.name == "Java", "unknown", "No change"),
        (
            lambda side, _: side.options.intra_op_threads + 2 * (version_of(side) < "1.30"),
            "options",
            "Also: Run Python",
        ),
    ],
)
def test_the_change_that_brings_agreement_is_the_cause(answer, cause, fix):
    finding = explained(answer)
    assert finding.cause == cause
    assert fix in finding.hint


def test_a_jar_that_does_not_help_is_not_recommended():
    finding = explained(lambda side, _: version_of(side) < "1.30")
    assert "--wheel-version 1.20.0" in finding.hint
    assert "--ort-version" not in finding.hint


def test_a_change_that_clears_only_some_cases_is_no_cause():
    def answer(side, case):
        return side.options.intra_op_threads if case is CASES[0] else side.name == "Java"

    assert explained(answer).cause == "unknown"


def test_without_a_wheel_the_version_is_unconfirmed():
    finding = explained(lambda side, _: version_of(side) < "1.30", has_wheels=False)
    assert finding.cause == "version"
    assert "unconfirmed" in finding.hint


@given(st.integers(21, 32))
def test_bisecting_finds_any_release(minor):
    release = f"1.{minor}.0"
    assert explained(lambda side, _: version_of(side) < release).changed_in == release
