"""Borrowed sessions, leases, and the real peak of a load."""

import tempfile
from functools import partial
from pathlib import Path

from huggingface_hub import hf_hub_download

import qavren_jvm as qj
from benchmarks.peers import ONE_THREAD
from benchmarks.timing import Race, duration, show
from benchmarks.workloads import floats, tokens

from sample_models import dense
from support import minilm, python, saved

PEAK_OF_A_LOAD = """
    import re, sys, qavren_jvm as qj, support
    def status(field):
        return int(re.search(field + r":\\s*(\\d+)", open("/proc/self/status").read())[1]) * 1024
    qj.OrtSession(support.doubler()).close()
    open("/proc/self/clear_refs", "w").write("5")  # resets the peak
    before = status("VmRSS")
    session = qj.OrtSession(sys.argv[1])
    print(status("VmHWM") - before)
"""


def sharing() -> list[list[str]]:
    large, small = (qj.OrtSession(each, ONE_THREAD) for each in (minilm(), dense()))
    feed, arrays = tokens(16), ({"x": floats(1, 16)}, {"y": floats(1, 16)})
    registry = qj.ModelRegistry()
    registry.register("m", dense())

    def lease() -> None:
        with registry.acquire("m"):
            pass

    borrow = qj.OrtSession.from_java
    pairs = {
        "Borrowed over owned, MiniLM": (
            partial(borrow(large.java).run, feed),
            partial(large.run, feed),
        ),
        "Borrowed over owned, bind, 1x16": (borrow(small.java).bind(*arrays), small.bind(*arrays)),
        "A lease over a 1x16 run": (lease, partial(small.run, arrays[0])),
    }
    races = {title: Race({"a": a, "b": b}, rounds=61) for title, (a, b) in pairs.items()}
    return [
        [title, duration(race.seconds("a")), race.cell("a", "b")] for title, race in races.items()
    ]


def peaks(folder: Path) -> list[list[str]]:
    voice = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
    models = {
        "MiniLM": minilm(),
        "MiniLM, quantised": minilm("onnx/model_quantized.onnx"),
        "Piper ljspeech-medium": Path(hf_hub_download("rhasspy/piper-voices", voice)),
        "One 4096x4096 MatMul": saved(folder, dense(4096)),
    }
    rows, policy = [], qj.ModelPolicy()
    for name, path in models.items():
        size, peak = path.stat().st_size, int(python(PEAK_OF_A_LOAD, path).stdout)
        allowed = size * policy.memory_headroom_factor + policy.memory_headroom_bytes
        megabytes = [f"{each / 1e6:.0f} MB" for each in (size, peak, allowed)]
        rows.append([name, *megabytes, f"{peak / size:.2f}"])
    return rows


if __name__ == "__main__":
    show("Sharing", ["Work", "Time", "Ratio"], sharing())
    with tempfile.TemporaryDirectory() as temporary:
        headers = ["Model", "File", "Peak of the load", "Default estimate", "Peak over file"]
        show("Memory of a load", headers, peaks(Path(temporary)))
