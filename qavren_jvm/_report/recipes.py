"""The steps from a model's raw output to a result, and the mistake of taking another one."""

from enum import StrEnum
from typing import NamedTuple

from qavren_jvm._report.statement import Statement
from qavren_jvm._text import counted


class Layout(StrEnum):
    STORED = "as it is stored"
    TRANSPOSED = "transposed"
    RESHAPED = "reshaped, not transposed"
    MISREAD = "as if its last two axes were stored the other way round"
    CHANNELS_LAST = "with its first axis moved last"
    CHANNELS_FIRST = "with its last axis moved first"


class Pooling(StrEnum):
    NONE = "every token"
    FIRST = "the first token"
    MEAN = "the mean of all tokens"
    MASKED_MEAN = "the masked mean of the tokens"
    MAX = "the maximum of all tokens"
    MASKED_MAX = "the masked maximum of the tokens"
    LAST = "the last token"


class Activation(StrEnum):
    NONE = "no activation"
    SOFTMAX = "softmax"
    SIGMOID = "sigmoid"
    LOG_SOFTMAX = "log-softmax"


class Recipe(NamedTuple):
    """The steps, in the order in which they are taken."""

    output: str
    layout: Layout = Layout.STORED
    pooling: Pooling = Pooling.NONE
    activation: Activation = Activation.NONE
    normalised: bool = False
    best_only: bool = False
    """Whether the result is the largest values, in descending order."""

    @property
    def steps(self) -> int:
        return len(self.unlike(Recipe(self.output)))

    def unlike(self, other: "Recipe") -> list[str]:
        """The steps that differ. Another output has another shape, which explains two of them."""
        steps = [name for name in self._fields if getattr(self, name) != getattr(other, name)]
        implied = ("layout", "pooling") if "output" in steps else ()
        return [step for step in steps if step not in implied]

    def deed(self, step: str) -> str:
        return {
            "output": f"reads the output {self.output!r}",
            "layout": f"reads {self.output!r} {self.layout}",
            "pooling": f"takes {self.pooling}",
            "activation": f"applies {self.activation}",
            "normalised": "scales it to length 1" if self.normalised else "leaves its length",
            "best_only": "sorts the largest first" if self.best_only else "keeps the model's order",
        }[step]

    def __str__(self) -> str:
        steps = self.unlike(Recipe(self.output))
        return ", then ".join(map(self.deed, steps if "layout" in steps else ["output", *steps]))


_MISTAKES = {
    "output": "Another output",
    "layout": "Another layout",
    "pooling": "Another pooling",
    "activation": "Another activation",
    "normalised": "L2 normalisation on one side",
    "best_only": "Another order",
}


class OtherStep(Statement):
    part: str
    step: str
    java: Recipe
    python: Recipe
    effect: Statement

    def __str__(self) -> str:
        deeds = f"Java {self.java.deed(self.step)}, and Python {self.python.deed(self.step)}"
        return f"{_MISTAKES[self.step]} in {self.part!r}: {deeds}. {self.effect}"

    @property
    def hint(self) -> str:
        return f"Make the two alike. To give Java's results, Python {self.java.deed(self.step)}."


class Recomputed(Statement):
    side: str
    recipe: Recipe | None
    samples: int

    def __str__(self) -> str:
        if self.recipe is None:
            return f"{self.side}'s result is none of the usual reductions of its raw outputs."
        samples = counted(self.samples, "sample")
        return f"Recomputed from its raw outputs in {samples}: {self.side} {self.recipe}."
