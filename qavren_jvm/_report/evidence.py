"""What was tried to find a cause, and the fix that follows from what worked."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from qavren_jvm._options import SessionOptions
from qavren_jvm._report.statement import Statement


class SameOptions(Statement):
    side: str
    options: SessionOptions
    text = "With {side}'s options on both sides"
    fix = "Use the same options on both sides. {side} has {options!r}."


class RepairedBinding(Statement):
    text = "With the binding repaired"
    fix = (
        "Java's API alters or refuses a value on its way. `qavren-jvm check` says how to avoid "
        "that; the 'jvm' backend is not affected."
    )


class OtherJar(Statement):
    version: str
    tested: str
    text = "With the {version} jar"
    fix = "Run one version on both sides: the {version} jar in Java, or onnxruntime=={tested}."


class PlainestOptions(Statement):
    text = "At NO_OPT and SEQUENTIAL on both sides"
    fix = "It arises in graph optimisation or parallel execution; --sweep shows where."


class Experiment(Statement):
    change: Statement
    agreed: bool

    def __str__(self) -> str:
        return f"{self.change}: {'they agree' if self.agreed else 'they still disagree'}."


class Steady(Statement):
    runs: int
    text = "Each side agrees with itself over {runs} runs."
    fix = "The same jar, options and inputs give other numbers here. Replay on that processor."


class Unsteady(Statement):
    side: str
    text = "{side} disagrees with itself."
    fix = "Seed or remove the model's random operators, or run it on one thread."


class Untested(Statement):
    what: str
    why: str
    text = "{what} could not be tested. {why}"


class Unexplained(Statement):
    fix = "--locate names the node; --save-failures keeps the inputs for a bug report."


class Proof(StrEnum):
    """How the node of a `Location` was shown to be at fault."""

    ALONE = "Given identical inputs, this node alone differs."
    MAGNIFIED = (
        "Given identical inputs, this node differs within tolerance. The error first passes the "
        "tolerance at {}."
    )
    FUSED = "Exposing this node's result, which prevents its fusion, removes the difference."
    FUSED_AFTER = FUSED + " Earlier, {} differs on its own, within tolerance."
    FUSED_BEFORE = (
        "The difference first shows here, but this node agrees when run alone. It arises in a "
        "fusion before this node, which exposing tensors prevents."
    )


@dataclass(frozen=True)
class Location:
    """The node in which a difference arises."""

    node: str
    op_type: str
    tensor: str
    proof: Proof
    other_node: str = ""

    @property
    def fused(self) -> bool:
        return self.proof not in (Proof.ALONE, Proof.MAGNIFIED)

    @property
    def explanation(self) -> str:
        return self.proof.format(self.other_node)

    def as_data(self) -> dict[str, Any]:
        keys = ("node", "op_type", "tensor", "fused", "explanation")
        return {key: getattr(self, key) for key in keys}
