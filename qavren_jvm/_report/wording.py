"""Phrases that every rendering shares."""

from collections import Counter
from collections.abc import Iterable

from qavren_jvm._report.figures import Difference, Status
from qavren_jvm._report.results import Cell, Finding, Report, Verdict
from qavren_jvm._report.rows import RowTally
from qavren_jvm._text import counted


def versions(report: Report) -> str:
    if not report.java_versions:
        return "No run of a model was compared"
    java = f"ONNX Runtime Java {', '.join(report.java_versions)}"
    return f"{java} against Python {report.python_version}" if report.python_version else java


def summary(report: Report) -> str:
    counts = Counter(finding.severity for finding in report.findings)
    parts = [counted(count, severity) for severity, count in sorted(counts.items())]
    if report.verdict is Verdict.INCONCLUSIVE:
        parts.insert(0, _why_inconclusive(report))
    stage = f"; the first stage that differs is the {report.stage}" if report.stage else ""
    return (", ".join(parts) or "no findings") + stage


def in_short(report: Report) -> tuple[str, str]:
    """Its jars and its findings, for a line of a summary."""
    return ", ".join(report.java_versions), summary(report)


def is_notable(report: Report) -> bool:
    gates = (found.gate for cell in report.cells for found in cell.outputs.values())
    has_figures = any(gates) or any(cell.reference for cell in report.cells)
    return bool(report.findings or report.signature) or has_figures or not report.passed


def _why_inconclusive(report: Report) -> str:
    statuses = {cell.status for cell in report.cells}
    if Status.RANDOM in statuses:
        return "the model is random by design"
    return "nothing could be compared" if Status.NOT_COMPARED in statuses else "see the findings"


def compared(cell: Cell) -> str:
    if not cell.rows:
        return _cases(cell)
    others = cell.cases_compared - cell.rows.batches
    return _rows(cell.rows) + f"; {counted(others, 'other case')} compared" * (others > 0)


def _cases(cell: Cell) -> str:
    compared = f"{counted(cell.cases_compared, 'case')} compared"
    if not cell.cases_refused:
        return compared
    names = "; ".join(cell.refused_cases) + "; ..." * (cell.cases_refused > len(cell.refused_cases))
    return f"{compared}, {cell.cases_refused:,} refused by both ({names})"


def _rows(tally: RowTally) -> str:
    compared = f"{counted(tally.compared, 'row')} compared"
    return f"{compared}, {tally.different:,} differ, {counted(tally.label_flips, 'label flip')}"


def result(cell: Cell, difference: Difference) -> str:
    is_random = cell.status is Status.RANDOM and not difference.agrees
    return cell.status if is_random else difference.status


def grouped(findings: Iterable[Finding]) -> list[tuple[Finding, list[str]]]:
    """The first of each set of akin findings, with the cells of them all."""
    groups: dict[object, tuple[Finding, list[str]]] = {}
    for finding in findings:
        key = (finding.kinship, finding.output, type(finding.problem)) if finding.cell else finding
        _, cells = groups.setdefault(key, (finding, []))
        if finding.cell:
            cells.append(str(finding.cell))
    return list(groups.values())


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
