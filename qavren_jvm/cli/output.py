"""Where results and errors go."""

import json
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

from qavren_jvm.errors import InputError, QavrenError
from qavren_jvm.parity import engine
from qavren_jvm.parity.report import EXIT_STATUS, Finding, Report
from qavren_jvm.rendering import terminal


def declare_json(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON document")


def declare_report(parser: ArgumentParser) -> None:
    declare_json(parser)
    parser.add_argument("--junit", type=Path, metavar="FILE", help="also write JUnit XML")
    parser.add_argument("--html", type=Path, metavar="FILE", help="also write a web page")
    parser.add_argument("--strict", action="store_true", help="count warnings as errors")


def console() -> Console:
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    return Console(width=None if sys.stdout.isatty() else 120)


def publish(report: Report, given: Namespace) -> int:
    try:
        _write_files(report, given)  # first, since a closed pipe ends the process
    except OSError as problem:
        hint = "Choose a place that can be written to."
        report.findings.append(
            Finding("error", "unknown", f"Cannot write a report: {problem}", hint)
        )
    if given.json:
        print(report.to_json())
    else:
        terminal.show(report, console())
    return EXIT_STATUS[report.verdict]


def _write_files(report: Report, given: Namespace) -> None:
    if given.junit:
        from qavren_jvm.rendering.junit import as_junit

        _write(given.junit, as_junit(report))
    if given.html:
        from qavren_jvm.rendering.html import as_html

        _write(given.html, as_html(report).encode())


def publish_facts(facts: Mapping[str, Any], findings: Sequence[Finding], as_json: bool) -> int:
    """For a command whose result is a few named facts."""
    verdict = "fail" if any(finding.severity == "error" for finding in findings) else "pass"
    if as_json:
        document = {"verdict": verdict, "findings": list(map(asdict, findings)), **facts}
        print(json.dumps(document, indent=2, default=str))
        return EXIT_STATUS[verdict]
    lines = [
        f"{name.replace('_', ' ')}: {item}"
        for name, value in facts.items()
        for item in (value if isinstance(value, list) else [value])
    ]
    lines += [f"{each.severity}: {each.message}\n  {each.hint}" for each in findings]
    console().print(terminal.plain("\n".join(lines)), soft_wrap=True)
    return EXIT_STATUS[verdict]


def as_finding(error: QavrenError | OSError) -> Finding:
    message, hint = (error.message, error.hint) if isinstance(error, QavrenError) else (error, "")
    cause: Any = "inputs" if isinstance(error, InputError) else "unknown"
    return Finding("error", cause, str(message), hint or "")


def report_error(error: QavrenError | OSError, *, as_json: bool) -> int:
    if as_json:
        print(json.dumps({"verdict": "inconclusive", "findings": [asdict(as_finding(error))]}))
    tell(f"error: {error}", "red")
    return EXIT_STATUS["inconclusive"]


def tell(message: str, style: str = "") -> None:
    Console(stderr=True).print(terminal.plain(message, style), soft_wrap=True)


@contextmanager
def progress() -> Iterator[engine.Progress]:
    errors = Console(stderr=True)
    text = TextColumn("{task.description}: {task.completed:,.0f} done", markup=False)
    columns = (SpinnerColumn(), text, TimeElapsedColumn())
    with Progress(*columns, console=errors, transient=True, disable=not errors.is_terminal) as bar:
        task = bar.add_task("Starting", total=None)
        yield lambda label, done: bar.update(task, description=label, advance=done)


def _write(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
