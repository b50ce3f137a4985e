"""One run's worth of inputs."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from qavren_jvm._model import Array
from qavren_jvm._report import RowTally


@dataclass(frozen=True, eq=False)
class Case:
    name: str
    feed: Mapping[str, Any]
    origin: Literal["given", "generated", "edge"] = "given"
    recorded: Mapping[str, Any] | None = None
    """The outputs that a Java application got for this feed."""
    caveat: str | None = None
    """Why a replay may not give the recorded outputs even on the same machine."""
    outputs: tuple[str, ...] | None = None
    """The outputs to ask for, if not all."""


@dataclass(frozen=True)
class TableRows:
    """A stretch of a table. Positions count from its start."""

    cases: list[tuple[Case, Array]]
    """Each with the positions of its rows. A case that fills a fixed batch has spare rows last."""
    tally: RowTally
    key_of: Callable[[int], Any]
