"""What a comparison of whole pipelines finds, besides what it finds in their recordings."""

import math
from collections.abc import Sequence
from enum import Enum

from qavren_jvm._report.figures import Difference
from qavren_jvm._report.problems import Cases, Failure, FailureKind, Inconclusive
from qavren_jvm._report.statement import Statement
from qavren_jvm._text import counted


class Effect(Statement):
    """What a difference does to the results."""

    samples: Cases
    differences: Sequence[Difference]

    def __str__(self) -> str:
        if not self.samples.count:
            return "The results agree all the same."
        said = f"The results differ in {self.samples}"
        cosines = [each.min_cosine for each in self.differences if each.min_cosine is not None]
        errors = [each.relative_error for each in self.differences if each.relative_error]
        if errors:
            said += f", by a relative error of up to {max(errors):.2g}"
        if cosines:
            said += f"; the worst cosine is {math.floor(min(cosines) * 1e4 + 0.01) / 1e4:.4f}"
        if scores := [each for each in self.differences if each.holds_scores]:
            flips = sum(each.top_class_flips for each in scores)
            said += f"; the top class changes in {counted(flips, 'row')}"
        return f"{said}."


class ResultDiffers(Statement):
    part: str
    difference: Difference
    effect: Effect
    fix = "No known mistake explains it. Compare the code that follows the run on each side."

    def __str__(self) -> str:
        return (
            f"In {self.part!r}, {self.difference.describe('in Java', 'in Python')}. {self.effect}"
        )


class ResultFollows(ResultDiffers):
    fix = (
        "The code after the run agrees, but a small difference before it is enough to change this "
        "result. Remove that difference, or leave out the samples that lie on a boundary."
    )


class ResultUndecided(ResultDiffers, Inconclusive):
    fix = (
        "The raw outputs differ too, and no control run could show whether that is all. Run Python "
        "on the jar's version with --wheel-version, or state --atol and --rtol."
    )


class JavasOutputs(Statement):
    text = "With Java's raw outputs handed to Python's function"


class SampleFails(Statement):
    side: str
    samples: Cases
    failure: Failure
    """Of the first sample."""

    def __str__(self) -> str:
        first = "On the first, it" if self.samples.count > 1 else "It"
        how = f"threw {self.failure.detail}" if self._threw else str(self.failure)
        return f"{self.side} gives no result for {self.samples}. {first} {how.rstrip('.')}."

    @property
    def _threw(self) -> bool:
        return self.failure.kind is FailureKind.REFUSED

    @property
    def hint(self) -> str:
        if self.failure.kind is FailureKind.HUNG:
            return "If it is only slow, raise --timeout."
        return self.failure.hint or "The other side gives a result. Treat such samples alike."


class BothFail(Statement):
    samples: Cases
    java: Failure
    python: Failure
    fix = "Those samples were not compared. Mend or remove them."
    text = (
        "Neither side gives a result for {samples}. Java: {java.detail}. Python: {python.detail}."
    )


class NoRun(Inconclusive):
    side: str
    text = "{side}'s pipeline made no run of a model that could be recorded."
    fix = "Name the function that runs the model, with ONNX Runtime in its own process."


class NoResult(Inconclusive):
    text = "No sample gave a finite number or a string on both sides, so nothing is proved."
    fix = "Return the result from both functions, and give samples on which they work."


class TextChange(Enum):
    """Each with its name, and how Python makes it."""

    TURKISH = "the case rules of a Turkish locale", 'text.replace("I", "ı").replace("İ", "i")'  # noqa: RUF001
    NFC = "Unicode normalisation NFC", 'unicodedata.normalize("NFC", text)'
    NFD = "Unicode normalisation NFD", 'unicodedata.normalize("NFD", text)'
    NFKC = "Unicode normalisation NFKC", 'unicodedata.normalize("NFKC", text)'
    NFKD = "Unicode normalisation NFKD", 'unicodedata.normalize("NFKD", text)'
    LOWER = "lower case", "text.lower()"


_IN_JAVA = {
    TextChange.TURKISH: 'toLowerCase(Locale.forLanguageTag("tr"))',
    TextChange.LOWER: "toLowerCase(Locale.ROOT)",
}


class TextIsChanged(Statement):
    side: str
    other: str
    change: TextChange
    samples: Cases
    effect: Effect
    text = (
        "{side} applies {change.value[0]} and {other} does not, which gives other tokens in "
        "{samples}. {effect}"
    )

    @property
    def hint(self) -> str:
        is_locale = self.change is TextChange.TURKISH
        if self.side == "Java":
            same = f"To give Java's results, start Python's function with {self.change.value[1]}."
            return same + " If Java should not, use toLowerCase(Locale.ROOT)." * is_locale
        form = f"Normalizer.normalize(text, Normalizer.Form.{self.change.name})"
        call = _IN_JAVA.get(self.change, form)
        return f"Take that step out of Python's function, or start Java's method with {call}."


class ChangedText(Statement):
    side: str
    other: str
    text = "With the text changed so for {other}: it feeds the tensors that {side} feeds."
