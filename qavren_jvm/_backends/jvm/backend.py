"""A model loaded by `ai.onnxruntime.OrtSession`."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, ExitStack, nullcontext
from functools import partial
from pathlib import Path
from typing import Any

import jpype
import numpy as np

from qavren_jvm._artifacts.ort_jar import version_key
from qavren_jvm._backends.gate import Gate
from qavren_jvm._backends.jvm.buffers import direct_buffer
from qavren_jvm._backends.jvm.capi import Ort, describe
from qavren_jvm._backends.jvm.controls import Controls, JavaControl
from qavren_jvm._backends.jvm.hosts.interop import expect
from qavren_jvm._backends.jvm.options import JavaSessionOptions
from qavren_jvm._backends.jvm.paths import path_for_java
from qavren_jvm._backends.jvm.plain import PlainRunner
from qavren_jvm._backends.jvm.plans.calls import Target
from qavren_jvm._backends.jvm.plans.planner import Planner
from qavren_jvm._backends.jvm.startup import process
from qavren_jvm._backends.jvm.startup.runtime import default_ort, ort_of
from qavren_jvm._backends.protocol import Backend, BackendName
from qavren_jvm._backends.refusals import load_error
from qavren_jvm._model import Array, ModelSource
from qavren_jvm._options import Negotiation, RunOptions, SessionOptions, current_settings
from qavren_jvm._options.run import QUIET
from qavren_jvm._text import survives_jni
from qavren_jvm.errors import ClosedError, UnsupportedError

_BYTES_USED_IN_PLACE = "session.use_ort_model_bytes_directly"


class JavaBackend:
    def __init__(
        self, ort: Ort, session: Any, owned: ExitStack, source: ModelSource | None, plain: bool
    ) -> None:
        """`owned` is closed with this backend, or by the caller if this raises."""
        self._ort, self.java, self.providers = ort, session, Negotiation()
        self._handle = ort.handle("OrtSession", session)
        self.signature = signature = describe.signature(ort.api, self._handle)
        self.metadata = describe.metadata(ort.api, self._handle)
        names = [*signature.inputs, *signature.outputs]
        if garbled := [name for name in names if not survives_jni(name)]:
            raise UnsupportedError(
                f"ONNX Runtime Java cannot address {garbled}: JNI changes emoji in names.",
                hint="Rename those inputs and outputs in the model.",
            )
        self._controls = Controls(ort)
        owned.callback(self._controls.close)
        # Runs always get options of ours, as that is the only way to stop them at exit.
        ordinary, quiet = self.control(RunOptions()), self.control(QUIET)
        target = Target(ort, session, signature, ordinary.java, quiet.java)
        self._planner = Planner(target, source)
        self.name: BackendName = "jvm-plain" if plain else "jvm"
        self.run = PlainRunner(target).run if plain else self._planner.run
        owned.callback(self._planner.forget)
        owned.callback(process.notice_thread)
        self.gate = Gate(owned.pop_all().close)
        process.open_backends.add(self)

    def control(self, options: RunOptions) -> JavaControl:
        process.notice_thread()
        return self._controls.take(options)

    def pin(
        self, inputs: Mapping[str, Array], outputs: Mapping[str, Array], trusted: bool
    ) -> Callable[[], bool] | None:
        process.notice_thread()
        return None if self.name == "jvm-plain" else self._planner.pin(inputs, outputs, trusted)

    def end_profiling(self) -> str:
        process.notice_thread()
        _require_open(self._ort, self.java)
        api = self._ort.api
        return api.text("SessionEndProfiling", self._handle, api.allocator)

    def terminate_runs(self) -> None:
        self._controls.terminate()


def load_in_java(source: ModelSource, options: SessionOptions, *, plain: bool) -> Backend:
    return process.setup.call(_load, default_ort(), source, options, plain)


def borrow(java_session: Any) -> Backend:
    return process.setup.call(_borrow, java_session)


def _load(ort: Ort, source: ModelSource, options: SessionOptions, plain: bool) -> Backend:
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
        backend = JavaBackend(ort, session, owned, source, plain)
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
    _require_open(ort, session)
    with ExitStack() as owned:
        return JavaBackend(ort, session, owned, source=None, plain=False)


def _require_open(ort: Ort, session: Any) -> None:
    if ort.is_closed("OrtSession", session):
        raise ClosedError("The Java session has been closed from Java.")


def _close_unless_closed(ort: Ort, session: Any) -> None:
    if not ort.is_closed("OrtSession", session):
        session.close()
