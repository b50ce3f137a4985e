"""Builders of classical models, trained on unscaled features and exported with the defaults."""

from pathlib import Path
from typing import Any

import numpy as np
import onnxmltools
import pandas as pd
import skl2onnx
from catboost import CatBoostClassifier
from lightgbm import LGBMClassifier
from onnxmltools.convert.common.data_types import FloatTensorType
from skl2onnx.common import data_types
from sklearn import datasets
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction import DictVectorizer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC
from xgboost import XGBClassifier

FEATURES, LABELS = datasets.load_breast_cancer(return_X_y=True)
"""30 columns, whose means run from 0.004 to 880."""
_INPUTS = [("input", FloatTensorType([None, FEATURES.shape[1]]))]


def xgboost(target: Path) -> None:
    fitted = XGBClassifier(random_state=0).fit(FEATURES, LABELS)
    _save(onnxmltools.convert_xgboost(fitted, initial_types=_INPUTS), target)


def lightgbm(target: Path) -> None:
    fitted = LGBMClassifier(random_state=0, verbose=-1).fit(FEATURES, LABELS)
    _save(onnxmltools.convert_lightgbm(fitted, initial_types=_INPUTS), target)


def catboost(target: Path) -> None:
    learner = CatBoostClassifier(200, random_seed=0, verbose=False, allow_writing_files=False)
    learner.fit(FEATURES, LABELS).save_model(str(target), format="onnx")


def svc(target: Path) -> None:
    fitted = SVC().fit(FEATURES, LABELS)
    _save(skl2onnx.to_onnx(fitted, FEATURES[:1].astype(np.float32)), target)


def random_forest(target: Path) -> None:
    fitted = RandomForestClassifier(random_state=0).fit(FEATURES, LABELS)
    _save(skl2onnx.to_onnx(fitted, FEATURES[:1].astype(np.float32)), target)


def column_transformer(target: Path) -> None:
    """One input for each column: `size` is text, and `texture` and `area` are numbers."""
    size = pd.cut(FEATURES[:, 0], 3, labels=["small", "medium", "large"]).astype(object)
    numbers = {"texture": FEATURES[:, 1].astype("f"), "area": FEATURES[:, 3].astype("f")}
    frame = pd.DataFrame({"size": pd.Series(size, dtype=object), **numbers})
    columns = make_column_transformer((OneHotEncoder(), ["size"]), (StandardScaler(), [*numbers]))
    fitted = make_pipeline(columns, LogisticRegression()).fit(frame, LABELS)
    _save(skl2onnx.to_onnx(fitted, frame[:1]), target)


def dict_vectorizer(target: Path) -> None:
    """Takes one map, from `f0` to `f4` to numbers."""
    rows = [{f"f{index}": value for index, value in enumerate(row[:5])} for row in FEATURES]
    learner = LogisticRegression(max_iter=1000)
    fitted = make_pipeline(DictVectorizer(sparse=False), learner).fit(rows, LABELS)
    keys, values = data_types.StringTensorType([1]), data_types.FloatTensorType([1])
    inputs = [("features", data_types.DictionaryType(keys, values))]
    _save(skl2onnx.to_onnx(fitted, initial_types=inputs), target)


def tfidf(target: Path) -> None:
    """Tells from a line of a bundled data set's description which data set it is about."""
    loaders = (datasets.load_iris, datasets.load_wine, datasets.load_digits)
    pages = [load().DESCR.splitlines() for load in loaders]
    lines = [line for page in pages for line in page]
    labels = [label for label, page in enumerate(pages) for _ in page]
    fitted = make_pipeline(TfidfVectorizer(), LogisticRegression()).fit(lines, labels)
    exported = skl2onnx.to_onnx(
        fitted,
        initial_types=[("text", data_types.StringTensorType([None, 1]))],
        options={TfidfVectorizer: {"locale": "C.UTF-8"}},  # many machines lack the default, en_US
    )
    _save(exported, target)


def _save(model: Any, target: Path) -> None:
    target.write_bytes(model.SerializeToString())
