"""Parity as an assertion."""

from typing import Any

from qavren_jvm._model import Model
from qavren_jvm._options import SessionOptions
from qavren_jvm._report import Report
from qavren_jvm.parity.api import compare
from qavren_jvm.parity.pipelines.kept import KeptPipeline
from qavren_jvm.parity.pipelines.pinned import check_on_wheel

__all__ = ["KeptPipeline", "assert_parity", "check_on_wheel"]


def assert_parity(
    model: Model, inputs: Any = None, options: SessionOptions | None = None, **choices: Any
) -> Report:
    """`compare`, raising `AssertionError` with the report unless the verdict is `pass`."""
    __tracebackhide__ = True
    report = compare(model, inputs, options, **choices)
    if not report.passed:
        from qavren_jvm._report.terminal import as_text

        raise AssertionError(f"The verdict is {report.verdict}.\n{as_text(report)}")
    return report
