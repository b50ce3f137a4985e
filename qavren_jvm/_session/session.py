"""`OrtSession`: one model, on any backend."""

import weakref
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self

from qavren_jvm._backends import Backend, BackendName
from qavren_jvm._frozen import FrozenMap
from qavren_jvm._model import Array, Feed, Model, ModelMetadata, ModelSource, ValueInfo
from qavren_jvm._model.operators import can_pin
from qavren_jvm._options import RunOptions, SessionOptions, Switch
from qavren_jvm._session.bind import BoundRun
from qavren_jvm._session.cancellation import run_controlled
from qavren_jvm._session.loading import load_backend
from qavren_jvm.errors import InputError, OptionsError, UnsupportedError

_DEFAULT_RUN_OPTIONS = RunOptions()


class OrtSession:
    """A loaded model. Many threads may run it at once.

    Results belong to the caller: they stay valid and unchanged after later runs and after `close`.
    """

    inputs: Mapping[str, ValueInfo]
    outputs: Mapping[str, ValueInfo]
    overridable_initializers: Mapping[str, ValueInfo]
    metadata: ModelMetadata
    providers: tuple[str, ...]
    """The accepted providers, in order. Empty for a borrowed session, as Java does not tell."""
    rejected_providers: Mapping[str, str]
    """The reason for each provider that was asked for and not accepted."""

    def __init__(
        self,
        model: Model | ModelSource,
        options: SessionOptions | None = None,
        *,
        backend: BackendName = "jvm",
    ) -> None:
        source = ModelSource.of(model)
        self._adopt(load_backend(source, options or SessionOptions(), backend), source)

    @classmethod
    def _over(cls, backend: Backend, source: ModelSource | None = None) -> Self:
        session = cls.__new__(cls)
        session._adopt(backend, source)
        return session

    @classmethod
    def from_java(cls, java_session: Any) -> Self:
        """Borrow an `ai.onnxruntime.OrtSession`. Closing the result leaves Java's session open.

        The host must keep its session open until this one is closed or no longer runs.
        """
        from qavren_jvm._backends.jvm.loading import borrow

        session = cls._over(borrow(java_session))
        session.providers = ()
        return session

    def _adopt(self, backend: Backend, source: ModelSource | None) -> None:
        self.backend = backend.name
        self.inputs = FrozenMap(backend.signature.inputs)
        self.outputs = FrozenMap(backend.signature.outputs)
        self.overridable_initializers = FrozenMap(backend.signature.overridable_initializers)
        self.metadata = backend.metadata
        self.providers = backend.providers.accepted
        self.rejected_providers = FrozenMap(backend.providers.rejected)
        self._backend, self._source = backend, source and source.for_later()
        self._call, self._run = backend.gate.call, backend.gate.guard(backend.run)
        self._run_with_options = backend.gate.guard(partial(run_controlled, backend))
        weakref.finalize(self, backend.gate.close).atexit = False

    def run(
        self, feed: Feed, outputs: Iterable[str] | None = None, options: RunOptions | None = None
    ) -> dict[str, Any]:
        """Run on inputs given by name. Returns the named outputs, or all, in the model's order."""
        if outputs is not None:
            outputs = _names(outputs)
        if options is None:
            return self._run(feed, outputs, None)
        return self._run_with_options(feed, outputs, options)

    def __call__(self, value: Any) -> Any:
        """Run a model that has one input and one output."""
        input_name, output_name = self._only_names
        return self._run({input_name: value}, None, None)[output_name]

    async def run_async(
        self, feed: Feed, outputs: Iterable[str] | None = None, options: RunOptions | None = None
    ) -> dict[str, Any]:
        """`run` on the event loop's executor. Cancelling terminates this run, and no other."""
        import asyncio

        names = None if outputs is None else _names(outputs)
        cancelled = Switch()
        arguments = (self._backend, feed, names, options or _DEFAULT_RUN_OPTIONS)
        run = partial(self._call, run_controlled, *arguments, cancelled)
        try:
            return await asyncio.get_running_loop().run_in_executor(None, run)
        except asyncio.CancelledError:
            cancelled.trip()
            raise

    def bind(self, inputs: Mapping[str, Array], outputs: Mapping[str, Array]) -> Callable[[], None]:
        """A function that runs on the current contents of `inputs` and fills `outputs`."""
        bound = self._call(BoundRun, self._backend, inputs, outputs, self._can_pin)
        step = partial(self._backend.gate.guard(bound.step), None, None, None)
        step.session = self  # type: ignore[attr-defined]  # a dropped session would close
        return step

    def end_profiling(self) -> Path:
        """Stop profiling, and return the profile's file."""
        if path := self._call(self._backend.end_profiling):
            return Path(path)
        raise OptionsError(
            "This session is not profiling.", hint="Set SessionOptions(profile_prefix=...)."
        )

    @property
    def java(self) -> Any:
        """The `ai.onnxruntime.OrtSession`, valid while this session is open. Do not close it."""
        if self.backend == "native":
            raise UnsupportedError("A session on the native backend has no Java object.")
        return self._call(getattr, self._backend, "java")

    @property
    def closed(self) -> bool:
        return self._backend.gate.closed

    def close(self) -> None:
        """Refuse new runs, wait for those in flight, and free the model."""
        self._backend.gate.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __reduce__(self) -> Any:
        raise UnsupportedError(
            "A session cannot be pickled or copied.",
            hint="Send the model's path and its SessionOptions, and open it on the other side.",
        )

    def __repr__(self) -> str:
        state = "closed" if self.closed else f"{list(self.inputs)} -> {list(self.outputs)}"
        return f"<OrtSession on {self.backend}: {state}>"

    @cached_property
    def _can_pin(self) -> bool | None:
        return can_pin(self._source)

    @cached_property
    def _only_names(self) -> tuple[str, str]:
        if len(self.inputs) != 1 or len(self.outputs) != 1:
            raise InputError(
                "Calling a session needs one input and one output, but the model takes "
                f"{list(self.inputs)} and gives {list(self.outputs)}.",
                hint="Use session.run({name: value}).",
            )
        return next(iter(self.inputs)), next(iter(self.outputs))


def _names(outputs: Iterable[str]) -> tuple[str, ...]:
    return (outputs,) if isinstance(outputs, str) else tuple(outputs)
