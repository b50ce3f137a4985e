"""These tests run on whichever jar and JDK the QAVREN_JVM_* variables choose."""

import pytest


@pytest.fixture(params=["jvm", "native"])
def backend(request):
    return request.param


@pytest.fixture(params=["jvm", "jvm-plain", "native"])
def any_backend(request):
    return request.param
