"""A report, its cells and its findings, and the verdict that follows from them."""

import json
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum, auto
from typing import Any

from qavren_jvm._options import ExecutionMode, OptLevel
from qavren_jvm._report.data import as_data
from qavren_jvm._report.figures import Difference, ResultFigures, Status
from qavren_jvm._report.gates import ReferenceFigures
from qavren_jvm._report.location import Location
from qavren_jvm._report.pictures import Pictures
from qavren_jvm._report.problems import CouldNotRun, Inconclusive, Several
from qavren_jvm._report.rows import RowTally
from qavren_jvm._report.statement import Statement


class Severity(StrEnum):
    ERROR = auto()
    WARNING = auto()


ERROR, WARNING = Severity.ERROR, Severity.WARNING


class Cause(StrEnum):
    BINDING = auto()
    VERSION = auto()
    OPTIONS = auto()
    NONDETERMINISM = auto()
    HOST = auto()
    INPUTS = auto()
    MODEL = auto()
    RESULTS = auto()
    UNKNOWN = auto()


class Stage(StrEnum):
    """Of a pipeline: the code before the run, the run, and the code after it."""

    INPUTS = auto()
    MODEL = auto()
    RESULTS = auto()


class Verdict(StrEnum):
    """In the order of their exit statuses."""

    PASS = auto()
    FAIL = auto()
    INCONCLUSIVE = auto()


@dataclass(frozen=True)
class CellKey:
    """One jar version under one set of options, for one session of a recording."""

    version: str
    level: OptLevel
    mode: ExecutionMode
    session: str | None = None

    @property
    def options(self) -> str:
        return f"{self.level.name} {self.mode.name}" + (f", {self.session}" if self.session else "")

    def __str__(self) -> str:
        return f"Java {self.version}, {self.options}"

    as_data = __str__


@dataclass(frozen=True, eq=False)
class Finding:
    severity: Severity
    cause: Cause
    problem: Statement
    remedy: Statement | None = None
    """Where the fix comes from, if not from the problem itself."""
    cell: CellKey | None = None
    output: str | None = None
    experiments: tuple[Statement, ...] = ()
    location: Location | None = None
    saved_to: str | None = None
    changed_in: str | None = None
    """The release of ONNX Runtime that bisecting found."""
    pictures: Pictures | None = None

    @property
    def message(self) -> str:
        return str(self.problem)

    @property
    def hint(self) -> str:
        return (self.remedy or self.problem).hint

    @property
    def is_open(self) -> bool:
        """Whether it leaves the verdict inconclusive."""
        problems = self.problem.problems if isinstance(self.problem, Several) else [self.problem]
        return any(isinstance(each, Inconclusive) for each in problems)

    @property
    def kinship(self) -> Hashable:
        """Equal for findings that share a cause and a fix, and so are told together."""
        return self.severity, self.cause, self.hint, self.is_open

    def fails(self, strict: bool) -> bool:
        return strict or self.severity is ERROR

    def as_data(self) -> dict[str, Any]:
        keys = "severity cause message hint cell output experiments location saved_to changed_in"
        return {key: getattr(self, key) for key in keys.split()}


def merged(findings: Iterable[Finding]) -> list[Finding]:
    """Each set of akin findings as one, with the details of the one that was examined most."""
    groups: defaultdict[Hashable, list[Finding]] = defaultdict(list)
    for finding in findings:
        groups[finding.kinship].append(finding)
    return [_as_one(group) if group[1:] else group[0] for group in groups.values()]


def _as_one(group: list[Finding]) -> Finding:
    examined = max(group, key=lambda finding: len(finding.experiments))
    return replace(examined, problem=Several([finding.problem for finding in group]))


def verdict_of(
    findings: Sequence[Finding], strict: bool = False, conclusive: bool = True
) -> Verdict:
    if any(isinstance(finding.problem, CouldNotRun) for finding in findings):
        return Verdict.INCONCLUSIVE
    if any(finding.fails(strict) for finding in findings):
        return Verdict.FAIL
    return Verdict.PASS if conclusive else Verdict.INCONCLUSIVE


@dataclass
class Cell:
    key: CellKey
    cases_compared: int = 0
    cases_refused: int = 0
    """By both sides."""
    refused_cases: list[str] = field(default_factory=list)
    """The names of the first few."""
    outputs: dict[str, Difference] = field(default_factory=dict)
    rows: RowTally | None = None
    status: Status = Status.NOT_COMPARED
    reference: dict[str, ReferenceFigures] = field(default_factory=dict)

    def as_data(self) -> dict[str, Any]:
        figures = {name: value for name, value in vars(self).items() if name != "key"}
        return {"version": self.key.version, "options": self.key.options, **figures}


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
    stage: Stage | None = None
    """The first in which two pipelines part."""
    results: ResultFigures | None = None
    """How the final results of two pipelines differ."""

    @property
    def verdict(self) -> Verdict:
        return verdict_of(self.findings, self.strict, self.conclusive)

    @property
    def passed(self) -> bool:
        return self.verdict is Verdict.PASS

    def merge(self, part: "Report") -> None:
        """Add a part's results, with errors first. What both say is kept once."""
        self.python_version = part.python_version or self.python_version
        self.java_versions = list(dict.fromkeys(self.java_versions + part.java_versions))
        self.cells += part.cells
        distinct = {(each.cell, each.message): each for each in self.findings + part.findings}
        self.findings = sorted(distinct.values(), key=lambda finding: finding.severity)
        self.notes = list(dict.fromkeys(self.notes + part.notes))
        self.conclusive &= part.conclusive

    def to_dict(self) -> dict[str, Any]:
        return {"verdict": str(self.verdict), **as_data(self)}

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), indent=2, allow_nan=False)
