"""One registered model: its session, and who is using it."""

import threading
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from qavren_jvm._model import Model
from qavren_jvm._options import SessionOptions
from qavren_jvm._registry import system_memory
from qavren_jvm._registry.policy import ModelPolicy
from qavren_jvm._session.session import OrtSession

_State: TypeAlias = Literal["unloaded", "loading", "loaded", "draining", "failed"]


@dataclass(frozen=True)
class ModelStatus:
    state: _State
    providers: tuple[str, ...]
    load_seconds: float | None
    load_count: int
    leases: int
    error: str | None


@dataclass(eq=False, slots=True)
class Entry:
    name: str
    model: Model
    options: SessionOptions
    policy: ModelPolicy
    lock: threading.RLock = field(default_factory=threading.RLock)
    """Held only for moments. It is re-entrant, as a signal handler may report pressure."""
    load_lock: threading.Lock = field(default_factory=threading.Lock)
    session: OrtSession | None = None
    leases: int = 0
    background_load: Future[OrtSession] | None = None
    """The load that tasks await. It goes on when they are cancelled."""
    last_used: int = 0
    draining: bool = False
    """Whether to close the session when its last lease ends."""
    is_retired: bool = False
    """Whether the registry has let go of it, so that it drains for good."""
    load_count: int = 0
    load_seconds: float | None = None
    load_bytes: int = 0
    """The memory that the last load was seen to keep."""
    error: str | None = None
    failure: Exception | None = None
    """The last load's error, for those who waited for that load."""

    @property
    def is_idle(self) -> bool:
        return not self.leases and self.background_load is None

    @property
    def is_abandoned(self) -> bool:
        """Whether all who awaited its load were cancelled, so that it is idle once that ends."""
        return not self.leases and self.background_load is not None

    def status(self) -> ModelStatus:
        with self.lock:
            session, leases, is_idle = self.session, self.leases, self.is_idle
        state: _State
        if session:
            state = "draining" if self.draining else "loaded"
        elif is_idle:
            state = "unloaded" if self.error is None else "failed"
        else:
            state = "loading"
        providers = session.providers if session else ()
        return ModelStatus(state, providers, self.load_seconds, self.load_count, leases, self.error)

    def drop(self) -> None:
        """Close the session now, or else when its last lease ends."""
        self.draining = True
        self.drop_if_idle()

    def retire(self) -> None:
        self.is_retired = True
        self.drop()

    def drop_if_idle(self) -> None:
        with self.lock:
            if not self.is_idle:
                return
            session, self.session, self.draining = self.session, None, self.is_retired
        if session:
            session.close()
            system_memory.return_freed_memory()

    def forget_failure_if_idle(self) -> None:
        """Its traceback holds all that the load had in hand."""
        with self.lock:
            if self.is_idle:
                self.failure = None
