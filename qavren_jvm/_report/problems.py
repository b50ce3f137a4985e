"""What can go wrong in a comparison."""

from collections.abc import Mapping, Sequence
from enum import StrEnum
from typing import ClassVar

from qavren_jvm._report.figures import Difference
from qavren_jvm._report.statement import Statement
from qavren_jvm._text import counted, listed
from qavren_jvm.errors import QavrenError, Reason

_MOST_NAMED = 5
_LOAD_FIXES: dict[Reason | None, str] = {
    Reason.UNKNOWN_OPERATOR: "Give the operator's library with --custom-op-library FILE. In Java, "
    "call registerCustomOpLibrary(path) on the session's options.",
    Reason.MISSING_LOCALE: "Create that locale wherever the model runs, in Java too: on Debian, "
    "`apt-get install locales` and `localedef -i en_US -f UTF-8 en_US.UTF-8`. Or set the locale of "
    "each StringNormalizer to C.UTF-8, as skl2onnx's option {'locale': 'C.UTF-8'} does.",
}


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
    """The first few by name, of `count` in all."""

    first: Sequence[object]
    count: int
    noun: str = "case"

    def __str__(self) -> str:
        names = [str(each) for each in self.first[:_MOST_NAMED]]
        if others := self.count - len(names):
            names.append(counted(others, f"more {self.noun}"))
        return listed(names)


class Notice(Statement):
    message: str
    remedy: str
    text, fix = "{message}", "{remedy}"


class CouldNotRun(Notice):
    """The command itself failed, which says nothing about the model."""


class Several(Statement):
    """Problems with one cause and one fix."""

    problems: Sequence[Statement]

    def __str__(self) -> str:
        return " ".join(map(str, self.problems))

    @property
    def hint(self) -> str:
        return self.problems[0].hint


class DoesNotLoad(Statement):
    side: str
    failure: Failure
    text = "{side} does not load the model. It {failure}"

    @property
    def hint(self) -> str:
        return _LOAD_FIXES.get(self.failure.reason) or self.failure.hint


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
    """`sides` says where each of two values was found, such as "in Java"."""

    output: str
    cases: Cases
    difference: Difference
    sides: tuple[str, str]
    others: Sequence[str] = ()
    """Outputs that differ less, for the same cause."""
    verb: ClassVar[str] = "differs"

    def __str__(self) -> str:
        found, others = self.difference, list(map(repr, self.others))
        how = found.describe(*self.sides, str(self.cases.first[0]))
        said = f"Output {self.output!r} {self.verb} in {self.cases}: {how}."
        if found.noise is not None:
            said += f" {self._against_noise(found.relative_error or 0.0, found.noise)}"
        if others:
            said += f" The same goes for {Cases(others, len(others), 'output')}."
        return said

    def _against_noise(self, error: float, noise: float) -> str:
        figures = f"The relative error is {error:.2g}, and the model's own noise is {noise:.2g}."
        if self.difference.within_noise:
            return f"{figures} That is within the noise, but a fault of this size could hide there."
        if error <= noise:
            return f"{figures} Some elements are further off than the noise moves them."
        return figures


class NotAsRecorded(Differs):
    verb = "is not as recorded"


class NotAsExpected(Differs):
    verb = "misses the expected output on both sides"
    fix = "Java is not at fault. Export the model again, or make the expected outputs from it."


class LevelsDiffer(Differs):
    verb = "depends on the options"
    fix = (
        "Run the same level and mode everywhere, and validate the model there. --opt-level NO_OPT, "
        "or setOptimizationLevel(OptLevel.NO_OPT) in Java, runs the graph as it was exported."
    )


class UnusableReference(Statement):
    why: str
    text = "The distances from the reference are unknown. {why}"
    fix = "The reference must take the same inputs, and give outputs with the same names."


class Inconclusive(Statement):
    """A problem that leaves the verdict open."""


class RandomByDesign(Inconclusive):
    output: str
    operators: str
    text = "Output {output!r} is random by design: it depends on {operators}."
    fix = "Give --inputs that turn the noise off, or export the model with noise as an input."


class Swamped(Inconclusive):
    output: str
    error: float
    noise: float
    text = (
        "Noise swamps the output {output!r}: the sides differ by a relative error of {error:.2g}, "
        "and one bit of each weight moves it by {noise:.2g}."
    )
    fix = "Give real --inputs, on which the model is stable, or state --atol and --rtol."


class DoesNotRepeat(Inconclusive):
    problem: Statement
    text = "{problem} That did not repeat when it was run again."
    fix = "Compare again. If it returns, look for what else ends or starves the processes."


class NoEvidence(Statement):
    outputs: Cases
    text = "No ordinary case gave a finite element of {outputs}, so agreement there proves nothing."
    fix = "Give real --inputs, or steer the generated ones with --dim and --range."


class NothingToCompare(NoEvidence, Inconclusive):
    """No output has any evidence."""


class Constant(NoEvidence):
    text = "The generated inputs barely test the model: {outputs} stayed almost constant."


class NearZero(NoEvidence):
    largest: float
    text = (
        "The generated inputs barely test the model: {outputs} stayed near zero, to {largest:.2g}."
    )


class Explodes(NearZero):
    text = "The generated inputs barely test the model: {outputs} exploded, to {largest:.2g}."


class FlipsWithinTolerance(Statement):
    output: str
    flips: int
    rows: int
    text = (
        "Output {output!r} is within the tolerance, but its scores lie so close together that the "
        "top class differs in {flips:,} of {rows:,} rows."
    )
    fix = "State a tighter --atol and --rtol, and the cause will be searched for."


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


class Abandoned(Inconclusive):
    text = "The remaining inputs were left out, after too many had failed."
    fix = "See the other findings first."
