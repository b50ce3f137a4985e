"""The reports of several models, with one verdict."""

import json
from collections import Counter
from dataclasses import dataclass
from typing import Any

from qavren_jvm._report.results import Report, Verdict
from qavren_jvm._text import counted


@dataclass(frozen=True)
class Summary:
    reports: list[Report]

    @property
    def verdict(self) -> Verdict:
        verdicts = {report.verdict for report in self.reports}
        worst = (each for each in (Verdict.FAIL, Verdict.INCONCLUSIVE) if each in verdicts)
        return next(worst, Verdict.PASS)

    def __str__(self) -> str:
        counts = Counter(report.verdict for report in self.reports)
        parts = ", ".join(f"{counts[each]:,} {each}" for each in Verdict if counts[each])
        return f"{counted(len(self.reports), 'model')}: {parts}"

    def to_dict(self) -> dict[str, Any]:
        """With the keys of one report, so that what reads those also reads this."""
        models = [report.to_dict() for report in self.reports]
        joined = {
            key: [{"model": each["model"], **item} for each in models for item in each[key]]
            for key in ("cells", "findings")
        }
        shared = {
            key: list(dict.fromkeys(item for each in models for item in each[key]))
            for key in ("java_versions", "notes")
        }
        return {"verdict": str(self.verdict), **shared, **joined, "models": models}

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), indent=2, allow_nan=False)
