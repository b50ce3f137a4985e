"""PySpark's driver has Java objects too, but they are in another process."""

import pytest

import qavren_jvm as qj
from qavren_jvm import java

from support import doubler, ort_jar, saved, tool

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def remote_session(tmp_path_factory):
    from py4j.java_gateway import JavaGateway

    gateway = JavaGateway.launch_gateway(
        classpath=str(ort_jar()), java_path=tool("java"), die_on_exit=True
    )
    environment = gateway.jvm.ai.onnxruntime.OrtEnvironment.getEnvironment()
    yield environment.createSession(str(saved(tmp_path_factory.mktemp("py4j"), doubler())))
    gateway.shutdown()


@pytest.mark.parametrize(
    "use",
    [
        qj.OrtSession.from_java,
        java.to_numpy,
        lambda session: java.to_numpy(session.getInputInfo()),  # Py4J's kind of map
        lambda session: java.to_numpy({"x": session}),
        java.to_java,
        lambda session: java.to_java({"x": session}),
        lambda session: java.to_java([1], like=session),
        java.to_java_result,
        lambda session: java.as_java_function(session.run),
        qj.OrtSession,
    ],
)
def test_a_py4j_object_is_refused_with_what_to_do(remote_session, use):
    with pytest.raises(qj.InputError, match=r"Py4J object.*another process") as caught:
        use(remote_session)
    assert "OrtSession(path)" in caught.value.hint
    assert list(remote_session.getInputNames()) == ["x"]
