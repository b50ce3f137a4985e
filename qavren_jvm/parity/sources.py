"""Tells what kind of inputs the caller gave, and makes them repeatable."""

import os
import pickle
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import IO, Any

from qavren_jvm import graph
from qavren_jvm.errors import InputError, UnsupportedError
from qavren_jvm.parity.engine import Source, Study
from qavren_jvm.parity.inputs import given
from qavren_jvm.parity.inputs.case import Case, TableRows
from qavren_jvm.parity.inputs.clues import Clues
from qavren_jvm.parity.inputs.generation import Recipe, generate
from qavren_jvm.parity.inputs.layout import TableLayout
from qavren_jvm.parity.lab import Lab
from qavren_jvm.parity.measurement import Measurement, Trial
from qavren_jvm.signature import Signature
from qavren_jvm.values import conform_feed


@dataclass
class LocalSource:
    cases: Callable[[Signature], Iterable[Case | TableRows]]
    notes: list[str] = field(default_factory=list)

    def measure(
        self, lab: Lab, trial: Trial, signature: Signature, advance: Callable[[int], None]
    ) -> Measurement:
        return trial.measure(lab, signature, self.cases(signature), advance)


@contextmanager
def source_for(inputs: Any, study: Study, recipe: Recipe, layout: TableLayout) -> Iterator[Source]:
    if inputs is None:
        clues = cache(lambda: Clues(graph.read_model(study.model)))
        yield LocalSource(lambda signature: generate(signature, clues(), recipe))
    elif type(inputs).__module__.startswith("pyspark.sql"):
        from qavren_jvm.parity.spark import SparkSource

        yield SparkSource(inputs, layout, study)
    elif _is_table(inputs):
        yield _table_source(inputs, layout, study)
    elif isinstance(inputs, Iterator) and not study.has_one_cell:
        with tempfile.TemporaryFile() as spool:
            yield LocalSource(_Spooled(inputs, spool).cases)
    else:
        yield LocalSource(partial(given.cases, inputs))


def _is_table(inputs: Any) -> bool:
    if isinstance(inputs, str | os.PathLike):
        path = Path(inputs)
        if path.is_dir():
            return any(file.suffix.lower() == ".parquet" for file in path.rglob("*"))
        return path.suffix.lower() in (".parquet", ".pq", ".csv", ".tsv")
    return hasattr(inputs, "__arrow_c_stream__") or "pyarrow._dataset" in type(inputs).__module__


def _table_source(inputs: Any, layout: TableLayout, study: Study) -> Source:
    try:
        from qavren_jvm.parity.inputs import table_files, tables
    except ImportError as missing:
        raise UnsupportedError(
            f"Reading tables needs {missing.name}.", hint="Install qavren-jvm's `datasets` extra."
        ) from None
    if isinstance(inputs, sys.modules["pyarrow"].RecordBatchReader) and not study.has_one_cell:
        raise InputError("A stream can be read only once.", hint="Give a table or a file instead.")
    notes: list[str] = []
    return LocalSource(
        lambda signature: tables.read(table_files.batches(inputs), signature, layout, notes), notes
    )


class _Spooled:
    """Feeds that can be iterated only once, kept on disk for the cells after the first."""

    def __init__(self, feeds: Iterator[Any], spool: IO[bytes]) -> None:
        self._feeds, self._spool = feeds, spool

    def cases(self, signature: Signature) -> Iterator[Case]:
        for case in given.cases(self._feeds, signature):  # empty after the first time
            with suppress(InputError):  # the measurement will report it
                case = case.with_feed(conform_feed(signature, case.feed))
            pickle.dump(case, self._spool, protocol=5)
        end = self._spool.seek(0, os.SEEK_END)
        self._spool.seek(0)
        while self._spool.tell() < end:
            yield pickle.load(self._spool)  # our own nameless file
