"""Opens a Java session, or borrows one."""

from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, nullcontext
from functools import cache, partial
from pathlib import Path
from typing import Any

import jpype
import numpy as np

from qavren_jvm._artifacts.ort_jar import version_key
from qavren_jvm._backends.jvm.backend import JavaBackend, require_open
from qavren_jvm._backends.jvm.buffers import direct_buffer
from qavren_jvm._backends.jvm.capi import Ort
from qavren_jvm._backends.jvm.hosts.checks import expect
from qavren_jvm._backends.jvm.options import JavaSessionOptions
from qavren_jvm._backends.jvm.paths import path_for_java
from qavren_jvm._backends.jvm.startup import interrupts, process
from qavren_jvm._backends.jvm.startup.runtime import default_ort, ort_of
from qavren_jvm._backends.jvm.zipping import ZippingBackend
from qavren_jvm._backends.protocol import Backend, BackendName
from qavren_jvm._backends.refusals import load_error
from qavren_jvm._model import ModelSource
from qavren_jvm._model.operators import can_pin
from qavren_jvm._model.source import SMALL_MODEL_BYTES
from qavren_jvm._model.zipmaps import unzipped
from qavren_jvm._options import SessionOptions, current_settings
from qavren_jvm.errors import ModelError, UnsupportedError

_BYTES_USED_IN_PLACE = "session.use_ort_model_bytes_directly"


def load_in_java(source: ModelSource, options: SessionOptions, name: BackendName) -> Backend:
    ort = default_ort()
    shows_the_graph = options.profile_prefix or options.optimized_model_path
    may_unzip = name == "jvm" and not shows_the_graph
    try:
        backend = _load_unzipped(ort, source, options) if may_unzip else None
        return backend or _load_as_it_is(ort, source, options, name)
    except BaseException as problem:
        interrupts.recover_from(problem)
        raise


def borrow(java_session: Any) -> Backend:
    return process.setup.call(_borrow, java_session)


def _load_as_it_is(
    ort: Ort, source: ModelSource, options: SessionOptions, name: BackendName
) -> JavaBackend:
    # Pinning saves microseconds, which is not worth reading a large model for.
    small = source if source.size <= SMALL_MODEL_BYTES else None
    make = partial(JavaBackend, name=name, can_pin=cache(lambda: bool(can_pin(small))))
    return process.setup.call(_load, ort, source, options, make)


def _load_unzipped(ort: Ort, source: ModelSource, options: SessionOptions) -> JavaBackend | None:
    if not (model := unzipped(source)):
        return None
    # From its bytes, as a temporary file will be gone by the time that someone asks for it.
    load_original = partial(_load_as_it_is, ort, ModelSource.of(model.original), options, "jvm")
    make = partial(ZippingBackend, model=model, load_original=load_original)
    try:
        return process.setup.call(_load, ort, ModelSource.of(model.content), options, make)
    except (ModelError, UnsupportedError):
        return None  # the original may load, and if not, its error is the one to show


def _load(
    ort: Ort,
    source: ModelSource,
    options: SessionOptions,
    make: Callable[[Ort, Any, ExitStack], JavaBackend],
) -> JavaBackend:
    with ExitStack() as owned:
        java_options = JavaSessionOptions(ort, options)
        owned.callback(java_options.close)
        if current_settings().global_threads:
            java_options.java.disablePerSessionThreads()
        try:
            with _model_argument(ort, source, options, owned) as model:
                session = ort.environment.createSession(model, java_options.java)
        except jpype.JException as problem:
            raise ort.translate(problem, partial(load_error, source)) from problem
        owned.callback(_close_unless_closed, ort, session)
        backend = make(ort, session, owned)
        backend.providers = java_options.providers
        return backend


def _model_argument(
    ort: Ort, source: ModelSource, options: SessionOptions, owned: ExitStack
) -> AbstractContextManager[Any]:
    if isinstance(source.location, Path):
        return path_for_java(source.location)
    in_place = options.config_entries.get(_BYTES_USED_IN_PLACE) == "1"
    if version_key(ort.version) >= (1, 20):
        if in_place:
            owned.callback(len, source.location)  # only to keep the bytes alive
        return nullcontext(direct_buffer(np.frombuffer(source.location, np.uint8)))
    if in_place:
        raise UnsupportedError(f"{_BYTES_USED_IN_PLACE} needs ONNX Runtime Java 1.20 or newer.")
    process.note_java_garbage(source.size)
    return nullcontext(jpype.JByte[:](source.location))  # as `bytes` it would be taken for a path


def _borrow(java_session: Any) -> Backend:
    session = expect(java_session, "OrtSession")
    ort = ort_of(session)
    require_open(ort, session)
    with ExitStack() as owned:
        return JavaBackend(ort, session, owned, "jvm", can_pin=lambda: False)


def _close_unless_closed(ort: Ort, session: Any) -> None:
    if not ort.is_closed("OrtSession", session):
        session.close()
