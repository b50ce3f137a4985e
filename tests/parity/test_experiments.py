"""The logic of causes, on a runner that needs no process. `test_causes.py` has the real ones."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pytest

import qavren_jvm as qj
from qavren_jvm._report import ERROR, Cause, Finding
from qavren_jvm._report.problems import Notice
from qavren_jvm.parity.diagnosis.experiments import Experiments
from qavren_jvm.parity.inputs.case import Case
from qavren_jvm.parity.sides import Pair, Side

JAR = Path("1.20.0")


@dataclass
class Scripted:
    """Each side gives the number that `answer` makes of it."""

    answer: Callable

    def versions(self, sides):
        return [str(side.runtime or "1.29.0") for side in sides]

    def run(self, sides, case):
        return [{"y": np.float32([self.answer(side)])} for side in sides]

    def at_version(self, side, version):
        return replace(side, runtime=Path(version or "1.29.0"))


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (lambda side: side.options.intra_op_threads, "options"),
        (lambda side: side.backend == "jvm-plain", "binding"),
        (lambda side: side.runtime == JAR, "version"),
        (lambda side, turns=itertools.count(): next(turns), "nondeterminism"),  # noqa: B008
        (lambda side: side.name == "Java", "unknown"),
    ],
)
def test_the_change_that_brings_agreement_is_the_cause(answer, cause):
    java = Side("Java", b"", "jvm-plain", qj.SessionOptions(intra_op_threads=1), JAR)
    pair = Pair(java, Side("Python", b"", "native", qj.SessionOptions()))
    finding = Finding(ERROR, Cause.UNKNOWN, Notice("", ""), output="y")
    assert Experiments(Scripted(answer), pair, Case("", {}), None).explain(finding).cause == cause
