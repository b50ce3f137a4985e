"""A session whose runs are padded and trimmed."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from qavren_jvm._backends import Backend
from qavren_jvm._frozen import FrozenMap
from qavren_jvm._model import Array, Feed, ModelSource, conform, conform_feed
from qavren_jvm._registry.pad_control import PadControl
from qavren_jvm._registry.padding import Padding
from qavren_jvm._session.session import OrtSession


def padded_session(
    backend: Backend, source: ModelSource, padding: Padding, pad_control: PadControl
) -> OrtSession:
    """It shows the fixed shapes of the engine, though it takes smaller ones."""
    session = OrtSession._over(_PaddingBackend(backend, padding, pad_control), source)
    session.inputs = FrozenMap(backend.signature.inputs)
    session.outputs = FrozenMap(backend.signature.outputs)
    return session


class _PaddingBackend:
    def __init__(self, inner: Backend, padding: Padding, pad_control: PadControl) -> None:
        self._inner, self._padding, self._pad_control = inner, padding, pad_control
        outputs = {name: replace(info, shape=()) for name, info in inner.signature.outputs.items()}
        self.signature = replace(inner.signature, inputs=padding.declared.inputs, outputs=outputs)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._inner, name)

    def run(self, feed: Feed, outputs: Any, control: Any) -> dict[str, Any]:
        padding, values = self._padding, conform_feed(self.signature, feed)
        if not (shorter := padding.shorter(values)):
            return self._inner.run(values, outputs, control)

        def run_padded(given: Feed) -> dict[str, Any]:
            padded = {name: padding.pad(name, value) for name, value in given.items()}
            whole = self._inner.run(padded, outputs, control)
            return {name: padding.trim(name, value, shorter) for name, value in whole.items()}

        results = run_padded(values)
        self._pad_control.check(run_padded, values, results, shorter)
        return results

    def pin(
        self, inputs: Mapping[str, Array], outputs: Mapping[str, Array], trusted: bool
    ) -> Callable[[], bool] | None:
        """The engine can use the caller's arrays only if they have its own shapes."""
        if self._padding.shorter(inputs):
            return None
        for name, array in outputs.items():
            conform(self._inner.signature.outputs[name], array, "Output")
        return self._inner.pin(inputs, outputs, trusted)
