"""The same measurement over a Spark DataFrame, one partition at a time."""

import pickle
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pyarrow as pa

from qavren_jvm import config, graph
from qavren_jvm.model import ModelSource
from qavren_jvm.parity.engine import Study
from qavren_jvm.parity.inputs import tables
from qavren_jvm.parity.inputs.layout import TableLayout
from qavren_jvm.parity.lab import Lab
from qavren_jvm.parity.measurement import Measurement, Trial
from qavren_jvm.parity.worker import Limits
from qavren_jvm.signature import Signature

_MODEL, _JAR = "model/qavren-model", "onnxruntime.jar"


class SparkSource:
    def __init__(self, frame: Any, layout: TableLayout, study: Study) -> None:
        self._frame, self._layout, self._study = frame, layout, study
        self.notes: list[str] = []

    def measure(
        self, lab: Lab, trial: Trial, signature: Signature, advance: Callable[[int], None]
    ) -> Measurement:
        from pyspark.sql.pandas.types import to_arrow_schema

        # A column that cannot fit should fail here, and not in every task.
        feeder = tables.Feeder(to_arrow_schema(self._frame.schema), signature, self._layout)
        self.notes += feeder.notes
        files = self._frame.sparkSession.sparkContext.broadcast(_files(self._study.model, trial))
        java, python = (replace(setup, model=b"") for setup in (trial.java, trial.python))
        trial = replace(trial, java=java, python=python)  # the model travels with the files
        task = _Task(files, trial, signature, self._layout, self._study.limits)
        total = Measurement()
        try:
            results = self._frame.mapInArrow(task.run, "measurement binary")
            for row in results.collect():  # in the order of the partitions, as positions need
                total.merge(found := pickle.loads(row.measurement))  # made by our own tasks
                advance(found.rows.read if found.rows else 0)
        finally:
            files.destroy()
        return total


def _files(source: ModelSource, trial: Trial) -> dict[str, bytes]:
    """All that an executor needs, so that it downloads nothing."""
    model = graph.read_model(source)
    external = graph.external_data(model, source) if model else {}
    files = {f"model/{name}": path.read_bytes() for name, path in external.items()}
    files[_MODEL] = source.read() or b""
    if trial.java.jar:
        files[_JAR] = trial.java.jar.read_bytes()
    return files


@dataclass(frozen=True)
class _Task:
    files: Any
    trial: Trial
    signature: Signature
    layout: TableLayout
    limits: Limits

    def run(self, batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        with tempfile.TemporaryDirectory(prefix="qavren-") as temporary:
            folder = Path(temporary)
            for name, content in self.files.value.items():
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / name).write_bytes(content)
            java, python = (
                replace(setup, model=folder / _MODEL, jar=folder / _JAR)
                for setup in (self.trial.java, self.trial.python)
            )
            settings = replace(config.current(), cache_dir=folder / "cache", offline=True)
            with Lab(self.limits, settings) as lab:
                rows = tables.read(batches, self.signature, self.layout, [])
                found = replace(self.trial, java=java, python=python).measure(
                    lab, self.signature, rows
                )
        yield pa.record_batch({"measurement": [pickle.dumps(found)]})
