"""Whether Java and Python give the same outputs, and why not."""

from qavren_jvm._report import Finding, Report
from qavren_jvm.parity.api import compare
from qavren_jvm.parity.checking import check
from qavren_jvm.parity.metrics import Tolerance, compare_outputs

__all__ = ["Finding", "Report", "Tolerance", "check", "compare", "compare_outputs"]
