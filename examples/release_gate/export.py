"""Stands for a team's training code. Writes three models, and inputs for them."""

import shutil
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from skl2onnx import to_onnx
from sklearn.datasets import load_diabetes, load_wine
from sklearn.ensemble import GradientBoostingRegressor, RandomForestClassifier
from tokenizers import Tokenizer

MINILM = "Xenova/all-MiniLM-L6-v2"
SENTENCES = ["Where is my parcel?", "The invoice shows the wrong address.", "Please call me back."]
models, data = Path("models"), Path("data")
for folder in (models, data):
    folder.mkdir(exist_ok=True)


def export(name: str, estimator: object, features: np.ndarray, **options: bool) -> None:
    onnx = to_onnx(estimator, np.float32(features[:1]), target_opset=17, options=options)
    (models / name).write_bytes(onnx.SerializeToString())


wine = load_wine(as_frame=True)
forest = RandomForestClassifier(20, random_state=0).fit(wine.data.values, wine.target)
export("wine.onnx", forest, wine.data.values, zipmap=False)
wine.data.to_csv(data / "wine.csv", index=False)

features, progress = load_diabetes(return_X_y=True)
export("diabetes.onnx", GradientBoostingRegressor(random_state=0).fit(features, progress), features)

shutil.copy(hf_hub_download(MINILM, "onnx/model_quantized.onnx"), models / "minilm-int8.onnx")
shutil.copy(hf_hub_download(MINILM, "onnx/model.onnx"), data / "minilm.onnx")
tokenizer = Tokenizer.from_file(hf_hub_download(MINILM, "tokenizer.json")).compile()
(data / "sentences").mkdir(exist_ok=True)
for number, sentence in enumerate(SENTENCES):
    ids = np.array([tokenizer.encode(sentence, padding=None).ids], np.int64)
    feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids}
    np.savez(data / f"sentences/{number}.npz", **feed)
