"""What `migrate` left out, or could not pin."""

from collections.abc import Sequence

from qavren_jvm._report.problems import Cases
from qavren_jvm._report.statement import Statement
from qavren_jvm._text import listed


class RunsNotTested(Statement):
    module: str
    runs: Cases
    text = "The test of {module} leaves out {runs}, which threw or were not recorded whole."
    fix = "`qavren-jvm parity` on the recording says what became of them."


class SeveralVersions(Statement):
    versions: Sequence[str]
    fix = "One process runs one version, so use each module in a process of its own."

    def __str__(self) -> str:
        return f"The sessions ran on ONNX Runtime {listed(self.versions)}."


class FunctionHasNoName(Statement):
    text = "No test covers the whole function, as the pipeline was given one that has no name."
    fix = "Name it with --python module:function."
