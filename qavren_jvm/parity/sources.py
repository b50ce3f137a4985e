"""Tells what kind of inputs the caller gave, and makes them repeatable."""

import os
import pickle
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import IO, Any, Protocol

from qavren_jvm._model import ModelSource, Signature, conform_feed
from qavren_jvm.errors import InputError
from qavren_jvm.parity.generated import GeneratedCases
from qavren_jvm.parity.inputs import given
from qavren_jvm.parity.inputs.case import Given
from qavren_jvm.parity.inputs.feed_files import as_feed
from qavren_jvm.parity.inputs.notes import Notes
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

        yield SparkCases(spec)
    elif spec.reads_inputs_once:
        yield _given_cases(lambda _: inputs, spec)
    elif (arrow := sys.modules.get("pyarrow")) and isinstance(inputs, arrow.RecordBatchReader):
        raise InputError("A stream can be read only once.", hint="Give a table or a file instead.")
    elif isinstance(inputs, Iterator) and not given.is_table(inputs):
        with tempfile.TemporaryFile() as spool:
            yield _given_cases(_Spooled(inputs, spool).items, spec)
    else:
        yield _given_cases(lambda _: inputs, spec)


def _given_cases(inputs_for: Callable[[Signature], Any], spec: Spec) -> LocalCases:
    notes = Notes()
    return LocalCases(
        lambda signature: given.read(inputs_for(signature), signature, spec, notes), notes.lines
    )


class _Spooled:
    """Feeds and paths that can be iterated only once, kept on disk for the later cells."""

    def __init__(self, items: Iterator[Any], spool: IO[bytes]) -> None:
        self._items, self._spool = items, spool

    def items(self, signature: Signature) -> Iterator[Any]:
        for item in self._items:  # empty after the first time
            pickle.dump(_storable(item, signature), self._spool, protocol=5)
        end = self._spool.seek(0, os.SEEK_END)
        self._spool.seek(0)
        while self._spool.tell() < end:
            yield pickle.load(self._spool)  # our own nameless file


def _storable(item: Any, signature: Signature) -> Any:
    if isinstance(item, str | os.PathLike):
        return os.fspath(item)
    feed = as_feed(item, signature)
    with suppress(InputError):  # the meter will report it
        feed = conform_feed(signature, feed)
    return feed
