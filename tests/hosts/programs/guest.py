"""What HandOver.java calls."""

import sys
import weakref
from concurrent.futures import ThreadPoolExecutor

import jpype
import numpy as np
import psutil

import qavren_jvm as qj
from qavren_jvm import java

qj.attach()

X = np.array([[1, 2, 3, 4]], np.float32)
LARGE = np.ones(1 << 20, np.float32)
borrowed = qj.OrtSession.from_java
watched = weakref.WeakSet()
_open_sessions = []


def score(java_session):
    with borrowed(java_session) as session:
        return java.to_java(session(X))


def score_on_a_python_thread(java_session):
    def work():
        tensor = score(java_session)
        assert list(tensor.getInfo().getShape()) == [1, 4]
        return tensor

    with ThreadPoolExecutor(1) as pool:
        return pool.submit(work).result()


def result():
    return java.to_java_result({"y": X})


def options():
    return qj.SessionOptions(config_entries={"a": "b"}).to_java()


def own_session(model):
    _open_sessions.append(qj.OrtSession(model))
    return java.to_java(_open_sessions[-1].java)


def read(tensor, tensors, results):
    arrays = java.to_numpy(tensor), java.to_numpy(tensors)["x"], java.to_numpy(results)["y"]
    return str([each[0, 0].item() for each in arrays])


def closed_by_with():
    with java.to_java(X) as tensor:
        assert not tensor.isClosed()
    return tensor


def mix_with_jpype(java_session):
    """Each kind of wrapper, as an argument of the other's methods."""
    with borrowed(java_session) as session, java.to_java(X) as x:
        jpypes_map = jpype.JClass("java.util.HashMap")()
        jpypes_map.put("x", x)
        with java.as_java_function(session.run).apply(jpypes_map)["y"] as y:
            tensors = java.to_java({"x": java.to_numpy(y)})
        with tensors["x"], session.java.run(tensors) as results:
            return str(java.to_numpy(results)["y"].tolist())


def refusal(value):
    try:
        borrowed(value)
    except qj.InputError as error:
        return str(error)


def run_on_a_tensor(java_session):
    with borrowed(java_session) as session, java.to_java(X) as x:
        session(x)


def tensors():
    return java.to_java({"y": X})


def use_the_bridge(java_session, tensors):
    assert java_session.getMetadata().getGraphName() == "g"
    with score(java_session) as y:
        return {"y": java.to_numpy(y) + tensors["x"]}


def fail(_):
    raise ValueError("no such customer")


def hold(_):
    _session = borrowed(_open_sessions[0].java)
    raise ValueError("with an open session")


def leave(_):
    sys.exit("enough")


def throw(_):
    jpype.JClass("java.lang.Integer").parseInt("one")


def forget_the_dict(tensors):
    return tensors["x"]


def watched_function():
    def function(tensors):
        return {"y": tensors["x"]}

    watched.add(function)
    return function


def resident_mb():
    return psutil.Process().memory_info().rss >> 20
