"""Ports of App.java, right and wrong."""

import time
import unicodedata
from dataclasses import dataclass

import numpy as np
import onnxruntime

session = onnxruntime.InferenceSession("model.onnx")


def tokens(text, length=0):
    ids = np.array([[ord(each) for each in text.ljust(length, "\0")]])
    return session.run(None, {"input_ids": ids, "attention_mask": np.int64(ids != 0)})[0][0]


def embed(text):
    return tokens(text).astype(float).mean(0).tolist()


def embed_file(path):
    return embed(path.read_text())


def counts_padding(text):
    return tokens(text, 20).mean(0)


def lower_and_first(text):
    first = tokens(text.lower())[0]
    return first / np.linalg.norm(first)


def composes(text):
    return embed(unicodedata.normalize("NFC", text))


def whispers(text):
    return embed(text.lower())


def shouts(text):
    return embed(text.upper())


def hangs(text):
    return time.sleep(60) if text == "slow" else embed(text)


@dataclass
class Verdict:
    top_label: str
    odd_score: float


def shifted(row, weight=3):
    """Feeds slightly other numbers, as another resize would."""
    (y,) = onnxruntime.InferenceSession("doubler.onnx").run(None, {"x": np.float32([row]) + 0.01})
    return Verdict("yes" if y[0, 0] > 0 else "no", weight * y[0, 1] + y[0, 2])


def scaled(row, weight=3):
    return shifted(np.float32(row) * 255 - 0.01, weight)


def scaled_and_wrong(row):
    return scaled(row, 2)


def shifted_and_wrong(row):
    return shifted(row, 2)
