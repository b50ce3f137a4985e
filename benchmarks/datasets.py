"""`parity` on a million Parquet rows, beside one pass over them in native Python."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnxruntime
import pyarrow as pa
import pyarrow.parquet

from benchmarks import peers
from benchmarks.models import FEATURES, FORESTS, exported
from benchmarks.timing import Race, duration, show

from support import cli, saved

ROWS, BATCH_ROWS = 1_000_000, 8192


def table_of(count: int) -> pa.Table:
    random = np.random.default_rng(0)
    rows = FEATURES[random.integers(len(FEATURES), size=count)]
    rows *= random.uniform(0.9, 1.1, rows.shape).astype(np.float32)
    return pa.table({f"f{at}": each for at, each in enumerate(rows.T)})


def row(name: str, model: Path, table: Path) -> list[str]:
    def native_pass() -> None:
        """Reads the file and runs the model, with the engine's default threads as `parity` has."""
        session = peers.native(model, threads=0)
        for batch in pyarrow.parquet.ParquetFile(table).iter_batches(BATCH_ROWS):
            session.run(None, {session.get_inputs()[0].name: np.column_stack(batch.columns)})

    def parity() -> None:
        cli("parity", model, "--inputs", table, check=0)

    race = Race({"parity": parity, "native": native_pass}, rounds=5, warm=0)
    times = [duration(race.seconds(each)) for each in ("native", "parity")]
    return [name, *times, race.cell("parity", "native")]


def rows(folder: Path) -> Iterator[list[str]]:
    pyarrow.parquet.write_table(table_of(ROWS), table := folder / "rows.parquet")
    for name in ("XGBoost", "LightGBM"):
        yield row(name, saved(folder, exported(FORESTS[name])), table)


if __name__ == "__main__":
    onnxruntime.set_default_logger_severity(3)
    with tempfile.TemporaryDirectory() as temporary:
        headers = ["Model", "One native pass", "parity", "Ratio"]
        show("A million rows", headers, list(rows(Path(temporary))))
