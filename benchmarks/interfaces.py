"""Every other way to call a model, and every other kind of value."""

import asyncio
import itertools
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import qavren_jvm as qj
import qavren_jvm.onnxruntime as drop_in
from benchmarks import peers
from benchmarks.timing import Race, Work, duration, show
from benchmarks.workloads import RELU, ZIPMAP, floats, many_inputs, words

from sample_models import dense, resnet_shaped, sklearn_classifier
from support import identity, minilm, model

SMALL = {"x": floats(1, 16)}


def row(title: str, ours: Work, native: Work, plain: Work | None = None) -> list[str]:
    race = Race({"ours": ours, "native": native} | ({"plain": plain} if plain else {}), warm=0.7)
    times = [duration(race.seconds("native")), race.cell("ours", "native")]
    return [title, *times, race.cell("plain", "ours")]


def of_run(title: str, content: bytes | Path, *feeds: Any, plain: bool = True) -> list[str]:
    session, native = qj.OrtSession(content, peers.ONE_THREAD), peers.native(content)
    jpype, (a, b, c) = peers.PlainJpype(content), (itertools.cycle(feeds) for _ in "abc")
    return row(
        title,
        lambda: session.run(next(a)),
        lambda: native.run(None, next(b)),
        (lambda: jpype.run(next(c))) if plain else None,
    )


def calls() -> Iterator[list[str]]:
    session, native = qj.OrtSession(dense(), peers.ONE_THREAD), peers.native(dense())
    plain, x, options = peers.PlainJpype(dense()), SMALL["x"], qj.RunOptions(tag="mine")
    theirs = (lambda: native.run(None, SMALL), lambda: plain.run(SMALL))
    yield row("session(x), 1x16", lambda: session(x), *theirs)
    (settings := drop_in.SessionOptions()).intra_op_num_threads = 1
    adapter = drop_in.InferenceSession(dense(), settings)
    yield row("drop-in, 1x16", lambda: adapter.run(None, SMALL), *theirs)
    borrowed = qj.OrtSession.from_java(session.java)
    yield row("borrowed session, run, 1x16", lambda: borrowed.run(SMALL), *theirs)
    yield row("with a tag in RunOptions, 1x16", lambda: session.run(SMALL, None, options), *theirs)
    timed = qj.RunOptions(timeout=60)
    yield row("with a timeout, 1x16", lambda: session.run(SMALL, None, timed), *theirs)
    in_python = qj.OrtSession(dense(), peers.ONE_THREAD, backend="native")
    yield row("backend='native', 1x16", lambda: in_python.run(SMALL), theirs[0])
    with asyncio.Runner() as runner:
        loop = runner.get_loop()
        yield row(
            "run_async, against a native run in asyncio.to_thread",
            lambda: loop.run_until_complete(session.run_async(SMALL)),
            lambda: loop.run_until_complete(asyncio.to_thread(theirs[0])),
        )
    with ThreadPoolExecutor(2) as pool:
        for rows, repeats in ((1, 500), (256, 5)):
            wide, feed = (
                dense(16 if rows == 1 else 512),
                {"x": floats(rows, 16 if rows == 1 else 512)},
            )
            shared, peer = qj.OrtSession(wide, peers.ONE_THREAD), peers.native(wide)

            def twice(run: Any, *arguments: Any, repeats: int = repeats) -> None:
                list(pool.map(lambda _: [run(*arguments) for _ in range(repeats)], "ab"))

            title = f"2 threads, {repeats} runs each of {rows}x{feed['x'].shape[1]}"
            yield row(title, partial(twice, shared.run, feed), partial(twice, peer.run, None, feed))
    for name, content in (("a small model", dense()), ("MiniLM", minilm())):
        opening = partial(qj.OrtSession, content, peers.ONE_THREAD)
        yield row(f"opening {name}", opening, partial(peers.native, content))


def values() -> Iterator[list[str]]:
    for element, dtype in [("double", "f8"), ("int64", "i8"), ("int32", "i4"), ("bool", "?")]:
        yield of_run(f"{element}, 4x25", identity(element), {"x": np.ones((4, 25), dtype)})
    for element in ("float16", "uint8", "uint64"):
        feed = {"x": np.ones((4, 25), element)}
        yield of_run(f"{element}, 4x25", identity(element), feed, plain=False)
    yield of_run("MatMul+Relu, 1000x16", dense(), {"x": floats(1000, 16)})
    yield of_run("Relu, 5 MB", RELU, {"x": floats(1250, 1000)})
    yield of_run("a small ResNet, 224x224", resnet_shaped(), {"pixels": floats(2, 3, 224, 224)})
    yield of_run("200 inputs of 1x1", *many_inputs(200))
    shapes = [{"x": floats(n, m)} for n in range(1, 51) for m in range(1, 51)]
    yield of_run("2,500 shapes in turn, from 1x1 to 50x50", RELU, *shapes)
    for count in (1, 10_000):
        yield of_run(f"strings in and out: {count:,}", identity("string"), {"x": words(count)})
    for count in (1, 1000):
        yield of_run(f"ZipMap rows: {count:,}", ZIPMAP, {"x": floats(count, 3)})
    yield of_run("scikit-learn, 1 row", sklearn_classifier(), {"X": floats(1, 4)})
    vectorizer = model("""g(map(int64, float[]) x) => (float[1, 3] y) {
        y = ai.onnx.ml.DictVectorizer<int64_vocabulary = [1, 2, 3]>(x)
    }""")
    yield of_run("a map as input", vectorizer, {"x": {1: 0.5, 3: 2.0}}, plain=False)
    content, feed = sklearn_classifier(zipmap=True), {"X": floats(1, 4)}
    session, native = qj.OrtSession(content, peers.ONE_THREAD), peers.native(content)
    label = list(session.outputs)[:1]
    yield row(
        "one output of two", lambda: session.run(feed, label), lambda: native.run(label, feed)
    )


if __name__ == "__main__":
    headers = ["Work", "Native", "Ours over native", "Plain JPype over ours"]
    show("Other interfaces and values", headers, [*calls(), *values()])
