"""What JepHost and PemJaHost call. The same code serves both."""

from typing import Any

import numpy as np

import qavren_jvm as qj
from qavren_jvm import java

qj.attach()


def score(java_session: Any) -> Any:
    """Runs the host's session, and gives Java the result as an OnnxTensor."""
    with qj.OrtSession.from_java(java_session) as session:
        return java.to_java(session(np.array([[1, 2, 3, 4]], np.float32)))


def make_step(java_session: Any) -> Any:
    """Gives Java a Function that centres its input, and then runs the host's session."""
    session = qj.OrtSession.from_java(java_session)

    def step(tensors: dict[str, Any]) -> dict[str, Any]:
        return session.run({"x": tensors["x"] - tensors["x"].mean()})

    return java.as_java_function(step)
