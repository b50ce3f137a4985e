"""The tables of figures that every rendering shares."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping

from qavren_jvm._report.figures import Difference
from qavren_jvm._report.results import Cell
from qavren_jvm._report.rows import Row


def figures(outputs: Mapping[str, Difference]) -> dict[str, dict[str, str]]:
    """The columns of a cell's table by output, without those that would say nothing."""
    differing = {name: found for name, found in outputs.items() if found.unequal}
    columns = {
        title: {name: text for name, found in differing.items() if (text := figure(found))}
        for title, figure in _COLUMNS.items()
    }
    return {title: column for title, column in columns.items() if column}


def extra_tables(cell: Cell) -> Iterator[tuple[list[str], list[list[str]]]]:
    """The headers and lines of what a cell has beside its outputs."""
    gates = {name: found.gate for name, found in cell.outputs.items() if found.gate}
    if gates:
        yield ["Gate of", "Found"], [[name, str(gate)] for name, gate in gates.items()]
    if cell.rows:
        yield from _filled(
            ["Worst rows", "Error", "Cosine", "Label flipped"], map(_line, cell.rows.worst)
        )
    else:
        lines = (
            [f"{name} {row}", _rounded_down(row.cosine), "yes" * row.flipped]
            for name, gate in gates.items()
            for row in gate.worst
        )
        yield from _filled(["Worst rows", "Cosine", "Label flipped"], lines)
    headers = ["From the reference", "Side", "Relative error", "Worst cosine", "Flips", "Nearer"]
    yield from _filled(headers, _reference_lines(cell))


def _filled(
    headers: list[str], lines: Iterable[list[str]]
) -> Iterator[tuple[list[str], list[list[str]]]]:
    """The table without its empty columns, if it has any lines."""
    columns = [column for column in zip(headers, *lines, strict=True) if any(column[1:])]
    if columns:
        titles, *rest = map(list, zip(*columns, strict=True))
        yield titles, rest


def _line(row: Row) -> list[str]:
    error = f"{row.error:.3g}" if row.error else ""
    return [str(row), error, _rounded_down(row.cosine), "yes" * row.label_flipped]


def _reference_lines(cell: Cell) -> Iterator[list[str]]:
    for name, found in cell.reference.items():
        for side, each in (("Java", found.java), ("Python", found.python)):
            flips = "" if each.flips is None else f"{each.flips:,}"
            figures = _number(each.relative_error), _rounded_down(each.min_cosine), flips
            yield [name, side, *figures, "yes" * (found.nearer == side)]


def _number(value: float | None) -> str:
    return "" if value is None else f"{value:.2g}"


def _rounded_down(cosine: float | None) -> str:
    """So that only a perfect one shows as 1."""
    return "" if cosine is None else f"{math.floor(cosine * 1e6) / 1e6:.6f}"


def _largest(found: Difference) -> str:
    worst = found.max_absolute
    return (
        f"{worst.error:.3g}\nat {list(worst.index)}" if worst and math.isfinite(worst.error) else ""
    )


def _passing(found: Difference) -> str:
    if found.agrees or found.gate or not 0 < (needed := found.passing_atol) < math.inf:
        return ""
    step = 10.0 ** (math.floor(math.log10(needed)) - 1)
    return f"atol {(math.floor(needed / step) + 1) * step:.2g}"  # rounded up, so that it passes


_COLUMNS: dict[str, Callable[[Difference], str]] = {
    "Relative error": lambda found: _number(found.relative_error),
    "Worst cosine": lambda found: _rounded_down(found.min_cosine),
    "Noise": lambda found: _number(found.noise),
    "Largest error": _largest,
    "Flips": lambda found: f"{found.top_class_flips:,}" if found.holds_scores else "",
    "Passes at": _passing,
}
