"""A report is data. `qavren_jvm.rendering` turns it into text, XML and HTML."""

import dataclasses
import json
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

from qavren_jvm.parity.statistics import Difference, RowTally

Severity: TypeAlias = Literal["error", "warning"]
Cause: TypeAlias = Literal[
    "binding", "version", "options", "nondeterminism", "host", "inputs", "unknown"
]
Verdict: TypeAlias = Literal["pass", "fail", "inconclusive"]

EXIT_STATUS = {"pass": 0, "fail": 1, "inconclusive": 2}


@dataclass(frozen=True)
class Location:
    """The node in which a difference arises."""

    node: str
    op_type: str
    tensor: str
    fused: bool
    """Whether the difference goes away when tensors are exposed, which prevents fusion."""
    explanation: str


@dataclass(frozen=True)
class Finding:
    severity: Severity
    cause: Cause
    message: str
    hint: str
    cell: str | None = None
    """The label of the version and options under which it was found."""
    output: str | None = None
    experiments: tuple[str, ...] = ()
    """What was tried to find the cause, and what came of each."""
    location: Location | None = None
    saved_to: str | None = None


@dataclass
class Cell:
    """One jar version under one set of options."""

    version: str
    options: str
    cases_compared: int = 0
    cases_refused: int = 0
    """By both sides."""
    outputs: dict[str, Difference] = field(default_factory=dict)
    rows: RowTally | None = None
    status: str = "not compared"
    """The worst status of its outputs, or `failed`, `random`, `skipped`, `not compared`."""

    @property
    def label(self) -> str:
        return f"Java {self.version}, {self.options}"


@dataclass(frozen=True)
class JavaValue:
    """An input or output, and how a Java service holds it."""

    role: str
    name: str
    type: str
    java_type: str


@dataclass
class Report:
    model: str
    python_version: str | None = None
    java_versions: list[str] = field(default_factory=list)
    cells: list[Cell] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    signature: list[JavaValue] = field(default_factory=list)
    strict: bool = False
    """Whether warnings count as errors."""
    conclusive: bool = True

    @property
    def verdict(self) -> Verdict:
        if any(map(self.fails, self.findings)):
            return "fail"
        return "pass" if self.conclusive else "inconclusive"

    @property
    def passed(self) -> bool:
        return self.verdict == "pass"

    def fails(self, finding: Finding) -> bool:
        return self.strict or finding.severity == "error"

    def to_dict(self) -> dict[str, Any]:
        return {"verdict": self.verdict, **_plain(self)}

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), indent=2, allow_nan=False)


def _plain(value: Any) -> Any:
    if dataclasses.is_dataclass(value):
        data = {each.name: _plain(getattr(value, each.name)) for each in dataclasses.fields(value)}
        return {"status": value.status, **data} if isinstance(value, Difference) else data
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, str | int | None) or (isinstance(value, float) and math.isfinite(value)):
        return value
    return str(value)  # JSON has no NaN or infinity, and a row's key may be a date
