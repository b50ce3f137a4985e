"""The report as one self-contained page, with no scripts."""

import math
from dataclasses import dataclass
from pathlib import PurePath

import jinja2
from markupsafe import Markup

from qavren_jvm.parity.report import Report
from qavren_jvm.parity.statistics import INFINITE_DECADE, ZERO_DECADE, Difference
from qavren_jvm.rendering import wording
from qavren_jvm.text import printable


@dataclass(frozen=True)
class _Bar:
    label: str
    count: int
    percent: float
    """Of the tallest bar, on a logarithmic scale, so that one outlier still shows."""


def as_html(report: Report) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__ or "", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: value if isinstance(value, Markup) else printable(value),
    )
    template = environment.get_template("report.html")
    return template.render(
        report=report, wording=wording, bars=_bars, title=PurePath(report.model).name
    )


def _bars(difference: Difference) -> list[_Bar]:
    decades = difference.histogram
    counts = {"same": difference.elements - difference.unequal}
    for decade in range(min(decades), max(decades) + 1):
        ends = {ZERO_DECADE: f"<1e{ZERO_DECADE + 1}", INFINITE_DECADE: "more"}
        if decades[decade] or INFINITE_DECADE not in decades:
            counts[ends.get(decade, f"1e{decade}")] = decades[decade]
    tallest = math.log1p(max(counts.values()))
    return [
        _Bar(label, count, 100 * math.log1p(count) / tallest) for label, count in counts.items()
    ]
