import shutil
from pathlib import Path

import pytest

from support import compile_java, doubler, model, saved

HERE = Path(__file__).parent
TOKENS = model("""g(int64[b, s] input_ids, int64[b, s] attention_mask) => (float[b, s, 4] hidden)
    <float[4] w = {0.011, 0.023, 0.037, 0.051}, int64[1] last = {2}> {
    ids = Cast<to = 1>(input_ids)
    column = Unsqueeze(ids, last)
    angles = Mul(column, w)
    hidden = Cos(angles)
}""")


@pytest.fixture(scope="session")
def app_classes(tmp_path_factory):
    return compile_java(tmp_path_factory.mktemp("app"), HERE / "App.java")


@pytest.fixture
def app(app_classes, tmp_path, monkeypatch):
    """The class path, in a current folder that has the model and the ports."""
    saved(tmp_path, TOKENS)
    saved(tmp_path, doubler(), "doubler.onnx")
    shutil.copy(HERE / "ports.py", tmp_path)
    monkeypatch.chdir(tmp_path)
    return app_classes
