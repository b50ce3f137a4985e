"""Runs a model without its ZipMaps, and makes their maps in Python."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

from qavren_jvm._backends.jvm.backend import JavaBackend
from qavren_jvm._backends.jvm.controls import JavaControl
from qavren_jvm._model import Feed
from qavren_jvm._model.zipmaps import Unzipped


class ZippingBackend:
    """To callers it is the original model, with its signature, its results and its Java session."""

    def __init__(
        self, inner: JavaBackend, model: Unzipped, load_original: Callable[[], JavaBackend]
    ) -> None:
        self._inner, self._run, self._load_original = inner, inner.run, load_original
        self._zipmaps = [(name, zipmap.maps) for name, zipmap in model.zipmaps.items()]
        self.signature = model.original_signature(inner.signature)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._inner, name)

    def run(
        self, feed: Feed, outputs: tuple[str, ...] | None, control: JavaControl | None
    ) -> dict[str, Any]:
        results = self._run(feed, outputs, control)
        for name, maps in self._zipmaps:
            if name in results:
                results[name] = maps(results[name])
        return results

    @cached_property
    def java(self) -> Any:
        """Java code that is handed a session expects the model as it was exported."""
        original = self._load_original()
        self._inner.owned.callback(original.gate.close)
        return original.java
