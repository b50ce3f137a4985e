"""`OrtSession`: one model, on any backend."""

import weakref
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self

from qavren_jvm import graph
from qavren_jvm.backend import Backend, BackendName, Feed, Run
from qavren_jvm.binding import BoundRun
from qavren_jvm.controlling import run_controlled
from qavren_jvm.dtypes import Array
from qavren_jvm.errors import InputError, OptionsError, UnsupportedError
from qavren_jvm.frozen import FrozenMap
from qavren_jvm.model import Model, ModelSource
from qavren_jvm.options import SessionOptions
from qavren_jvm.run_options import RunOptions, Switch
from qavren_jvm.runtimes import load
from qavren_jvm.signature import ModelMetadata, Signature, ValueInfo
from qavren_jvm.values import conform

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
        options = SessionOptions() if options is None else options
        if not isinstance(options, SessionOptions):
            raise OptionsError(f"Expected qavren_jvm.SessionOptions, got {type(options)}.")
        source = ModelSource.of(model)
        _check_overrides(source, options)
        self._adopt(load(backend, source, options), backend, source.for_later())
        try:
            _check_initializers(self._backend.signature, options)
        except OptionsError:
            self.close()
            raise

    @classmethod
    def from_java(cls, java_session: Any) -> Self:
        """Borrow an `ai.onnxruntime.OrtSession`. Closing the result leaves Java's session open.

        The host must keep its session open until this one is closed or no longer runs.
        """
        from qavren_jvm.jvm.backend import borrow

        session = cls.__new__(cls)
        session._adopt(borrow(java_session), "jvm", None)
        session.providers = ()
        return session

    def _adopt(self, backend: Backend, name: BackendName, source: ModelSource | None) -> None:
        self.backend = name
        self.inputs = FrozenMap(backend.signature.inputs)
        self.outputs = FrozenMap(backend.signature.outputs)
        self.overridable_initializers = FrozenMap(backend.signature.overridable_initializers)
        self.metadata = backend.metadata
        self.providers = backend.providers.accepted
        self.rejected_providers = FrozenMap(backend.providers.rejected)
        self._backend, self._source = backend, source
        self._call = backend.gate.call
        self._run_through(backend.run)
        weakref.finalize(self, backend.gate.close).atexit = False

    def _run_through(self, run: Run) -> None:
        self._backend_run = run
        self._run = self._backend.gate.guard(run)
        self._run_with_options = self._backend.gate.guard(
            partial(run_controlled, self._backend, run)
        )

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
        arguments = (self._backend, self._backend_run, feed, names, options or _DEFAULT_RUN_OPTIONS)
        try:
            loop = asyncio.get_running_loop()
            return await loop.run_in_executor(
                None, self._call, run_controlled, *arguments, cancelled
            )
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
        return graph.can_pin(self._source)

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


def _check_overrides(source: ModelSource, options: SessionOptions) -> None:
    """The engine ignores an override that names no dimension."""
    if options.free_dimension_overrides and (model := graph.read_model(source)):
        known = graph.input_dimension_names(model)
        if unknown := options.free_dimension_overrides.keys() - known:
            raise OptionsError(
                f"free_dimension_overrides names {sorted(unknown)}, but the symbolic dimensions "
                f"of the model's inputs are {sorted(known)}.",
                hint="Keys such as 'session.…' belong in config_entries.",
            )


def _check_initializers(signature: Signature, options: SessionOptions) -> None:
    """The engine ignores a value for an initializer that it lacks, or has folded away."""
    overridable = signature.overridable_initializers
    for name, value in options.initializers.items():
        if name not in overridable:
            raise OptionsError(
                f"initializers names {name!r}, but the model's overridable initializers are "
                f"{list(overridable)}.",
                hint="For weights that are stored outside the model, use external_initializers.",
            )
        try:
            conform(overridable[name], value, "Initializer")
        except InputError as error:
            raise OptionsError(error.message) from None
