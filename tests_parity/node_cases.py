"""Runs ONNX's own node cases on both backends, and prints what came of each as JSON.

It is a program of its own, so that a crash of the engine would fail one test and not end pytest.
"""

import json
import warnings

import numpy as np
import onnx
from onnx.backend.test.loader import load_model_tests

import qavren_jvm as qj
from qavren_jvm.parity import compare_outputs

from support import EVERY_PATH

OPTIONS = qj.SessionOptions(intra_op_threads=1, log_level=qj.LogLevel.FATAL)


def feed_of(case):
    def plain(value):
        if isinstance(value, onnx.TensorProto):
            return onnx.numpy_helper.to_array(value)
        return value if isinstance(value, list | None) else np.asarray(value)

    names = [value.name for value in case.model.graph.input]
    return dict(zip(names, map(plain, case.data_sets[0][0]), strict=True))


def outcome(case):
    content, feed = case.model.SerializeToString(), feed_of(case)
    try:
        native = qj.OrtSession(content, OPTIONS, backend="native")
        expected = [native.run(feed) for _ in EVERY_PATH]
    except qj.QavrenError:
        return "not run natively"
    try:
        with qj.OrtSession(content, OPTIONS) as session:
            actual = [session.run(feed) for _ in EVERY_PATH]
    except qj.UnsupportedError:
        return "unsupported"
    except qj.QavrenError as error:
        return f"error: {error}"
    statuses = {
        difference.status
        for pair in zip(actual, expected, strict=True)
        for difference in compare_outputs(*pair).values()
    }
    return max(statuses, key=["bit-identical", "within tolerance", "different"].index)


if __name__ == "__main__":
    with warnings.catch_warnings(action="ignore"):
        cases = load_model_tests(kind="node")
    print(json.dumps({case.name: outcome(case) for case in cases}))
