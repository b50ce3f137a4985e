"""The `ort_backend` fixture. pytest loads this module through an entry point."""

import pytest


@pytest.fixture(params=["jvm-plain", "native"])
def ort_backend(request: pytest.FixtureRequest) -> str:
    """Runs a test once as a Java service would run the model, and once as Python does."""
    return str(request.param)
