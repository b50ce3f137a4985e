"""A mistake that has been named."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Mistake:
    kind: str
    """Its short name. Cases with the same kind share one finding."""
    detail: str
    hint: str
