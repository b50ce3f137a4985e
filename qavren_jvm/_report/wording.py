"""Phrases that every rendering shares."""

import math
from collections import Counter

from qavren_jvm._report.figures import Difference, Extreme, Status
from qavren_jvm._report.results import Cell, Finding, Report, Verdict
from qavren_jvm._report.rows import RowTally
from qavren_jvm._text import counted

COLUMNS = ("Output", "Result", "Max abs", "Max rel", "Max ULP", "Flips", "Passes at")


def versions(report: Report) -> str:
    java = f"ONNX Runtime Java {', '.join(report.java_versions)}"
    return f"{java} against Python {report.python_version}" if report.python_version else java


def summary(report: Report) -> str:
    counts = Counter(finding.severity for finding in report.findings)
    parts = [counted(count, severity) for severity, count in sorted(counts.items())]
    if report.verdict is Verdict.INCONCLUSIVE:
        is_random = any(cell.status is Status.RANDOM for cell in report.cells)
        why = "the model is random by design" if is_random else "nothing could be compared"
        parts.insert(0, why)
    return ", ".join(parts) or "no findings"


def cases(cell: Cell) -> str:
    refused = f", {cell.cases_refused:,} refused by both" if cell.cases_refused else ""
    return f"{counted(cell.cases_compared, 'case')} compared{refused}"


def rows(tally: RowTally) -> str:
    compared = f"{counted(tally.compared, 'row')} compared"
    return f"{compared}, {tally.different:,} differ, {counted(tally.label_flips, 'label flip')}"


def result(cell: Cell, difference: Difference) -> str:
    is_random = cell.status is Status.RANDOM and not difference.agrees
    return cell.status if is_random else difference.status


def figures(difference: Difference) -> list[str]:
    """The table's cells after `Output` and `Result`."""
    extremes = (difference.max_absolute, difference.max_relative, difference.max_ulp)
    flips = f"{difference.top_class_flips:,}" if difference.unequal else "-"
    return [*map(_extreme, extremes), flips, _passing(difference)]


def details(finding: Finding) -> list[tuple[str, str]]:
    lines = [("Tried", str(experiment)) for experiment in finding.experiments]
    if place := finding.location:
        lines.append(("Node", f"{place.op_type}, {place.node}. {place.explanation}"))
    if finding.saved_to:
        lines.append(("Saved", finding.saved_to))
    return [*lines, ("Fix", finding.hint)]


def grid(report: Report) -> dict[str, list[Cell]]:
    """Each set of options, with its cell for each jar."""
    table: dict[str, list[Cell]] = {}
    for cell in report.cells:
        table.setdefault(cell.key.options, []).append(cell)
    return table


def _extreme(extreme: Extreme | None) -> str:
    if extreme is None:
        return "-"
    error = f"{extreme.error:,}" if isinstance(extreme.error, int) else f"{extreme.error:.3g}"
    return f"{error}\nat {list(extreme.index)}"


def _passing(difference: Difference) -> str:
    needed = difference.passing_atol
    if not 0 < needed < math.inf:
        return "none" if needed else "-"
    step = 10.0 ** (math.floor(math.log10(needed)) - 1)
    return f"atol {(math.floor(needed / step) + 1) * step:.2g}"  # rounded up, so that it passes
