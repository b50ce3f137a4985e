"""Libraries that import onnxruntime themselves: `clients.py NAME wheel|jvm FOLDER`.

Saves what the library computed in that folder.
"""

import importlib.resources
import sys
from pathlib import Path

import numpy as np

import qavren_jvm.onnxruntime as drop_in


def voice_activity(folder):
    from faster_whisper.vad import get_vad_model

    time = np.arange(512 * 64) / 16000
    hum = sum(np.sin(2 * np.pi * 140 * overtone * time) / overtone for overtone in range(1, 20))
    return {"probabilities": get_vad_model()((0.2 * hum * np.sin(9 * time)).astype(np.float32))}


def text_recognition(folder):
    from PIL import Image, ImageDraw
    from rapidocr_onnxruntime import RapidOCR

    picture = Image.new("RGB", (480, 320), "white")
    ImageDraw.Draw(picture).text((20, 90), "Hello from Java\n1234", fill="black", font_size=48)
    lines, _ = RapidOCR()(np.array(picture))
    boxes, texts, scores = zip(*lines, strict=True)
    assert "Java" in "".join(texts)
    return {"boxes": boxes, "texts": texts, "scores": scores}


def static_calibration(folder):
    from onnxruntime import quantization

    from sample_models import resnet_shaped

    class Batches(quantization.CalibrationDataReader):
        def __init__(self):
            self._rows = iter(np.random.default_rng(0).random((30, 1, 3, 32, 32), np.float32))

        def get_next(self):
            return next(({"pixels": row} for row in self._rows), None)

    given, prepared, saved = (folder / f"{name}.onnx" for name in ("given", "prepared", "int8"))
    given.write_bytes(resnet_shaped())
    quantization.quant_pre_process(given, prepared, skip_symbolic_shape=True)
    models = {}
    for method in ("MinMax", "Entropy", "Percentile"):
        calibration = quantization.CalibrationMethod[method]
        quantization.quantize_static(prepared, saved, Batches(), calibrate_method=calibration)
        models[method] = np.fromfile(saved, np.uint8)
    return models


def file_types(folder):
    from magika import Magika

    source = (importlib.resources.files("json") / "decoder.py").read_bytes()
    found = Magika().identify_bytes(source)
    assert found.output.label == "python"
    return {"score": found.score}


if __name__ == "__main__":
    client, engine, folder = globals()[sys.argv[1]], sys.argv[2], Path(sys.argv[3])
    if engine == "jvm":
        drop_in.install()
    np.savez(folder / engine, **client(folder))
