"""The models that Java services most often run, as their exporters write them by default."""

import itertools
import random
import tempfile
from collections.abc import Callable, Iterator
from functools import cache
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

import qavren_jvm as qj
from benchmarks import peers
from benchmarks.timing import Race, duration, show
from zoo import trained

FEATURES = trained.FEATURES.astype(np.float32)
FORESTS = {
    "Random forest": trained.random_forest,
    "LightGBM": trained.lightgbm,
    "CatBoost": trained.catboost,
    "XGBoost": trained.xgboost,
}
# LightGBM's export makes the engine log a warning for every batch, which is not to be timed.
OPTIONS = qj.SessionOptions(intra_op_threads=1, log_level=qj.LogLevel.ERROR)


@cache
def exported(build: Callable[[Path], None]) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        build(path := Path(folder, "model.onnx"))
        return path.read_bytes()


def row(
    title: str,
    model: bytes | Path,
    feeds: list[Any],
    options: qj.RunOptions | None = None,
    borrowed: bool = False,
) -> list[str]:
    """A feed that is not a dict is the value of the model's only input."""
    owner, native = qj.OrtSession(model, OPTIONS), peers.native(model)
    session = qj.OrtSession.from_java(owner.java) if borrowed else owner
    feeds = [each if type(each) is dict else {next(iter(owner.inputs)): each} for each in feeds]

    def run_ours() -> None:
        for feed in feeds:
            session.run(feed, None, options)

    def run_native() -> None:
        for feed in feeds:
            native.run(None, feed)

    race = Race({"ours": run_ours, "native": run_native})
    return [title, duration(race.seconds("native") / len(feeds)), race.cell("ours", "native")]


def rows() -> Iterator[list[str]]:
    single_rows = list(FEATURES[:100, None])
    sizes = random.Random(0).sample(range(1, 401), 400)
    for name, build in FORESTS.items():
        yield row(f"{name}, one row", exported(build), single_rows)
    for name, build in FORESTS.items():
        batches = [FEATURES[:size] for size in sizes]
        yield row(f"{name}, batches of 1 to 400 rows", exported(build), batches)
    xgboost = exported(trained.xgboost)
    yield row("XGBoost, one row, with a timeout", xgboost, single_rows, qj.RunOptions(timeout=60))
    yield row("XGBoost, one row, on a borrowed session", xgboost, single_rows, borrowed=True)
    columns = [
        {"size": np.array([[size]], object), "texture": x[:, 1:2], "area": x[:, 3:4]}
        for x, size in zip(single_rows, itertools.cycle(["small", "medium", "large"]))
    ]
    yield row("ColumnTransformer with text, one row", exported(trained.column_transformer), columns)
    lines = ["sepal length in cm", "the alcohol and colour of a wine", "images of digits"] * 30
    texts = [np.array([[line]], object) for line in lines]
    yield row("TF-IDF, one row", exported(trained.tfidf), texts)
    maps = [{f"f{index}": x for index, x in enumerate(row)} for row in FEATURES[:100, :5].tolist()]
    feeds = [{"features": each} for each in maps]
    yield row("DictVectorizer, one map", exported(trained.dict_vectorizer), feeds)
    silero = Path(str(distribution("silero-vad").locate_file("silero_vad/data/silero_vad.onnx")))
    frames = np.random.default_rng(0).standard_normal((20, 1, 576), np.float32)
    state = {"state": np.zeros((2, 1, 128), np.float32), "sr": np.array(16_000)}
    yield row("Silero VAD, one frame", silero, [{"input": frame} | state for frame in frames])


if __name__ == "__main__":
    onnxruntime.set_default_logger_severity(3)
    show("Real models", ["Work", "Native", "Ours over native"], list(rows()))
