"""The report for a terminal. Every user's string goes in as `Text`, never as markup."""

import io
from collections.abc import Iterable, Iterator

from rich import box
from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text

from qavren_jvm._report import wording
from qavren_jvm._report.columns import extra_tables, figures
from qavren_jvm._report.figures import ResultFigures, Status
from qavren_jvm._report.problems import Cases
from qavren_jvm._report.results import Cell, Finding, Report, Verdict
from qavren_jvm._report.summary import Summary
from qavren_jvm._text import printable

_GREEN = dict.fromkeys(("pass", "bit-identical", "within tolerance", "within noise"), "green")
_RED = dict.fromkeys(("fail", "error", "different", "failed"), "red")
_COLOURS = _GREEN | _RED | {"skipped": "dim"}


def show(report: Report, console: Console) -> None:
    console.print(plain(report.model, "bold"), soft_wrap=True)
    for part in _parts(report):
        console.print(part)


def show_summary(summary: Summary, console: Console) -> None:
    """In full only the reports that have something to say."""
    for report in summary.reports:
        if wording.is_notable(report):
            show(report, console)
            console.print()
    lines = (
        [plain(each.model), _status(each.verdict), *map(plain, wording.in_short(each))]
        for each in summary.reports
    )
    console.print(table(["Model", "Verdict", "Java", "Findings"], lines))
    quiet = [each for each in summary.reports if not wording.is_notable(each)]
    for note in dict.fromkeys(note for report in quiet for note in report.notes):
        models = [each.model for each in summary.reports if note in each.notes]
        whose = f" on {Cases(models, len(models), 'model')}" * (len(models) < len(summary.reports))
        console.print(plain(f"Note{whose}: {note}", "dim"))
    console.print(_verdict(summary.verdict, str(summary)))


def as_text(report: Report) -> str:
    show(report, Console(file=(buffer := io.StringIO()), width=100, color_system=None))
    return buffer.getvalue()


def plain(value: object, style: str = "") -> Text:
    return Text(printable(value), style)


def table(headers: Iterable[str], rows: Iterable[Iterable[Text]]) -> Table:
    built = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for header in headers:
        built.add_column(plain(header), overflow="fold")
    for row in rows:
        built.add_row(*row)
    return built


def _parts(report: Report) -> Iterator[RenderableType]:
    yield plain(wording.versions(report))
    if report.signature:
        values = ((each.role, each.name, each.type, each.java_type) for each in report.signature)
        yield table(("", "Name", "Type", "In Java"), (map(plain, value) for value in values))
    if len(report.cells) > 1:
        grid = wording.grid(report)
        headers = ["Options", *(f"Java {cell.key.version}" for cell in next(iter(grid.values())))]
        rows = ([plain(name), *(_status(c.status) for c in row)] for name, row in grid.items())
        yield table(headers, rows)
    for cell in report.cells:
        if (cell.outputs or cell.cases_refused) and (
            len(report.cells) == 1 or cell.reference or cell.status is not Status.BIT_IDENTICAL
        ):
            yield from _cell(cell)
    if report.results:
        yield from _results(report.results)
    for finding, cells in wording.grouped(report.findings):
        yield _finding(finding, cells if len(report.cells) > 1 else [])
        yield ""
    yield from (plain(f"Note: {note}", "dim") for note in report.notes)
    yield _verdict(report.verdict, wording.summary(report))


def _verdict(verdict: Verdict, why: str) -> Text:
    return Text.assemble((verdict.upper(), f"bold {_status(verdict).style}"), f": {why}")


def _cell(cell: Cell) -> Iterator[RenderableType]:
    yield plain(f"{cell.key}: {wording.compared(cell)}")
    columns = figures(cell.outputs)
    rows = (
        [plain(name), _status(wording.result(cell, each))]
        + [plain(column.get(name, "")) for column in columns.values()]
        for name, each in cell.outputs.items()
    )
    if cell.outputs:
        yield table(["Output", "Result", *columns], rows)
    for headers, lines in extra_tables(cell):
        yield table(headers, (map(plain, line) for line in lines))


def _results(results: ResultFigures) -> Iterator[RenderableType]:
    yield plain(results)
    columns = figures(results.parts)
    rows = (
        [plain(name), _status(each.status)]
        + [plain(column.get(name, "")) for column in columns.values()]
        for name, each in results.parts.items()
    )
    if results.parts:
        yield table(["Part", "Result", *columns], rows)


def _finding(finding: Finding, cells: list[str]) -> Table:
    lines = Table.grid(padding=(0, 1))
    lines.add_column(min_width=7)
    lines.add_column(overflow="fold")
    where = f"{cells[0]}. " if cells else ""
    lines.add_row(_status(finding.severity), plain(where + finding.message))
    if cells[1:]:
        lines.add_row(plain("Also in", "dim"), plain("; ".join(cells[1:])))
    lines.add_row(plain("Cause", "dim"), plain(finding.cause, "bold"))
    for label, text in wording.details(finding):
        lines.add_row(plain(label, "dim"), plain(text))
    return lines


def _status(word: str) -> Text:
    return plain(word, _COLOURS.get(word, "yellow"))
