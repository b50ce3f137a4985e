"""Runs the examples of one page of the manual, in order, in the current folder.

A `python`, `sh` or `java` block must succeed, and print each line of a `text` block that follows
it. A `console` block sets things up, and is run by `.ci/run`.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx

MODEL = """<ir_version: 8, opset_import: ["": 17]>
    g(float[batch, 4] x) => (float[batch, 4] y) { y = Add(x, x) }"""


def command_for(language, code):
    if language == "java":
        Path("Example.java").write_text(code)
        return ["bash", "-ec", 'java -cp "$(qavren-jvm fetch)" Example.java']
    return [sys.executable, "-c", code] if language == "python" else ["bash", "-ec", code]


def run_page(page):
    onnx.save(onnx.parser.parse_model(MODEL), "model.onnx")
    np.savez("inputs.npz", x=np.ones((2, 4), np.float32))
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    printed = ""
    for language, code in re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(), re.M | re.S):
        if language == "text":
            for line in code.splitlines():
                assert " ".join(line.split()) in printed, f"{line!r} is not in {printed!r}"
        elif language != "console":
            assert language in ("python", "sh", "java"), language
            command, environment = command_for(language, code), os.environ | {"PATH": path}
            finished = subprocess.run(command, env=environment, capture_output=True, text=True)
            assert finished.returncode == 0, f"{code}\n{finished.stdout}\n{finished.stderr}"
            printed = " ".join(finished.stdout.split())


if __name__ == "__main__":
    run_page(Path(sys.argv[1]))
