"""One run's worth of inputs."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

from qavren_jvm.dtypes import Array
from qavren_jvm.parity.statistics import RowTally


@dataclass(frozen=True)
class Case:
    name: str
    feed: Mapping[str, Any]
    origin: Literal["given", "generated", "edge"] = "given"
    recorded: Mapping[str, Any] | None = None
    """The outputs that a Java application got for this feed."""
    caveat: str | None = None
    """Why a replay may not give the recorded outputs even on the same machine."""

    @property
    def outputs(self) -> tuple[str, ...] | None:
        return tuple(self.recorded) if self.recorded else None

    def with_feed(self, feed: Mapping[str, Any]) -> Self:
        return replace(self, feed=feed)


@dataclass(frozen=True)
class TableRows:
    """A stretch of a table. Positions count from its start."""

    cases: list[tuple[Case, Array]]
    """Each with the positions of its rows. A case that fills a fixed batch has spare rows last."""
    tally: RowTally
    key_of: Callable[[int], Any]
