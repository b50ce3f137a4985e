"""Whole processes, with a warm cache."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.timing import Race, duration, show
from qavren_jvm._artifacts.java_home import java_home, jvm_library
from qavren_jvm._options import current_settings

from sample_models import dense
from support import compile_java, java, ort_jar, saved

X = "import numpy as np; x = np.ones((1, 16), 'f')"
NATIVE = f"{X}; import onnxruntime as o; o.InferenceSession('model.onnx').run(None, {{'x': x}})"
OURS = f"{X}; import qavren_jvm as qj; qj.OrtSession('model.onnx')(x)"
JVM = str(jvm_library(java_home(current_settings())))
PLAIN = f"""{X}; import jpype
jpype.startJVM({JVM!r}, classpath=[{str(ort_jar())!r}])
env = jpype.JClass('ai.onnxruntime.OrtEnvironment').getEnvironment()
tensor = jpype.JClass('ai.onnxruntime.OnnxTensor').createTensor(env, jpype.JArray.of(x))
env.createSession('model.onnx').run({{'x': tensor}}).get(0).getValue()"""


def main(folder: Path) -> None:
    def run(*command: object, stdin: bytes = b"") -> None:
        subprocess.run(
            list(map(str, command)), cwd=folder, input=stdin, capture_output=True, check=True
        )

    def race(**commands: object) -> Race:
        return Race(commands, rounds=11, warm=0)

    python, ours = partial(partial, run, sys.executable), ("-m", "qavren_jvm")
    saved(folder, dense())
    cold = race(native=python("-c", NATIVE), ours=python("-c", OURS), plain=python("-c", PLAIN))
    rows = [
        ["Process start to first result and exit", "native Python", cold, "ours", "native"],
        ["The same through plain JPype", "native Python", cold, "plain", "native"],
    ]
    imports = race(numpy=python("-c", "import numpy"), ours=python("-c", "import qavren_jvm"))
    rows.append(["import qavren_jvm", "import numpy", imports, "ours", "numpy"])
    polygraphy = Path(sys.executable).with_name("polygraphy")
    parity = race(
        ours=python(*ours, "parity", "model.onnx"),
        peer=partial(run, polygraphy, "run", "model.onnx", "--onnxrt", "--onnxrt"),
    )
    rows.append(["parity on a small model", "polygraphy run, two runners", parity, "ours", "peer"])
    (folder / "models").mkdir()
    many = [saved(folder / "models", dense(), f"{number}.onnx") for number in range(30)]
    alone = [python(*ours, "parity", model) for model in many]
    team = Race(
        {"ours": python(*ours, "parity", "models"), "peer": lambda: [each() for each in alone]},
        rounds=3,
        warm=0,
    )
    rows.append(["parity on 30 small models", "30 separate commands", team, "ours", "peer"])
    application = java(
        [compile_java(folder, Path(__file__).with_name("PlainJava.java")), ort_jar()]
    )
    application += ["PlainJava", "model.onnx", "1"]
    record = partial(run, sys.executable, *ours, "record", "-o", stdin=b"1 16 10\n")
    record("recording", "--", *application)
    recording = race(
        ours=partial(record, "more", "--", *application),
        peer=partial(run, *application, stdin=b"1 16 10\n"),
    )
    rows.append(["record, 10 runs", "the application alone", recording, "ours", "peer"])
    others = {name: python(*ours, name) for name in ("doctor", "fetch")}
    others["check"] = python(*ours, "check", "model.onnx")
    others["parity on a recording"] = python(*ours, "parity", "recording")
    others["migrate"] = lambda: python(
        *ours, "migrate", "recording", "-o", tempfile.mkdtemp(dir=folder)
    )()
    rest = race(native=python("-c", NATIVE), **others)
    rows += [[name, "native Python's start", rest, name, "native"] for name in others]
    show(
        "Whole processes",
        ["Command", "Time", "Peer", "Peer's time", "Ratio"],
        (
            [title, duration(of.seconds(name)), peer, duration(of.seconds(key)), of.cell(name, key)]
            for title, peer, of, name, key in rows
        ),
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
