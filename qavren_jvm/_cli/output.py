"""Where results and errors go."""

import json
import sys
import traceback
from argparse import ArgumentParser, Namespace
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from rich.console import Console

from qavren_jvm._report import ERROR, Cause, Finding, Report, Verdict, terminal
from qavren_jvm._report.data import as_data
from qavren_jvm._report.problems import CouldNotRun
from qavren_jvm._report.results import verdict_of
from qavren_jvm._report.summary import Summary
from qavren_jvm.errors import InputError, ModelError, OptionsError, QavrenError

_CAUSES = {InputError: Cause.INPUTS, ModelError: Cause.MODEL, OptionsError: Cause.OPTIONS}


def declare_json(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON document")


def declare_report(parser: ArgumentParser) -> None:
    declare_json(parser)
    parser.add_argument("--junit", type=Path, metavar="FILE", help="also write JUnit XML")
    parser.add_argument("--html", type=Path, metavar="FILE", help="also write a web page")


def console() -> Console:
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    return Console(width=None if sys.stdout.isatty() else 120)


def publish(result: Report | Summary, given: Namespace) -> int:
    reports = result.reports if isinstance(result, Summary) else [result]
    try:
        _write_files(reports, given)  # first, since a closed pipe ends the process
    except OSError as problem:
        error = CouldNotRun(f"Cannot write a report: {problem}", "Choose a writable place.")
        findings = [Finding(ERROR, Cause.UNKNOWN, error)]
        if isinstance(result, Summary):
            reports.append(Report("the reports", findings=findings))
        else:
            result.findings += findings
    if given.json:
        print(result.to_json())
    elif isinstance(result, Summary):
        terminal.show_summary(result, console())
    else:
        terminal.show(result, console())
    return _exit_status(result.verdict)


def _write_files(reports: list[Report], given: Namespace) -> None:
    if given.junit:
        from qavren_jvm._report.junit import as_junit

        _write(given.junit, as_junit(*reports))
    if given.html:
        from qavren_jvm._report.html import as_html

        _write(given.html, as_html(*reports).encode())


def publish_facts(facts: Mapping[str, Any], findings: Sequence[Finding], as_json: bool) -> int:
    """For a command whose result is a few named facts."""
    verdict = verdict_of(findings)
    if as_json:
        print(json.dumps(as_data({"verdict": verdict, "findings": findings, **facts}), indent=2))
        return _exit_status(verdict)
    lines = [
        f"{name.replace('_', ' ')}: {item}"
        for name, value in facts.items()
        for item in (value if isinstance(value, list) else [value])
    ]
    lines += [f"{each.severity}: {each.message}\n  {each.hint}" for each in findings]
    console().print(terminal.plain("\n".join(lines)), soft_wrap=True)
    return _exit_status(verdict)


def finding_of(error: Exception) -> Finding:
    if isinstance(error, QavrenError):
        problem = CouldNotRun(error.message, error.hint or "")
    elif isinstance(error, OSError):
        problem = CouldNotRun(str(error), "")
    else:
        place = traceback.extract_tb(error.__traceback__)[-1]
        where = f"{Path(place.filename).name}:{place.lineno}"
        problem = CouldNotRun(f"{error!r}, at {where}", "This is a fault of qavren-jvm.")
    cause = next(
        (cause for kind, cause in _CAUSES.items() if isinstance(error, kind)), Cause.UNKNOWN
    )
    return Finding(ERROR, cause, problem)


def report_error(error: Exception, *, as_json: bool) -> int:
    findings = [finding_of(error)]
    problem = findings[0].problem
    tell(f"error: {problem}" + (f"\nHint: {problem.hint}" if problem.hint else ""), "red")
    if as_json:
        with suppress(OSError):  # standard output may be what has failed
            publish_facts({}, findings, as_json)
    return _exit_status(verdict_of(findings))


def _exit_status(verdict: Verdict) -> int:
    return list(Verdict).index(verdict)


def tell(message: str, style: str = "") -> None:
    Console(stderr=True).print(terminal.plain(message, style), soft_wrap=True)


def _write(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
