"""What can go wrong in a comparison."""

from collections.abc import Mapping
from enum import StrEnum

from qavren_jvm._report.figures import Difference
from qavren_jvm._report.statement import Statement
from qavren_jvm._text import counted
from qavren_jvm.errors import QavrenError, Reason


class FailureKind(StrEnum):
    REFUSED = "refused"
    CRASHED = "crashed"
    HUNG = "hung"
    OUT_OF_MEMORY = "ran out of memory"


class Failure(Statement):
    """Why a side gave no result."""

    kind: FailureKind
    detail: str
    error: QavrenError | None = None
    text = "{kind}: {detail}"

    @property
    def reason(self) -> Reason | None:
        return self.error.reason if self.error else None

    @property
    def hint(self) -> str:
        return (self.error.hint if self.error else None) or ""


class Cases(Statement):
    first: object
    count: int
    noun: str = "case"

    def __str__(self) -> str:
        others = counted(self.count - 1, f"more {self.noun}")
        return f"{self.first} and {others}" if self.count > 1 else str(self.first)


class Notice(Statement):
    message: str
    remedy: str
    text, fix = "{message}", "{remedy}"


class CouldNotRun(Notice):
    """The command itself failed, which says nothing about the model."""


class DoesNotLoad(Statement):
    side: str
    failure: Failure
    text, fix = "{side} does not load the model. It {failure}", "{failure.hint}"


class NeitherLoads(DoesNotLoad):
    text = "Neither side loads the model. {side} {failure}"


class DoesNotRun(Statement):
    cases: Cases
    failures: Mapping[str, Failure]
    generated: bool

    def __str__(self) -> str:
        said = (f"{side} {failure}".rstrip(".") + "." for side, failure in self.failures.items())
        return f"In {self.cases}, {' '.join(said)}"

    @property
    def hint(self) -> str:
        both = "Both sides fail, so the fault is in the inputs or the engine, and not in Java."
        steer = " Steer generated inputs with --dim and --range, or give --inputs."
        return both + steer * self.generated


class Differs(Statement):
    output: str
    cases: Cases
    difference: Difference
    sides: tuple[str, str]

    def __str__(self) -> str:
        how = self.difference.describe(*(f"in {side}" for side in self.sides))
        return f"Output {self.output!r} differs in {self.cases}: {how}."


class NotAsRecorded(Statement):
    output: str
    cases: Cases
    difference: Difference

    def __str__(self) -> str:
        how = self.difference.describe("here", "in the recording")
        return f"Output {self.output!r} is not as recorded in {self.cases}: {how}."


class RandomByDesign(Statement):
    output: str
    operators: str
    text = "Output {output!r} is random by design: it depends on {operators}."
    fix = "Give --inputs that turn the noise off, or export the model with noise as an input."


class CasesDoNotFit(Statement):
    cases: Cases
    why: str
    text = "The model cannot take {cases}. {why}"
    fix = "Give the inputs as the model declares them."


class RowsDoNotFit(Statement):
    rows: Cases
    fault: str
    text, fix = "{fault} in {rows}.", "Those rows were left out. Mend or filter them."


class NotCompared(Statement):
    what: str
    why: str
    remedy: str
    text, fix = "Left out, because {why}: {what}.", "{remedy}"


class Abandoned(Statement):
    lost_workers: int
    text = "The remaining cases were left out after {lost_workers} lost workers."
    fix = "See the other findings first."


class InputDiffers(Statement):
    name: str
    run: str
    case: str
    found: str
    remedy: str
    text, fix = "Input {name!r} differs between {run} and {case}. Found {found}.", "{remedy}"
