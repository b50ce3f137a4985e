"""Reports as one self-contained page, with no scripts."""

import math
from pathlib import PurePath

import jinja2
from markupsafe import Markup

from qavren_jvm._report import wording
from qavren_jvm._report.columns import extra_tables, figures
from qavren_jvm._report.figures import INFINITE_DECADE, ZERO_DECADE, Difference
from qavren_jvm._report.pictures import as_data_url
from qavren_jvm._report.results import Report
from qavren_jvm._report.summary import Summary
from qavren_jvm._text import printable


def as_html(*reports: Report) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__ or "", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: value if isinstance(value, Markup) else printable(value),
    )
    environment.filters["data_url"] = as_data_url
    environment.globals.update(
        wording=wording,
        figures=figures,
        extra_tables=extra_tables,
        bars=_bars,
        name_of=lambda report: report.model if reports[1:] else PurePath(report.model).name,
    )
    return environment.get_template("page.html").render(summary=Summary(list(reports)))


def _bars(difference: Difference) -> list[tuple[str, int, float]]:
    """Label, count and height in percent. The scale is logarithmic, so one outlier still shows."""
    decades = difference.histogram
    counts = {"same": difference.elements - difference.unequal}
    for decade in range(min(decades), max(decades) + 1):
        ends = {ZERO_DECADE: f"<1e{ZERO_DECADE + 1}", INFINITE_DECADE: "more"}
        if decades[decade] or INFINITE_DECADE not in decades:
            counts[ends.get(decade, f"1e{decade}")] = decades[decade]
    tallest = math.log1p(max(counts.values()))
    return [(label, count, 100 * math.log1p(count) / tallest) for label, count in counts.items()]
