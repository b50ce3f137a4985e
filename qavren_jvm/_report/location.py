"""The node in which a difference arises, and how that was shown."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any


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
