"""The user's own inputs. Every feed, file and row becomes a case, or is listed as left out."""

import os
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from qavren_jvm._model import Signature
from qavren_jvm.errors import InputError, UnsupportedError
from qavren_jvm.parity.inputs import feed_files, folders
from qavren_jvm.parity.inputs.case import Case, Given, LeftOut, TableRows
from qavren_jvm.parity.inputs.folders import Entry, Kind
from qavren_jvm.parity.inputs.notes import Notes, some_of
from qavren_jvm.parity.inputs.omissions import as_error, grouped, left_out_for
from qavren_jvm.parity.inputs.reading_ahead import read_ahead
from qavren_jvm.parity.inputs.tables.layout import TableLayout

if TYPE_CHECKING:
    from qavren_jvm.parity.inputs.tables.reader import TableReader

_FORMATS = ".npz, .npy, .json, .parquet, .csv, or a folder of these or of test_data_set_N"


def read(inputs: Any, signature: Signature, layout: TableLayout, notes: Notes) -> Iterator[Given]:
    """What was left out comes last. If that is everything, its first reason is raised instead."""
    reader, found = _Reader(signature, layout, notes), False
    left_out: list[LeftOut] = []
    for each in reader.read(inputs):
        if isinstance(each, LeftOut):
            left_out.append(each)
        else:
            found = True
            yield each
    left_out = grouped(left_out)
    reasons = [each for each in left_out if each.is_data] + reader.empty_tables
    if reasons and not found:
        raise as_error(reasons[0])
    yield from left_out


def is_table(inputs: Any) -> bool:
    return hasattr(inputs, "__arrow_c_stream__") or "pyarrow._dataset" in type(inputs).__module__


class _Reader:
    def __init__(self, signature: Signature, layout: TableLayout, notes: Notes) -> None:
        self._signature, self._layout, self._notes = signature, layout, notes
        self.empty_tables: list[LeftOut] = []
        """Spark writes these for its empty partitions. They matter only if there is no other."""

    def read(self, inputs: Any) -> Iterator[Given]:
        if isinstance(inputs, str | os.PathLike):
            yield from self._path(Path(inputs), alone=True)
        elif is_table(inputs):
            yield from self._table(self._tables.from_memory(inputs), "the table")
        elif isinstance(inputs, Mapping | np.ndarray):
            yield Case("the given feed", feed_files.as_feed(inputs, self._signature))
        elif isinstance(inputs, Iterable):
            for index, each in enumerate(inputs):
                if isinstance(each, str | os.PathLike):
                    yield from self._path(Path(each), alone=False)
                else:
                    yield Case(f"feed {index}", feed_files.as_feed(each, self._signature))
        else:
            raise InputError(f"Inputs are feeds, files or a table, not {type(inputs).__name__}.")

    def _path(self, path: Path, alone: bool) -> Iterator[Given]:
        if not os.path.lexists(path):
            raise InputError(f"{path} does not exist.", hint=f"Give {_FORMATS}.")
        holds_data = False
        others: list[str] = []
        for entry in folders.entries(path):
            # Two folders of a list may well have files of the same names.
            name = _short_name(entry.path, path) if alone else str(entry.path)
            for each in self._entry(entry, name, is_inside=entry.path != path):
                if isinstance(each, LeftOut) and not each.is_data:
                    others.append(each.what)
                else:
                    holds_data = True
                yield each
            holds_data |= entry.kind in (Kind.CSV, Kind.PARQUET)  # even if it has no rows
        if not holds_data:
            only = f", only {some_of(others)}" if others else ""
            yield LeftOut(str(path), f"it holds no inputs{only}", f"Give {_FORMATS}.")

    def _entry(self, entry: Entry, name: str, is_inside: bool) -> Iterator[Given]:
        """A file that the user has named is surely meant as inputs. One in a folder may not be."""
        path, signature = entry.path, self._signature
        try:
            match entry.kind:
                case _ if entry.problem:
                    why = f"it cannot be opened: {entry.problem.strerror}"
                    yield LeftOut(name, why, "Check its permissions, and where any link leads.")
                case Kind.NUMPY:
                    yield feed_files.from_numpy(path, name, signature)
                case Kind.JSON:
                    yield from self._json(path, name, is_inside)
                case Kind.DATA_SET:
                    yield from feed_files.from_data_set(path, name, signature)
                case Kind.CSV:
                    yield from self._table(read_ahead(self._tables.from_csv(path, name)), name)
                case Kind.PARQUET:
                    yield from self._table(read_ahead(self._tables.from_parquet(path, name)), name)
                case Kind.HIDDEN:
                    why = "the path is hidden by a name that starts with a dot or an underscore"
                    yield LeftOut(name, why, "To compare it, give its own path.", is_data=False)
                case Kind.OTHER if is_inside and path.suffix.lower() in (".onnx", ".ort"):
                    pass  # ONNX's own layout keeps the model beside its inputs
                case Kind.UNKNOWN_PART | Kind.OTHER:
                    is_data = entry.kind is Kind.UNKNOWN_PART or not is_inside
                    yield LeftOut(
                        name, "the format is not known", f"Inputs are {_FORMATS}.", is_data
                    )
        except InputError as error:
            yield left_out_for(name, error)

    def _json(self, path: Path, name: str, is_inside: bool) -> Iterator[Given]:
        found = feed_files.from_json(path, name, self._signature, self._notes)
        inputs = {each.casefold() for each in self._signature.inputs}
        keys = {key.casefold() for case in found for key in case.feed}
        if is_inside and inputs and inputs.isdisjoint(keys):  # such as a model's config.json
            remedy = f"A feed has the keys {list(self._signature.inputs)}."
            yield LeftOut(name, "no key is the name of an input", remedy, is_data=False)
        else:
            yield from found

    def _table(self, stretches: Iterator[TableRows | LeftOut], name: str) -> Iterator[Given]:
        rows = 0
        try:
            for each in stretches:
                rows += each.tally.read if isinstance(each, TableRows) else 0
                yield each
        except InputError as error:
            yield left_out_for(f"{name} from row {rows} on" if rows else name, error)
        else:
            if not rows:
                self.empty_tables.append(LeftOut(name, "it has no rows", "Give a table with rows."))
                self._notes.add("empty tables", f"No rows were read from {name}.")

    @cached_property
    def _tables(self) -> "TableReader":
        try:
            from qavren_jvm.parity.inputs.tables.reader import TableReader
        except ImportError as missing:
            raise UnsupportedError(
                f"Reading tables needs {missing.name}.",
                hint="Install qavren-jvm's `datasets` extra.",
            ) from missing
        return TableReader(self._signature, self._layout, self._notes)


def _short_name(path: Path, given: Path) -> str:
    return (path.name or str(path)) if path == given else str(path.relative_to(given))
