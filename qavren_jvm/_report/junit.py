"""Reports as JUnit XML: a suite for each, with a test for each cell and for other findings."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from qavren_jvm._report import wording
from qavren_jvm._report.figures import Status
from qavren_jvm._report.results import CellKey, Finding, Report
from qavren_jvm._text import printable


def as_junit(*reports: Report) -> bytes:
    root = Element("testsuites")
    for report in reports:
        # Many viewers show a test's class, but not its suite.
        root.append(_suite(report, printable(report.model) if reports[1:] else "qavren_jvm"))
    indent(root)
    return bytes(tostring(root, encoding="utf-8", xml_declaration=True))


def _suite(report: Report, classname: str) -> Element:
    suite = Element("testsuite", name=printable(f"qavren-jvm {report.model}"))
    statuses: dict[CellKey | None, Status | None] = {cell.key: cell.status for cell in report.cells}
    if not statuses or any(finding.cell is None for finding in report.findings):
        statuses[None] = None if report.conclusive or statuses else Status.NOT_COMPARED
    for key, status in statuses.items():
        test = SubElement(suite, "testcase", classname=classname, name=printable(key or "model"))
        findings = [finding for finding in report.findings if finding.cell == key]
        text = printable("\n\n".join(map(_text, findings)))
        if failing := next((each for each in findings if each.fails(report.strict)), None):
            message = printable(failing.message)
            SubElement(test, "failure", type=failing.cause, message=message).text = text
        elif status is Status.SKIPPED:
            SubElement(test, "skipped", message="a side lacks this level")
        elif status in (Status.NOT_COMPARED, Status.RANDOM) or any(
            each.is_open for each in findings
        ):
            SubElement(test, "error", type="inconclusive", message=status or "").text = text
        elif text:
            SubElement(test, "system-out").text = text
    counts = {"tests": ".", "failures": "failure", "errors": "error", "skipped": "skipped"}
    for name, tag in counts.items():
        suite.set(name, str(len(suite.findall(f"testcase/{tag}"))))
    return suite


def _text(finding: Finding) -> str:
    lines = [
        (finding.severity, finding.message),
        ("Cause", finding.cause),
        *wording.details(finding),
    ]
    return "\n".join(f"{label}: {text}" for label, text in lines)
