"""The models and feeds that the benchmarks share."""

from typing import Any

import numpy as np

from support import model

RELU = model("g(float[n, m] x) => (float[n, m] y) { y = Relu(x) }")
ZIPMAP = model("""g(float[n, 3] x) => (seq(map(int64, float[])) y) {
    y = ai.onnx.ml.ZipMap<classlabels_int64s = [0, 1, 2]>(x)
}""")


def floats(*shape: int) -> Any:
    return np.random.default_rng(0).standard_normal(shape, np.float32)


def many_inputs(count: int) -> tuple[bytes, dict[str, Any]]:
    names = [f"x{index}" for index in range(count)]
    inputs = ", ".join(f"float[n, 1] {name}" for name in names)
    graph = f"g({inputs}) => (float[n, {count}] y) {{ y = Concat<axis = 1>({', '.join(names)}) }}"
    return model(graph), {name: floats(1, 1) for name in names}


def tokens(length: int) -> dict[str, Any]:
    names = ("input_ids", "attention_mask", "token_type_ids")
    return {name: np.ones((1, length), np.int64) for name in names}


def words(count: int) -> Any:
    return np.array([f"word{index}" for index in range(count)], object)
