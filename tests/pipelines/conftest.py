import shutil
from pathlib import Path

import pytest

from sample_models import TOKENS
from support import compile_java, doubler, saved

HERE = Path(__file__).parent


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
