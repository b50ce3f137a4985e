"""The results of a command as typed data, and as terminal text, JSON, JUnit XML and HTML."""

from qavren_jvm._report.figures import Difference, Extreme, Index, Mismatch, Status
from qavren_jvm._report.problems import Failure, FailureKind
from qavren_jvm._report.results import ERROR, WARNING, Cause, Cell, Finding, Report, Verdict
from qavren_jvm._report.rows import RowTally
from qavren_jvm._report.statement import Statement
