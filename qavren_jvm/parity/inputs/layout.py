"""Which columns of a table feed which inputs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from qavren_jvm._frozen import FrozenMap
from qavren_jvm._model import Signature
from qavren_jvm._options import Declared, Flag, option, parsing
from qavren_jvm.errors import InputError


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

    def key_column(self, names: Sequence[str]) -> str | None:
        return None if self.key is None else _require(self.key, names)

    def columns_of(self, signature: Signature, names: Sequence[str]) -> Mapping[str, list[str]]:
        """By the user's word, else by name, else all columns for a model's only input."""
        if unknown := self.columns.keys() - signature.inputs.keys():
            raise InputError(
                f"Columns are given for {sorted(unknown)}, but the inputs are "
                f"{list(signature.inputs)}."
            )
        key, chosen = self.key_column(names), {}
        others = [name for name in names if name != key]
        for name, info in signature.inputs.items():
            if name in self.columns:
                chosen[name] = [_require(column, names) for column in self.columns[name]]
            elif (
                len(signature.inputs) == 1
                and info.shape[1:] == (len(others),)
                and not _find(name, names)
            ):
                chosen[name] = [_require(column, names) for column in others]
            else:
                chosen[name] = [_require(name, names, f" for the input of {info}")]
        return chosen


def _find(wanted: str, names: Sequence[str]) -> list[str]:
    alike = [name for name in names if name.strip().casefold() == wanted.strip().casefold()]
    return [name for name in alike if name == wanted] or alike


def _require(wanted: str, names: Sequence[str], purpose: str = "") -> str:
    if len(found := _find(wanted, names)) != 1:
        raise InputError(
            f"The table has {len(found) or 'no'} columns named {wanted!r}{purpose}; "
            f"it has {list(names)}.",
            hint="Name an input's columns with --columns INPUT=A,B,C, and an id with --key.",
        )
    return found[0]
