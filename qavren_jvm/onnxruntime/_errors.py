"""Errors that are ours, and also of the class that onnxruntime raises for the same fault."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any

import numpy as np

import qavren_jvm as qj
from qavren_jvm._backends.native.runtime import imported_module
from qavren_jvm._model import element_of

CLASS_NAMES = {
    "ORT_FAIL": "Fail",
    "ORT_INVALID_ARGUMENT": "InvalidArgument",
    "ORT_NO_SUCHFILE": "NoSuchFile",
    "ORT_NO_MODEL": "NoModel",
    "ORT_ENGINE_ERROR": "EngineError",
    "ORT_RUNTIME_EXCEPTION": "RuntimeException",
    "ORT_INVALID_PROTOBUF": "InvalidProtobuf",
    "ORT_MODEL_LOADED": "ModelLoaded",
    "ORT_NOT_IMPLEMENTED": "NotImplemented",
    "ORT_INVALID_GRAPH": "InvalidGraph",
    "ORT_EP_FAIL": "EPFail",
}
"""By the engine's status."""


def engine_error(name: str) -> type[Exception]:
    found: type[Exception] = getattr(imported_module().capi.onnxruntime_pybind11_state, name)
    return found


def also(theirs: type[Exception], error: qj.QavrenError) -> qj.QavrenError:
    """A copy of `error` that `except theirs` catches too."""
    return _restored(getattr(error, "_ours", type(error)), theirs, vars(error))


def as_status(code: str | None, error: qj.QavrenError) -> qj.QavrenError:
    """For a status of the engine. What has none, onnxruntime raises as a `RuntimeError`."""
    theirs: type[Exception] = RuntimeError
    if code in CLASS_NAMES:
        with suppress(ImportError):  # then nobody is waiting for the wheel's class
            theirs = engine_error(CLASS_NAMES[code])
    return also(theirs, error)


@contextmanager
def raising_also(theirs: type[Exception]) -> Iterator[None]:
    try:
        yield
    except qj.QavrenError as error:
        raise also(theirs, error) from error


def as_source_error(error: qj.QavrenError, model: object) -> qj.QavrenError:
    """For a model that we refuse before the engine sees it."""
    if error.code is None:
        return also(TypeError, error)
    if isinstance(error.__cause__, IsADirectoryError):
        return as_status("ORT_INVALID_PROTOBUF", error)
    if isinstance(model, bytes) and not model:
        return as_status("ORT_INVALID_ARGUMENT", error)
    return as_status(error.code, error)


def as_run_error(
    error: qj.QavrenError, inputs: Mapping[str, qj.ValueInfo], feed: Any
) -> qj.QavrenError:
    """We check a feed in one step. onnxruntime has several, and each raises its own class."""
    if not isinstance(error, qj.InputError):
        return as_status(error.code, error)
    if not isinstance(feed, Mapping):
        return also(AttributeError, error)
    if any(name not in feed for name, info in inputs.items() if not info.optional):
        return also(ValueError, error)
    given = [(info, feed[name]) for name, info in inputs.items() if name in feed]
    if not all(_reaches_the_engine(info, value) for info, value in given):
        return also(RuntimeError, error)
    lacks_value = any(value is None and not info.optional for info, value in given)
    return as_status("ORT_FAIL" if lacks_value else "ORT_INVALID_ARGUMENT", error)


def _reaches_the_engine(info: qj.ValueInfo, value: Any) -> bool:
    """Whether onnxruntime could make a value of this at all, be it of the wrong type or shape."""
    if isinstance(value, np.ndarray):
        return element_of(value) is not None and value.dtype.kind != "c"
    if isinstance(value, list) and info.type.startswith("tensor"):
        try:
            np.array(value, info.dtype)
        except (TypeError, ValueError, OverflowError):
            return False
    return value is None or isinstance(value, list | dict)


def _restored(
    ours: type[qj.QavrenError], theirs: type[Exception], fields: Mapping[str, Any]
) -> qj.QavrenError:
    joint = _joint_class(ours, theirs)  # type: ignore[arg-type]  # hashable
    error = joint(fields["message"], hint=fields["hint"], code=fields["code"])
    vars(error).update(fields)
    return error


@cache
def _joint_class(ours: type[qj.QavrenError], theirs: type[Exception]) -> type[qj.QavrenError]:
    if issubclass(ours, theirs):
        return ours

    def reduce(error: qj.QavrenError) -> tuple[Any, ...]:
        """Pools of processes pickle errors, and this class cannot be found by its name."""
        return _restored, (ours, theirs, vars(error))

    members = {"__module__": __package__, "__reduce__": reduce, "_ours": ours}
    return type(theirs.__name__, (ours, theirs), members)
