"""Tells what kind of inputs the caller gave, and makes them repeatable."""

import os
import pickle
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import IO, Any, Protocol

from qavren_jvm._model import ModelSource, Signature, conform_feed
from qavren_jvm.errors import InputError, UnsupportedError
from qavren_jvm.parity.generated import GeneratedCases
from qavren_jvm.parity.inputs import given
from qavren_jvm.parity.inputs.case import Case, Given
from qavren_jvm.parity.measuring import Advance, Meter
from qavren_jvm.parity.spec import Spec
from qavren_jvm.parity.tally import Tally


class CaseSource(Protocol):
    """Cases that can be measured as often as there are cells."""

    notes: list[str]

    def measure(self, meter: Meter, advance: Advance) -> Tally: ...


@dataclass
class LocalCases:
    make: Callable[[Signature], Iterable[Given]]
    notes: list[str] = field(default_factory=list)

    def measure(self, meter: Meter, advance: Advance) -> Tally:
        return meter.measure(self.make(meter.signature), advance)


@contextmanager
def cases_for(model: ModelSource, spec: Spec) -> Iterator[CaseSource]:
    if (inputs := spec.inputs) is None:
        yield GeneratedCases(model, spec)
    elif type(inputs).__module__.startswith("pyspark.sql"):
        from qavren_jvm.parity.spark import SparkCases

        yield SparkCases(model, spec)
    elif _is_table(inputs):
        yield _table_cases(inputs, spec)
    elif isinstance(inputs, Iterator) and not spec.has_one_cell:
        with tempfile.TemporaryFile() as spool:
            yield LocalCases(_Spooled(inputs, spool).cases)
    else:
        yield LocalCases(partial(given.cases, inputs))


def _is_table(inputs: Any) -> bool:
    if isinstance(inputs, str | os.PathLike):
        path = Path(inputs)
        if path.is_dir():
            return any(file.suffix.lower() == ".parquet" for file in path.rglob("*"))
        return path.suffix.lower() in (".parquet", ".pq", ".csv", ".tsv")
    return hasattr(inputs, "__arrow_c_stream__") or "pyarrow._dataset" in type(inputs).__module__


def _table_cases(inputs: Any, spec: Spec) -> CaseSource:
    try:
        from qavren_jvm.parity.inputs import table_files, tables
    except ImportError as missing:
        raise UnsupportedError(
            f"Reading tables needs {missing.name}.", hint="Install qavren-jvm's `datasets` extra."
        ) from missing
    if isinstance(inputs, sys.modules["pyarrow"].RecordBatchReader) and not spec.has_one_cell:
        raise InputError("A stream can be read only once.", hint="Give a table or a file instead.")
    notes: list[str] = []
    return LocalCases(
        lambda signature: tables.read(table_files.batches(inputs), signature, spec, notes), notes
    )


class _Spooled:
    """Feeds that can be iterated only once, kept on disk for the cells after the first."""

    def __init__(self, feeds: Iterator[Any], spool: IO[bytes]) -> None:
        self._feeds, self._spool = feeds, spool

    def cases(self, signature: Signature) -> Iterator[Case]:
        for case in given.cases(self._feeds, signature):  # empty after the first time
            with suppress(InputError):  # the meter will report it
                case = replace(case, feed=conform_feed(signature, case.feed))
            pickle.dump(case, self._spool, protocol=5)
        end = self._spool.seek(0, os.SEEK_END)
        self._spool.seek(0)
        while self._spool.tell() < end:
            yield pickle.load(self._spool)  # our own nameless file
