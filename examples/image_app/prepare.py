"""The Python side of the example. Writes colours.onnx, two images, and their tensors in inputs/."""

import struct
from pathlib import Path

import numpy as np
import onnx
from numpy.typing import NDArray

MODEL = """
<ir_version: 8, opset_import: ["": 17]>
colours(float[batch, 3, height, width] pixels) => (float[batch, 3] scores, int64[batch] colour) {
    scores = ReduceMean<axes = [2, 3], keepdims = 0>(pixels)
    colour = ArgMax<axis = 1, keepdims = 0>(scores)
}
"""


def preprocess(rgb: NDArray[np.uint8]) -> NDArray[np.float32]:
    """As in training: red first, planes before rows, values from 0 to 1."""
    return (rgb.transpose(2, 0, 1)[None] / 255).astype(np.float32)


def as_bmp(rgb: NDArray[np.uint8]) -> bytes:
    """For a width that is a multiple of 4."""
    height, width, _ = rgb.shape
    fields = (54 + rgb.size, 54, 40, width, height, 1, 24)
    return struct.pack("<2sI4xIIiiHH24x", b"BM", *fields) + rgb[::-1, :, ::-1].tobytes()


onnx.save(onnx.parser.parse_model(MODEL), "colours.onnx")
Path("inputs").mkdir(exist_ok=True)
for number, (name, brightest) in enumerate(
    {"sunset": (255, 120, 60), "sea": (40, 140, 255)}.items()
):
    image = np.random.default_rng(number).integers(brightest, size=(32, 32, 3)).astype(np.uint8)
    Path(f"{name}.bmp").write_bytes(as_bmp(image))
    np.savez(f"inputs/{number}.npz", pixels=preprocess(image))
