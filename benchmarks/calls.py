"""`run` and `bind` beside native Python, plain JPype and a plain Java program."""

import tracemalloc
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import qavren_jvm as qj
from benchmarks import peers, workloads
from benchmarks.timing import Race, duration, show

from sample_models import dense
from support import minilm, resident_mb


def row(title: str, model: bytes | Path, feeds: list[dict[str, Any]], repeats: int) -> list[str]:
    """One turn runs each feed `repeats` times, which hides the cost of telling Java to start."""
    native, plain = peers.native(model), peers.PlainJpype(model)
    session = qj.OrtSession(model, peers.ONE_THREAD)
    shapes, turn = [next(iter(feed.values())).shape for feed in feeds], feeds * repeats

    def run_native() -> None:
        for feed in turn:
            native.run(None, feed)

    def run_ours() -> None:
        for feed in turn:
            session.run(feed)

    def run_plain() -> None:
        for feed in turn:
            plain.run(feed)

    def run_bound() -> None:
        for _ in turn:
            step()

    contestants = {"native": run_native, "run": run_ours, "jpype": run_plain}
    if len(feeds) == 1:
        step = session.bind(feeds[0], session.run(feeds[0]))
        contestants["bind"] = run_bound
    with peers.java_program(model) as java:
        contestants["java"] = lambda: java(shapes[0][0], [shape[1] for shape in shapes], repeats)
        race = Race(contestants, rounds=15)
    ratios = [race.cell(name, "native") for name in ("run", "bind", "jpype", "java")]
    return [title, duration(race.seconds("native") / len(turn)), *ratios]


def rows() -> Iterator[list[str]]:
    yield row("MatMul+Relu, 1x16", dense(), [{"x": workloads.floats(1, 16)}], 2000)
    model, feed = workloads.many_inputs(32)
    yield row("32 inputs of 1x1", model, [feed], 300)
    yield row("Relu, 0.6 MB", workloads.RELU, [{"x": workloads.floats(672, 224)}], 100)
    yield row("Relu, 64 MB", workloads.RELU, [{"x": workloads.floats(4000, 4000)}], 2)
    lengths = list(map(workloads.tokens, range(8, 72, 2)))
    yield row("MiniLM, another length on each call", minilm(), lengths, 1)


def memory_of_a_large_run() -> str:
    session, x = qj.OrtSession(workloads.RELU, peers.ONE_THREAD), workloads.floats(4000, 4000)
    session(x[:1])
    tracemalloc.start()
    before = resident_mb()
    result = session(x)
    grown, traced = resident_mb() - before, tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()
    return (
        f"A run with {result.nbytes / 1e6:.0f} MB in and out grows the process by {grown:.0f} MB, "
        f"and NumPy allocates {traced:.1f} MB."
    )


if __name__ == "__main__":
    print(f"ONNX Runtime {qj.ort_version()}. {memory_of_a_large_run()}\n")
    headers = ["Work", "Native", "run", "bind", "Plain JPype", "Plain Java"]
    show("Time over native Python's", headers, list(rows()))
