"""A side of a comparison, and the interface of whatever runs one."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Protocol, TypeAlias

from qavren_jvm._backends import BackendName
from qavren_jvm._model import Signature
from qavren_jvm._options import SessionOptions
from qavren_jvm._report import Failure
from qavren_jvm.parity.inputs.case import Case

Outcome: TypeAlias = dict[str, Any] | Failure


@dataclass(frozen=True, eq=False)
class Side:
    """Everything that decides a run's outputs, besides the inputs and the machine."""

    name: str
    model: Path | bytes
    backend: BackendName
    options: SessionOptions
    runtime: Path | None = None
    """The jar, or the folder of a wheel. None is the installed wheel."""
    classpath: tuple[Path, ...] = ()
    is_reference: bool = False
    """Another model, whose floats may have another precision."""


class Pair(NamedTuple):
    """The side under test, and the one that it should agree with."""

    actual: Side
    expected: Side


class Runner(Protocol):
    """Each method works on all of its sides at once. They must have different names."""

    def versions(self, sides: Sequence[Side]) -> list[str]: ...

    def load(self, sides: Sequence[Side]) -> list[Signature | Failure]:
        """Load afresh."""

    def run(self, sides: Sequence[Side], case: Case) -> list[Outcome]:
        """Load only where a side is another than at the last call."""

    def at_version(self, side: Side, version: str | None) -> Side:
        """The side on another release, or on the default one. Raises if that cannot be had."""

    def wheel_versions(self) -> list[str]:
        """The releases that Python's side can run on, oldest first."""

    def release(self, side: Side) -> None:
        """Free what a side holds. It can still be used again."""


def failures_of(sides: Sequence[Side], replies: Sequence[object]) -> dict[str, Failure]:
    pairs = zip(sides, replies, strict=True)
    return {side.name: reply for side, reply in pairs if isinstance(reply, Failure)}
