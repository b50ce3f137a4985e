"""`ModelRegistry`: loads on first use, leases, evicts."""

import threading
import time
import weakref
from collections.abc import Callable
from numbers import Real
from typing import Self

from qavren_jvm._backends import BackendName, checked_name
from qavren_jvm._model import Model, ModelSource
from qavren_jvm._options import SessionOptions, parsing
from qavren_jvm._registry import system_memory
from qavren_jvm._registry.background import in_background, outcome_of
from qavren_jvm._registry.budget import Budget
from qavren_jvm._registry.entry import Entry, ModelStatus
from qavren_jvm._registry.lease import Lease
from qavren_jvm._registry.loader import Loader
from qavren_jvm._registry.policy import ModelPolicy
from qavren_jvm.errors import ModelError, OptionsError

_WATCH_INTERVAL_SECONDS = 0.25


class ModelRegistry:
    """Models by id, each loaded when first acquired. Many threads may use one registry."""

    def __init__(
        self,
        *,
        backend: BackendName = "jvm",
        critical_below_bytes: int | None = None,
        available_memory: Callable[[], int] = system_memory.available_bytes,
    ) -> None:
        """With `critical_below_bytes`, a thread reports pressure while less is available."""
        if available_memory is not system_memory.available_bytes:
            available_memory = _checked(available_memory)
        self._available_memory = available_memory
        self._entries: dict[str, Entry] = {}
        self._loader = Loader(checked_name(backend), Budget(self._entries, available_memory))
        if critical_below_bytes is not None:
            limit = parsing.named("critical_below_bytes", float, critical_below_bytes)
            threading.Thread(target=_watch, args=(weakref.ref(self), limit), daemon=True).start()

    def register(
        self,
        model_id: str,
        model: Model,
        options: SessionOptions | None = None,
        policy: ModelPolicy | None = None,
    ) -> None:
        """Nothing is loaded yet. A file is read again on each load."""
        for given, kind in ((options, SessionOptions), (policy, ModelPolicy)):
            if not (given is None or isinstance(given, kind)):
                raise OptionsError(f"Expected qavren_jvm.{kind.__name__}, got {type(given)}.")
        location = ModelSource.of(model).location
        entry = Entry(model_id, location, options or SessionOptions(), policy or ModelPolicy())
        self._loader.require_open()
        if self._entries.setdefault(model_id, entry) is not entry:
            raise OptionsError(f"The id {model_id!r} is taken.", hint="unregister() it first.")

    def unregister(self, model_id: str) -> None:
        """Forget a model. Its session closes when its last lease ends."""
        if (entry := self._entries.pop(model_id, None)) is None:
            raise self._no_model(model_id)
        entry.retire()

    def acquire(self, model_id: str) -> Lease:
        """Use as `with registry.acquire(id) as session`, or in a task with `async with`."""
        if (entry := self._entries.get(model_id)) is None:
            raise self._no_model(model_id)
        return Lease(self._loader, entry)

    def on_memory_pressure(self, level: str) -> None:
        """`critical` drops the models that allow it; `normal` and `moderate` change nothing."""
        if (name := str(level).lower()) not in ("normal", "moderate", "critical"):
            raise OptionsError(f"Unknown level {level!r}: use normal, moderate or critical.")
        if name == "critical":
            for entry in list(self._entries.values()):
                if entry.policy.drop_on_memory_pressure:
                    entry.drop()

    def describe(self) -> dict[str, ModelStatus]:
        return {name: entry.status() for name, entry in self._entries.copy().items()}

    def close(self) -> None:
        """Refuse new leases. Each session closes when its last lease ends."""
        self._loader.closed = True
        for entry in list(self._entries.values()):
            entry.retire()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await outcome_of(in_background(self.close))

    def _no_model(self, model_id: str) -> ModelError:
        return ModelError(f"No model {model_id!r}; there are {list(self._entries)}.")


def _checked(available_memory: Callable[[], int]) -> Callable[[], int]:
    if not callable(available_memory):
        raise OptionsError(
            f"available_memory must be a function, not {available_memory!r}.",
            hint="Give one that returns the bytes that are still free, such as "
            "`lambda: limit - psutil.Process().memory_info().rss`.",
        )

    def figure() -> int:
        if not isinstance(free := available_memory(), Real):
            raise OptionsError(f"available_memory returned {free!r}, not a number of bytes.")
        return free

    return figure


def _watch(reference: "weakref.ref[ModelRegistry]", critical_below_bytes: float) -> None:
    while (registry := reference()) and not registry._loader.closed:
        if registry._available_memory() < critical_below_bytes:
            registry.on_memory_pressure("critical")
        del registry  # so that one that was dropped can be collected
        time.sleep(_WATCH_INTERVAL_SECONDS)
