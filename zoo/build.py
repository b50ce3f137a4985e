"""Builds the models that are missing. It runs in the environment of `requirements.txt`."""

import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from zoo import pretrained, trained
from zoo.catalogue import FOLDER, chosen

BUILDERS: dict[str, Callable[[Path], None]] = {
    "minilm.onnx": partial(pretrained.minilm, "model.onnx"),
    "minilm-float16.onnx": pretrained.minilm_float16,
    "minilm-int8.onnx": partial(pretrained.minilm, "model_quantized.onnx"),
    "distilgpt2": partial(pretrained.export, "distilbert/distilgpt2", "text-generation-with-past"),
    "whisper-tiny": partial(
        pretrained.export, "openai/whisper-tiny", "automatic-speech-recognition-with-past"
    ),
    "dinov2-small": partial(pretrained.export, "facebook/dinov2-small", "feature-extraction"),
    "silero-vad.onnx": pretrained.silero_vad,
    "xgboost.onnx": trained.xgboost,
    "lightgbm.onnx": trained.lightgbm,
    "catboost.onnx": trained.catboost,
    "svc.onnx": trained.svc,
    "tfidf.onnx": trained.tfidf,
}


def build(product: str) -> None:
    """Builds aside and then moves, so that an interrupted build never counts as done."""
    print(f"Building {product}", flush=True)
    with tempfile.TemporaryDirectory(dir=FOLDER) as scratch:
        BUILDERS[product](draft := Path(scratch, product))
        draft.rename(FOLDER / product)


if __name__ == "__main__":
    FOLDER.mkdir(parents=True, exist_ok=True)
    for model in chosen(sys.argv[1:]):
        if not (FOLDER / model.product).exists():
            build(model.product)
