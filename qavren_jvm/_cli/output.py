"""Where results and errors go."""

import json
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

from qavren_jvm._report import ERROR, Cause, Finding, Report, Verdict, terminal
from qavren_jvm._report.data import as_data
from qavren_jvm._report.problems import CouldNotRun, Notice
from qavren_jvm._report.results import verdict_of
from qavren_jvm.errors import InputError, QavrenError


def declare_json(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON document")


def declare_report(parser: ArgumentParser) -> None:
    declare_json(parser)
    parser.add_argument("--junit", type=Path, metavar="FILE", help="also write JUnit XML")
    parser.add_argument("--html", type=Path, metavar="FILE", help="also write a web page")


def console() -> Console:
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    return Console(width=None if sys.stdout.isatty() else 120)


def publish(report: Report, given: Namespace) -> int:
    try:
        _write_files(report, given)  # first, since a closed pipe ends the process
    except OSError as problem:
        error = Notice(
            f"Cannot write a report: {problem}", "Choose a place that can be written to."
        )
        report.findings.append(Finding(ERROR, Cause.UNKNOWN, error))
    if given.json:
        print(report.to_json())
    else:
        terminal.show(report, console())
    return _exit_status(report.verdict)


def _write_files(report: Report, given: Namespace) -> None:
    if given.junit:
        from qavren_jvm._report.junit import as_junit

        _write(given.junit, as_junit(report))
    if given.html:
        from qavren_jvm._report.html import as_html

        _write(given.html, as_html(report).encode())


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


def report_error(error: QavrenError | OSError, *, as_json: bool) -> int:
    message, hint = (error.message, error.hint) if isinstance(error, QavrenError) else (error, "")
    cause = Cause.INPUTS if isinstance(error, InputError) else Cause.UNKNOWN
    findings = [Finding(ERROR, cause, CouldNotRun(str(message), hint or ""))]
    tell(f"error: {error}", "red")
    return publish_facts({}, findings, as_json) if as_json else _exit_status(verdict_of(findings))


def _exit_status(verdict: Verdict) -> int:
    return list(Verdict).index(verdict)


def tell(message: str, style: str = "") -> None:
    Console(stderr=True).print(terminal.plain(message, style), soft_wrap=True)


@contextmanager
def progress() -> Iterator[Callable[[str, int], None]]:
    errors = Console(stderr=True)
    text = TextColumn("{task.description}: {task.completed:,.0f} done", markup=False)
    columns = (SpinnerColumn(), text, TimeElapsedColumn())
    with Progress(*columns, console=errors, transient=True, disable=not errors.is_terminal) as bar:
        task = bar.add_task("Starting", total=None)
        yield lambda label, done: bar.update(task, description=label, advance=done)


def _write(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
