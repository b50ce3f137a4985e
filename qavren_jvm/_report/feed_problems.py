"""How what Java fed can differ from what Python feeds."""

import math
from collections.abc import Mapping, Sequence
from typing import ClassVar

from qavren_jvm._report.figures import Difference
from qavren_jvm._report.problems import Cases, Failure, Inconclusive
from qavren_jvm._report.statement import Statement
from qavren_jvm._text import counted


class Unrunnable(Statement):
    side: str
    failure: Failure
    text = "It matters: the model cannot run what {side} feeds. It {failure}"


class Effect(Statement):
    rows: int
    outputs: Mapping[str, Difference]
    changed_rows: int
    """In which a label or the top class is another."""
    is_pooled: bool

    def __str__(self) -> str:
        tried = f"in {counted(self.rows, 'row')} tried"
        moved = {name: found for name, found in self.outputs.items() if not found.agrees}
        if not moved:
            return f"The outputs stay within tolerance {tried}."
        name, worst = max(moved.items(), key=lambda item: item[1].relative_error or 0)
        if worst.mismatch or worst.relative_error in (None, math.inf):
            return (
                f"It matters: {tried}, {name!r} changes: {worst.describe('in Java', 'in Python')}."
            )
        what = f"the mean of {name!r} over its positions" if self.is_pooled else repr(name)
        said = f"Its effect {tried}: {what} moves by a relative error of {worst.relative_error:.2g}"
        if worst.min_cosine is not None:
            said += f", to a cosine of {worst.min_cosine:.4f}"
        if self.changed_rows or any(found.holds_scores for found in self.outputs.values()):
            said += f", and the top class changes in {self.changed_rows or 'none'}"
        return f"{said}."


class InputDiffers(Statement):
    name: str
    rows: Cases
    found: str
    remedy: str
    effect: Statement | None
    kind: str | None = None
    """Of the mistake, if it has a name."""

    def __str__(self) -> str:
        said = f"Input {self.name!r} differs in {self.rows}. Found {self.found}."
        return f"{said} {self.effect}" if self.effect else said

    @property
    def hint(self) -> str:
        return self.remedy


class OtherInputNames(Statement):
    java: Sequence[str]
    python: Sequence[str]
    text, fix = "Java feeds {java}, but Python feeds {python}.", "Feed the same inputs."


class Unpaired(Statement):
    side: str
    rows: Cases
    text = "Only {side} has {rows}, so nothing was compared there."
    fix = "Give both sides the same samples, and record with limits that take them all."


class NothingPaired(Inconclusive):
    model: str
    text = "No run of {model} could be paired with any of Python's inputs."
    fix = "Give inputs of the model that Java ran, or record Python with the same samples."


class OtherModel(Statement):
    java: str
    python: str
    text = "The sides loaded different files: SHA-256 {java:.12} in Java, {python:.12} in Python."
    fix = "Load the same file on both sides."


class RowOutputsDiffer(Statement):
    output: str
    java: str
    python: str
    difference: Difference
    within_noise: bool
    opening: ClassVar[str]

    def __str__(self) -> str:
        how = self.difference.describe("in Java", "in Python")
        said = (
            f"{self.opening}: {self.output!r} differs between {self.java} and {self.python}: {how}."
        )
        if error := self.difference.relative_error:
            said += f" The relative error is {error:.2g}"
            said += ", which is within the model's own noise." if self.within_noise else "."
        return said


class BatchingMatters(RowOutputsDiffer):
    opening = "Java's batching gives other outputs than Python's"
    fix = "Run the same batches, padded alike, on both sides, or run one row at a time."


class RecordedOutputsDiffer(RowOutputsDiffer):
    opening = "The same row gave other outputs when it was recorded"
    fix = "Load the same model file on both sides, with the same options, version and providers."
