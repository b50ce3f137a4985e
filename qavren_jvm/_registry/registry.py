"""`ModelRegistry`: loads on first use, leases, evicts."""

import itertools
import threading
import time
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Literal, Self, TypeAlias

from qavren_jvm._backends import BackendName, checked_name
from qavren_jvm._model import Model, ModelSource
from qavren_jvm._options import SessionOptions
from qavren_jvm._registry import loading, system_memory
from qavren_jvm._registry.policy import ModelPolicy
from qavren_jvm._session.session import OrtSession
from qavren_jvm.errors import ClosedError, MemoryBudgetError, ModelError, OptionsError

_State: TypeAlias = Literal["unloaded", "loading", "loaded", "draining", "failed"]
_WATCH_INTERVAL_SECONDS = 0.25


@dataclass(frozen=True)
class ModelStatus:
    state: _State
    providers: tuple[str, ...]
    load_seconds: float | None
    load_count: int
    leases: int
    error: str | None


@dataclass(eq=False, slots=True)
class _Entry:
    name: str
    model: Model
    options: SessionOptions
    policy: ModelPolicy
    session: OrtSession | None = None
    leases: int = 0
    last_used: int = 0
    draining: bool = False
    """Whether to close the session when its last lease ends."""
    load_lock: threading.Lock = field(default_factory=threading.Lock)
    load_count: int = 0
    load_seconds: float | None = None
    failure: Exception | None = None

    def status(self) -> ModelStatus:
        state: _State
        if self.session:
            state = "draining" if self.draining else "loaded"
        else:
            state = "loading" if self.leases else "failed" if self.failure else "unloaded"
        providers = self.session.providers if self.session else ()
        error = str(self.failure) if self.failure else None
        return ModelStatus(state, providers, self.load_seconds, self.load_count, self.leases, error)


