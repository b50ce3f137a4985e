"""Which columns of a table feed which inputs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from qavren_jvm._frozen import FrozenMap
from qavren_jvm._model import STRING, Signature
from qavren_jvm._options import Declared, Flag, option, parsing
from qavren_jvm.errors import InputError
from qavren_jvm.parity.inputs.notes import Notes, quoted, some_of


@dataclass(frozen=True, kw_only=True, eq=False)
class TableLayout(Declared):
    """Tables."""

    columns: Any = option(
        parsing.by_name(parsing.many(parsing.text)),
        FrozenMap(),
        flag=Flag("that feed an input", "INPUT=A[,B...]", convert=lambda text: text.split(",")),
    )
    key: str | None = option(parsing.text, flag=Flag("names a row in the report", "COLUMN"))
    batch_size: int | None = option(parsing.count, flag=Flag("of each run", "ROWS"))

    def wanted(self, signature: Signature) -> "Wanted":
        if unknown := self.columns.keys() - signature.inputs.keys():
            raise InputError(
                f"Columns are given for {sorted(unknown)}, but the inputs are "
                f"{list(signature.inputs)}."
            )
        names = [column for name in signature.inputs for column in self.columns.get(name, [name])]
        keys = [] if self.key is None else [self.key]
        all_names = frozenset(map(plain, names + keys))
        if len(signature.inputs) == 1 and not self.columns:
            (info,) = signature.inputs.values()
            width, *further = info.shape[1:] or (1,)
            if isinstance(width, int) and not further:
                return Wanted(all_names, width, info.value_type.element is STRING)
        return Wanted(all_names)


@dataclass(frozen=True)
class Wanted:
    """What a model looks for in a table, by which a CSV file's header can be recognised."""

    names: frozenset[str]
    width: int | None = None
    """How many columns its only input can take by position, whatever their names."""
    is_text: bool = False
    """Whether that input takes text, which looks just like a header."""


class Header:
    """Finds a table's columns by name, in any letter case unless that is ambiguous."""

    def __init__(self, names: Sequence[str]) -> None:
        self.names = names
        self._positions: dict[str, list[int]] = {}
        for position, name in enumerate(names):
            self._positions.setdefault(plain(name), []).append(position)

    def __contains__(self, name: str) -> bool:
        return plain(name) in self._positions

    def position(self, name: str, purpose: str = "") -> int:
        alike = self._positions.get(plain(name), [])
        found = [each for each in alike if self.names[each] == name] or alike
        if len(found) != 1:
            raise InputError(
                f"The table has {len(found) or 'no'} columns named {name!r}{purpose}; "
                f"it has {some_of([quoted(each) for each in self.names])}.",
                hint="Name an input's columns with --columns INPUT=A,B,C, and an id with --key.",
            )
        return found[0]


class ColumnChooser:
    """Chooses the columns of one table after another, so that they all agree."""

    def __init__(self, signature: Signature, layout: TableLayout, notes: Notes) -> None:
        self._inputs, self._layout, self._notes = signature.inputs, layout, notes
        self.wanted = layout.wanted(signature)
        self._first_order: list[str] = []

    def key(self, header: Header) -> int | None:
        return None if self._layout.key is None else header.position(self._layout.key)

    def columns(self, header: Header) -> dict[str, list[int]]:
        """By the user's word, else by name, else all columns for a model's only input."""
        key, chosen = self.key(header), {}
        others = [each for each in range(len(header.names)) if each != key]
        for name, info in self._inputs.items():
            if name in self._layout.columns:
                chosen[name] = [header.position(each) for each in self._layout.columns[name]]
            elif len(others) == self.wanted.width and name not in header:
                chosen[name] = self._in_first_order(header, others)
            else:
                chosen[name] = [header.position(name, f" for the input of {info}")]
        return chosen

    def _in_first_order(self, header: Header, positions: list[int]) -> list[int]:
        names = [header.names[each] for each in positions]
        first = self._first_order = self._first_order or names
        ours, theirs = list(map(plain, names)), list(map(plain, first))
        shared = set(theirs)
        if all(our == their or our not in shared for our, their in zip(ours, theirs, strict=True)):
            return positions
        if sorted(ours) != sorted(theirs):
            raise InputError(
                f"Its columns are {some_of(names)}, but an earlier table's are {some_of(first)}.",
                hint="Give all the tables the same columns.",
            )
        self._notes.add(
            "the order of columns",
            "The tables have their columns in different orders. All are fed in that of the first.",
        )
        return [header.position(name) for name in first]


def plain(name: str) -> str:
    return name.strip().casefold()
