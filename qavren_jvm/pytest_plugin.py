"""The `ort_backend` fixture. pytest loads this module through an entry point."""

import faulthandler
import sys

import pytest


@pytest.fixture(params=["jvm-plain", "native"])
def ort_backend(request: pytest.FixtureRequest) -> str:
    """Runs a test once as a Java service would run the model, and once as Python does."""
    return str(request.param)


@pytest.hookimpl(trylast=True)
def pytest_configure() -> None:
    # A conftest.py may have started the JVM, whose SIGSEGV handler pytest has just covered.
    if "jpype" in sys.modules and sys.modules["jpype"].isJVMStarted():
        faulthandler.disable()
