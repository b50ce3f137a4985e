"""Runs a model without its ZipMaps, and makes their maps in Python."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import cached_property, partial
from typing import Any

from qavren_jvm._backends.jvm.backend import JavaBackend
from qavren_jvm._backends.jvm.capi import Ort
from qavren_jvm._backends.jvm.controls import JavaControl
from qavren_jvm._model import Feed
from qavren_jvm._model.zipmaps import Unzipped


class ZippingBackend(JavaBackend):
    """To callers it is the original model, with its signature, its results and its Java session."""

    def __init__(
        self,
        ort: Ort,
        session: Any,
        owned: ExitStack,
        model: Unzipped,
        load_original: Callable[[], JavaBackend],
    ) -> None:
        super().__init__(ort, session, owned, "jvm", partial(bool, model.can_pin))
        self.signature = model.original_signature(self.signature)
        self._zipmaps = [(name, zipmap.maps) for name, zipmap in model.zipmaps.items()]
        self._load_original = load_original
        self._owned.callback(delattr, self, "_load_original")  # which holds the model's bytes
        self._run_unzipped, self.run = self.run, self._run_and_zip

    def _run_and_zip(
        self, feed: Feed, outputs: tuple[str, ...] | None, control: JavaControl | None
    ) -> dict[str, Any]:
        results = self._run_unzipped(feed, outputs, control)
        for name, maps in self._zipmaps:
            if name in results:
                results[name] = maps(results[name])
        return results

    @cached_property
    def java(self) -> Any:
        """A second session, since Java code that is handed one expects the model as exported."""
        original = self._load_original()
        self._owned.callback(original.gate.close)
        return original.java