class Lease:
    """Keeps a model loaded from `__enter__` to `__exit__`."""

    __slots__ = ("_entry", "_registry")

    def __init__(self, registry: "ModelRegistry", entry: _Entry) -> None:
        self._registry, self._entry = registry, entry

    def __enter__(self) -> OrtSession:
        registry, entry = self._registry, self._entry
        with registry._lock:
            entry.leases += 1
            session = entry.session
        if session is not None and not session.closed and not registry._closed:
            return session
        try:
            return registry._load(entry)
        except BaseException:
            self.__exit__()
            raise

    def __exit__(self, *_: object) -> None:
        registry, entry = self._registry, self._entry
        with registry._lock:
            entry.leases -= 1
            entry.last_used = next(registry._clock)
        if entry.draining:
            registry._drop_if_idle(entry)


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
        self._backend = checked_name(backend)
        self._available_memory = available_memory
        self._entries: dict[str, _Entry] = {}
        self._lock = threading.RLock()  # re-entrant, as a signal handler may report pressure
        self._admission = threading.Lock()
        self._reserved_bytes = 0
        self._clock = itertools.count(1)
        self._closed = False
        if critical_below_bytes is not None:
            arguments = (weakref.ref(self), critical_below_bytes)
            threading.Thread(target=_watch, args=arguments, daemon=True).start()

    def register(
        self,
        model_id: str,
        model: Model,
        options: SessionOptions | None = None,
        policy: ModelPolicy | None = None,
    ) -> None:
        """Nothing is loaded yet. A file is read again on each load."""
        location = ModelSource.of(model).location
        entry = _Entry(model_id, location, options or SessionOptions(), policy or ModelPolicy())
        with self._lock:
            self._require_open()
            if self._entries.setdefault(model_id, entry) is not entry:
                raise OptionsError(f"The id {model_id!r} is taken.", hint="unregister() it first.")

    def unregister(self, model_id: str) -> None:
        """Forget a model. Its session closes when its last lease ends."""
        with self._lock:
            entry = self.acquire(model_id)._entry
            del self._entries[model_id]
        self._drop(entry)

    def acquire(self, model_id: str) -> Lease:
        """Use as `with registry.acquire(id) as session`."""
        try:
            return Lease(self, self._entries[model_id])
        except KeyError:
            raise ModelError(f"No model {model_id!r}; there are {list(self._entries)}.") from None

    def on_memory_pressure(self, level: str) -> None:
        """`critical` drops the models that allow it; `normal` and `moderate` change nothing."""
        if (name := str(level).lower()) not in ("normal", "moderate", "critical"):
            raise OptionsError(f"Unknown level {level!r}: use normal, moderate or critical.")
        if name == "critical":
            for entry in self._droppable():
                self._drop(entry)

    def describe(self) -> dict[str, ModelStatus]:
        with self._lock:
            return {name: entry.status() for name, entry in self._entries.items()}

    def close(self) -> None:
        """Refuse new leases. Each session closes when its last lease ends."""
        self._closed = True
        for entry in list(self._entries.values()):
            self._drop(entry)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _require_open(self) -> None:
        if self._closed:
            raise ClosedError("The registry is closed.")

    def _load(self, entry: _Entry) -> OrtSession:
        earlier_failure = entry.failure
        with entry.load_lock:
            self._require_open()
            if entry.session and not entry.session.closed:
                return entry.session
            if entry.failure and entry.failure is not earlier_failure:
                raise entry.failure  # of the load that this caller waited for
            try:
                source = ModelSource.of(entry.model)
                with self._room_for(entry, source):
                    started = time.perf_counter()
                    session = loading.load(source, entry.options, self._backend, entry.policy)
            except Exception as failure:
                entry.failure = failure
                raise
            entry.load_seconds = time.perf_counter() - started
            entry.load_count += 1
            entry.session, entry.failure = session, None
            return session

    @contextmanager
    def _room_for(self, entry: _Entry, source: ModelSource) -> Iterator[None]:
        policy, needed = entry.policy, 0
        if policy.memory_headroom_factor:
            size = source.size + loading.external_bytes(source)
            needed = int(size * policy.memory_headroom_factor) + policy.memory_headroom_bytes
        with self._admission:
            candidates = iter(self._droppable())
            while needed and (room := self._available_memory() - self._reserved_bytes) < needed:
                if not any(map(self._drop_if_idle, candidates)):
                    raise MemoryBudgetError(
                        f"Loading {entry.name!r} needs {_amount(needed)}, but {_amount(room)} are "
                        f"available, after {_amount(self._reserved_bytes)} for loads in progress.",
                        hint="Free some memory, or lower the policy's memory_headroom_factor.",
                    )
            self._reserved_bytes += needed
        try:
            yield
        finally:
            with self._admission:
                self._reserved_bytes -= needed

    def _droppable(self) -> list[_Entry]:
        """Least recently used first."""
        with self._lock:
            entries = sorted(self._entries.values(), key=lambda entry: entry.last_used)
        return [entry for entry in entries if entry.policy.drop_on_memory_pressure]

    def _drop(self, entry: _Entry) -> None:
        entry.draining = True
        self._drop_if_idle(entry)

    def _drop_if_idle(self, entry: _Entry) -> bool:
        with self._lock:
            if entry.leases:
                return False
            session, entry.session, entry.draining = entry.session, None, False
        if session:
            session.close()
            system_memory.return_freed_memory()
        return session is not None


def _watch(reference: "weakref.ref[ModelRegistry]", critical_below_bytes: int) -> None:
    while (registry := reference()) and not registry._closed:
        if registry._available_memory() < critical_below_bytes:
            registry.on_memory_pressure("critical")
        del registry  # so that one that was dropped can be collected
        time.sleep(_WATCH_INTERVAL_SECONDS)


def _amount(size: int) -> str:
    return f"{max(size, 0):,} bytes ({max(size, 0) / 2**20:,.0f} MiB)"
