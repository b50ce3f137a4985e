"""LangChain4j's quantised MiniLM in Python, with two of the usual mistakes beside it."""

import zipfile
from pathlib import Path

import numpy as np
import onnxruntime
from tokenizers import Tokenizer

with zipfile.ZipFile(next(Path("lib").glob("*-all-minilm-l6-v2-q-*.jar"))) as jar:
    session = onnxruntime.InferenceSession(jar.read("all-minilm-l6-v2-q.onnx"))
    tokenizer = Tokenizer.from_str(jar.read("all-minilm-l6-v2-q-tokenizer.json").decode()).compile()


def token_vectors(text, special_tokens=True):
    encoding = tokenizer.encode(text, add_special_tokens=special_tokens, padding=None)
    ids = np.array([encoding.ids], np.int64)
    feed = {
        "input_ids": ids,
        "attention_mask": np.ones_like(ids),
        "token_type_ids": np.zeros_like(ids),
    }
    return session.run(None, feed)[0][0]


def unit(vector):
    return vector / np.linalg.norm(vector)


def embed(text):
    return unit(token_vectors(text).mean(axis=0))


def embed_first_token(text):
    return unit(token_vectors(text)[0])


def embed_bare_text(text):
    return unit(token_vectors(text, special_tokens=False).mean(axis=0))
