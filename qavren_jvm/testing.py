"""Parity as an assertion."""

from typing import Any, Unpack

from qavren_jvm.model import Model
from qavren_jvm.options import SessionOptions
from qavren_jvm.parity.api import compare
from qavren_jvm.parity.choices import Choices
from qavren_jvm.parity.report import Report


def assert_parity(
    model: Model,
    inputs: Any = None,
    options: SessionOptions | None = None,
    **choices: Unpack[Choices],
) -> Report:
    """`compare`, raising `AssertionError` with the report unless the verdict is `pass`."""
    __tracebackhide__ = True
    report = compare(model, inputs, options, **choices)
    if not report.passed:
        from qavren_jvm.rendering.terminal import as_text

        raise AssertionError(f"The verdict is {report.verdict}.\n{as_text(report)}")
    return report
