"""A model loaded by `ai.onnxruntime.OrtSession`."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack
from functools import cached_property
from typing import Any

from qavren_jvm._backends.gate import Gate
from qavren_jvm._backends.jvm.capi import Ort, describe
from qavren_jvm._backends.jvm.controls import Controls, JavaControl
from qavren_jvm._backends.jvm.plain import PlainRunner
from qavren_jvm._backends.jvm.plans.bound_call import BoundCall
from qavren_jvm._backends.jvm.plans.planner import Planner
from qavren_jvm._backends.jvm.plans.route import require_runnable
from qavren_jvm._backends.jvm.startup import process
from qavren_jvm._backends.jvm.target import Target
from qavren_jvm._backends.protocol import BackendName
from qavren_jvm._model import Array
from qavren_jvm._options import Negotiation, RunOptions
from qavren_jvm._text import survives_jni
from qavren_jvm.errors import ClosedError, UnsupportedError


class JavaBackend:
    def __init__(
        self,
        ort: Ort,
        session: Any,
        owned: ExitStack,
        name: BackendName,
        can_pin: Callable[[], bool],
    ) -> None:
        """`owned` is closed with this backend, or by the caller if this raises."""
        self.name = name
        self._ort, self._session, self.providers = ort, session, Negotiation()
        self._handle = ort.handle("OrtSession", session)
        self.signature = signature = describe.signature(ort.api, self._handle)
        self.metadata = describe.metadata(ort.api, self._handle)
        names = [*signature.inputs, *signature.outputs]
        if garbled := [each for each in names if not survives_jni(each)]:
            raise UnsupportedError(
                f"ONNX Runtime Java cannot address {garbled}: JNI changes emoji in names.",
                hint="Rename those inputs and outputs in the model.",
            )
        self._controls = Controls(ort)
        owned.callback(self._controls.close)
        self._target = target = Target(ort, session, signature, self.control(RunOptions()))
        planner = Planner(target, can_pin)
        self.run = PlainRunner(target).run if name == "jvm-plain" else planner.run
        owned.callback(planner.close)
        owned.callback(process.notice_thread)
        self._owned = owned.pop_all()
        self.gate = Gate(self._owned.close)
        process.open_backends.add(self)

    @cached_property
    def java(self) -> Any:
        return self._session

    def listed_outputs(self) -> list[str]:
        """As the graph lists them, with any repeats. Java keeps them in a set."""
        return describe.names(self._ort.api, self._handle, "Output")

    def control(self, options: RunOptions) -> JavaControl:
        process.notice_thread()
        return self._controls.take(options)

    def pin(
        self, inputs: Mapping[str, Array], outputs: Mapping[str, Array], trusted: bool
    ) -> Callable[[], bool] | None:
        process.notice_thread()
        if self.name == "jvm-plain":
            return None
        require_runnable(self.signature, list(inputs), self.signature.select(outputs))
        return BoundCall(self._target, inputs, outputs, watch=not trusted).run

    def end_profiling(self) -> str:
        process.notice_thread()
        require_open(self._ort, self._session)
        api = self._ort.api
        return api.text("SessionEndProfiling", self._handle, api.allocator)

    def terminate_runs(self) -> None:
        self._controls.terminate()


def require_open(ort: Ort, session: Any) -> None:
    if ort.is_closed("OrtSession", session):
        raise ClosedError("The Java session has been closed from Java.")
