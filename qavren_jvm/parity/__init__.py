"""Whether Java and Python give the same outputs, and why not."""

from qavren_jvm.parity.api import compare
from qavren_jvm.parity.checking import check
from qavren_jvm.parity.comparison import compare_outputs
from qavren_jvm.parity.report import Finding, Report
from qavren_jvm.parity.tolerance import Tolerance

__all__ = ["Finding", "Report", "Tolerance", "check", "compare", "compare_outputs"]
