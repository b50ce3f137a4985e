"""What a source of inputs yields: cases, stretches of a table, and what it had to leave out."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, TypeAlias

from qavren_jvm._model import Array, Feed
from qavren_jvm._report import RowTally


class Origin(Enum):
    GIVEN = auto()
    GENERATED = auto()
    EDGE = auto()
    """Generated, with values that a service may never meet. It is no evidence for a pass."""


@dataclass(frozen=True, eq=False)
class Case:
    """The inputs of one run."""

    name: str
    feed: Feed
    origin: Origin = Origin.GIVEN
    outputs: tuple[str, ...] | None = None
    """The outputs to ask for, if not all."""
    expected: Mapping[str, Any] | None = None
    """The outputs that came with the inputs, as in a `test_data_set_N` folder."""
    recorded: Mapping[str, Any] | None = None
    """The outputs that an application got for this feed."""
    recorded_in_python: bool = False
    caveat: str | None = None
    """Why a replay may not give the recorded outputs even on the same machine."""
    is_batch: bool = False
    """One of the many runs of a table, for which a side may give its maps as a `MapTable`."""


class Batching(Enum):
    FREE = auto()
    """The cases may be cut into smaller ones."""
    CHOSEN = auto()
    """The user has chosen their size."""
    FIXED = auto()
    """The model takes no other size. A case that is short of rows has spare ones last."""


@dataclass(frozen=True)
class TableRows:
    """A stretch of a table. Positions count from its start."""

    cases: list[tuple[Case, Array]]
    """Each with the positions of its rows."""
    tally: RowTally
    key_of: Callable[[int], Any]
    batching: Batching


@dataclass(frozen=True)
class LeftOut:
    """A file, or part of one, that was given and could not be compared."""

    what: str
    why: str
    """A phrase that can follow "because"."""
    remedy: str
    is_data: bool = True
    """Whether it is surely meant as inputs, which makes leaving it out an error."""


Given: TypeAlias = Case | TableRows | LeftOut
