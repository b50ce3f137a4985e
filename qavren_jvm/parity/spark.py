"""Measures the rows of a Spark DataFrame where they are, one partition at a time."""

import pickle
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa

from qavren_jvm._model import ModelSource, Signature, read_model
from qavren_jvm._model.external_data import external_files
from qavren_jvm._options import current_settings
from qavren_jvm.parity.inputs.notes import Notes
from qavren_jvm.parity.inputs.tables.reader import TableReader
from qavren_jvm.parity.measuring import Advance, Meter
from qavren_jvm.parity.metrics import Tolerances
from qavren_jvm.parity.sides import Pair, Side, WorkerPool
from qavren_jvm.parity.spec import Spec
from qavren_jvm.parity.tally import Tally

_MODEL = "qavren-model"


class SparkCases:
    def __init__(self, spec: Spec) -> None:
        self._frame, self._spec = spec.inputs, replace(spec, inputs=None)
        self._notes = Notes()
        self.notes = self._notes.lines

    def measure(self, meter: Meter, advance: Advance) -> Tally:
        from pyspark.sql.pandas.types import to_arrow_schema

        # A column that cannot fit should fail here, and not in every task.
        reader = TableReader(meter.signature, self._spec, self._notes)
        reader.select(to_arrow_schema(self._frame.schema))
        files = self._frame.sparkSession.sparkContext.broadcast(_files(meter.pair))
        sides = [replace(side, model=b"") for side in meter.pair]  # it travels with the files
        task = partial(_measure, files, sides, meter.signature, meter.tolerances, self._spec)
        total = Tally()
        try:
            results = self._frame.mapInArrow(task, "tally binary")
            for row in results.collect():  # in the order of the partitions, as positions need
                found, notes = pickle.loads(row.tally)  # made by our own tasks
                total.merge(found)
                for note in notes:
                    self._notes.add("partitions", note)
                advance(found.rows.read if found.rows else 0)
        finally:
            files.destroy()
        if total.rows is None:
            self._notes.add("empty tables", "No rows were read from the table.")
        return total


def _files(pair: Pair) -> dict[str, bytes]:
    """All that an executor needs, so that it downloads nothing."""
    files: dict[str, bytes] = {}
    for folder, side in {_folder_of(side): side for side in pair}.items():
        model = read_model(source := ModelSource.of(side.model))
        external = external_files(model, source) if model else {}
        files |= {f"{folder}/{name}": path.read_bytes() for name, path in external.items()}
        files[f"{folder}/{_MODEL}"] = source.read() or b""
    for runtime in {side.runtime for side in pair if side.runtime}:  # a jar, or a wheel's folder
        for path in filter(Path.is_file, [runtime, *runtime.rglob("*")]):
            files[path.relative_to(runtime.parent).as_posix()] = path.read_bytes()
    return files


def _folder_of(side: Side) -> str:
    return "reference" if side.is_reference else "model"


def _in_folder(side: Side, folder: Path) -> Side:
    runtime = side.runtime and folder / side.runtime.name
    return replace(side, model=folder / _folder_of(side) / _MODEL, runtime=runtime)


def _measure(
    files: Any,
    sides: list[Side],
    signature: Signature,
    tolerances: Tolerances,
    spec: Spec,
    batches: Iterator[Any],
) -> Iterator[pa.RecordBatch]:
    """Runs on an executor."""
    with tempfile.TemporaryDirectory(prefix="qavren-") as temporary:
        folder = Path(temporary)
        for name, content in files.value.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
        pair = Pair(*(_in_folder(side, folder) for side in sides))
        settings = replace(current_settings(), cache_dir=folder / "cache", offline=True)
        with WorkerPool(spec, settings) as pool:
            notes = Notes()
            rows = TableReader(signature, spec, notes).from_batches(batches)
            found = Meter(pool, pair, signature, tolerances).measure(rows, lambda _: None)
    yield pa.record_batch({"tally": [pickle.dumps((found, notes.lines))]})
