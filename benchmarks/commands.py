"""Each way to use the command, on a small and a large input, beside the nearest simpler job."""

import itertools
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow.csv
import pyarrow.parquet

from benchmarks.datasets import table_of
from benchmarks.models import FORESTS, exported
from benchmarks.timing import Race, Work, duration, show

from sample_models import TOKENS, dense
from support import ROOT, cli, compile_java, doubler, minilm, ort_jar, saved

FEEDING = """
import sys, numpy, onnxruntime
session = onnxruntime.InferenceSession("dense.onnx")
for x in numpy.random.default_rng(0).random((int(sys.argv[1]), 1, 16), "f"):
    session.run(None, {"x": x})
"""
_outputs = (f"out{number}" for number in itertools.count())


def passing(*arguments: object) -> Work:
    return partial(cli, *arguments, check=0)


def writing(command: str, *arguments: object) -> Work:
    return lambda: cli(command, "-o", next(_outputs), *arguments, check=0)


def python(*arguments: object) -> Work:
    return partial(subprocess.run, [sys.executable, *map(str, arguments)], check=True)


def row(title: str, size: str, ours: Work, peer_title: str, peer: Work) -> list[str]:
    race = Race({"ours": ours, "peer": peer}, rounds=3, warm=0)
    return [title, size, duration(race.seconds("ours")), peer_title, race.cell("ours", "peer")]


def files() -> Iterator[list[str]]:
    parity = partial(passing, "parity", saved(Path(), exported(FORESTS["XGBoost"]), "trees.onnx"))
    for count in (1000, 500_000):
        pyarrow.parquet.write_table(table := table_of(count), "rows.parquet")
        pyarrow.csv.write_csv(table, "rows.csv")
        ours, peer = parity("--inputs", "rows.csv"), parity("--inputs", "rows.parquet")
        yield row("parity on CSV", f"{count:,} rows", ours, "the same in Parquet", peer)
    for count in (10, 5000):
        (folder := Path(f"feeds{count}")).mkdir()
        for number, x in enumerate(np.random.default_rng(0).random((count, 1, 16), "f")):
            np.savez(folder / f"{number}.npz", x=x)
        ours = passing("parity", "dense.onnx", "--inputs", folder)
        peer = passing("parity", "dense.onnx")
        yield row("parity on a folder", f"{count:,} files", ours, "generated inputs", peer)


def models() -> Iterator[list[str]]:
    int8 = minilm("onnx/model_quantized.onnx")
    plain = passing("parity", int8)
    ours = passing("parity", int8, "--ort-version", "1.20.0")
    yield row("parity, with noise and a cause", "int8 MiniLM", ours, "identical sides", plain)
    for size, model, reference in [
        ("1 kB", "dense.onnx", "dense.onnx"),
        ("int8 MiniLM", int8, minilm()),
    ]:
        plain = passing("parity", model)
        ours = passing("parity", model, "--min-cosine", 0.99, "--reference", reference)
        yield row("parity, with a gate and a reference", size, ours, "parity", plain)
        yield row("check", size, passing("check", model), "parity", plain)
        yield row("java-test", size, writing("java-test", model), "parity", plain)


def programs() -> Iterator[list[str]]:
    for count in (10, 2000):
        size, program = f"{count:,} runs", ["-c", FEEDING, count]
        record = ["--max-runs", count, "--", sys.executable, *program]
        yield row(
            "record, in Python", size, writing("record", *record), "unrecorded", python(*program)
        )
        cli("record", "-o", kept := next(_outputs), *record, check=0)
        ours, peer = passing("parity", kept, "--inputs", kept), passing("parity", kept)
        yield row("parity of two recordings", size, ours, "a replay of one", peer)
    saved(Path(), TOKENS)
    saved(Path(), doubler(), "doubler.onnx")
    shutil.copy(ROOT / "tests/pipelines/ports.py", ".")
    classes = compile_java(Path("classes"), ROOT / "tests/pipelines/App.java")
    targets = ["--java", "App#embed", "--python", "ports:embed", "--samples", "texts.txt"]
    ours = passing("pipeline", *targets, "--classpath", classes, "--classpath", ort_jar())
    peer = python("-c", "import ports; [ports.embed(line) for line in open('texts.txt')]")
    for count in (5, 2000):
        Path("texts.txt").write_text("".join(f"sample {number}\n" for number in range(count)))
        yield row("pipeline", f"{count:,} samples", ours, "the port alone", peer)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        os.chdir(temporary)
        saved(Path(), dense(), "dense.onnx")
        headers = ["Command", "Input", "Time", "Peer", "Ratio"]
        show("Commands", headers, [*files(), *models(), *programs()])
