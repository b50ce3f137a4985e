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

wine = load_wine(as_frame=True)
forest = RandomForestClassifier(20, random_state=0).fit(wine.data.values, wine.target)
exported = to_onnx(forest, wine.data.values[:1].astype("f"), options={"zipmap": False})
(models / "wine.onnx").write_bytes(exported.SerializeToString())
wine.data.to_csv(data / "wine.csv", index=False)

features, progress = load_diabetes(return_X_y=True)
boosted = GradientBoostingRegressor(random_state=0).fit(features, progress)
(models / "diabetes.onnx").write_bytes(
    to_onnx(boosted, features[:1].astype("f")).SerializeToString()
)

shutil.copy(hf_hub_download(MINILM, "onnx/model_quantized.onnx"), models / "minilm-int8.onnx")
shutil.copy(hf_hub_download(MINILM, "onnx/model.onnx"), data / "minilm.onnx")
tokenizer = Tokenizer.from_file(hf_hub_download(MINILM, "tokenizer.json"))
tokenizer.enable_padding()
texts = tokenizer.encode_batch(SENTENCES)
np.savez(
    data / "sentences.npz",
    input_ids=[text.ids for text in texts],
    attention_mask=[text.attention_mask for text in texts],
    token_type_ids=[text.type_ids for text in texts],
)
