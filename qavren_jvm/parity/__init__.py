"""Whether Java and Python give the same outputs, and why not."""

from typing import TYPE_CHECKING, Any

from qavren_jvm._report import Finding, Report
from qavren_jvm.parity.api import compare
from qavren_jvm.parity.checking import check
from qavren_jvm.parity.metrics import Tolerance, compare_outputs

if TYPE_CHECKING:
    from qavren_jvm.parity.pipelines.api import compare_pipelines

__all__ = [
    "Finding",
    "Report",
    "Tolerance",
    "check",
    "compare",
    "compare_outputs",
    "compare_pipelines",
]


if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        """A comparison of one model should not wait for the code that compares pipelines."""
        if name not in __all__:
            raise AttributeError(f"module 'qavren_jvm.parity' has no attribute {name!r}")
        from qavren_jvm.parity.pipelines.api import compare_pipelines

        return compare_pipelines
