"""Decides whether there is room for a load, and evicts to make it."""

import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

from qavren_jvm._options import CPU
from qavren_jvm._registry import system_memory
from qavren_jvm._registry.entry import Entry
from qavren_jvm.errors import MemoryBudgetError

_POLL_SECONDS = 0.01  # nothing announces memory that has come free


class Budget:
    def __init__(self, entries: Mapping[str, Entry], available_memory: Callable[[], int]) -> None:
        self._entries, self._available_memory = entries, available_memory
        self._admission = threading.Lock()
        self._reserved_bytes = 0
        self._awaited_threads: set[int] = set()
        self._used = self._resident = _Gauge(system_memory.resident_bytes)
        # The system's figure moves with other programs, but the caller's may be of a GPU.
        if available_memory is not system_memory.available_bytes:
            self._used = _Gauge(lambda: -available_memory())

    @contextmanager
    def room_for(
        self,
        entry: Entry,
        needed: int,
        rehearse: Callable[[], None],
        require_open: Callable[[], None],
    ) -> Iterator[None]:
        """Reserves the bytes during a load. Nothing is evicted if `rehearse` raises."""
        while (before := self._admit(entry.name, needed, rehearse)) is None:
            time.sleep(_POLL_SECONDS)
            require_open()
        try:
            yield
            entry.load_bytes = max(0, self._used.read() - before)
        finally:
            with self._admission:
                self._reserved_bytes -= needed
                self.stop_awaiting_this_thread()

    def stop_awaiting_this_thread(self) -> None:
        self._awaited_threads.discard(threading.get_ident())

    def _admit(self, name: str, needed: int, rehearse: Callable[[], None]) -> int | None:
        """The memory in use as the load begins, or None if it has to wait."""
        with self._admission:
            if needed and not self._make_room(name, needed, rehearse):
                return None
            self._resident.read()
            before = self._used.read()
            self._reserved_bytes += needed
            if needed:
                self._awaited_threads.add(threading.get_ident())
            return before

    def _make_room(self, name: str, needed: int, rehearse: Callable[[], None]) -> bool:
        """False while other loads are in progress, as they keep far less than they reserve."""
        is_rehearsed = False
        while (room := self._available_memory() - self._reserved_bytes) < needed:
            loaded = [each for each in list(self._entries.values()) if each.session]
            if self._awaited_threads or any(each.is_abandoned for each in loaded):
                return False
            idle = [each for each in loaded if each.is_idle and each.policy.drop_on_memory_pressure]
            if room + (freeable := self._freeable(idle, loaded)) < needed:
                raise MemoryBudgetError(
                    f"Loading {name!r} needs {_amount(needed)}, but {_amount(room)} are "
                    f"available, after {_amount(self._reserved_bytes)} for loads in progress. "
                    f"Evicting the idle models would free about {_amount(freeable)}.",
                    hint="Free some memory, or lower the policy's memory_headroom_factor.",
                )
            if is_rehearsed:
                min(idle, key=lambda each: each.last_used).drop_if_idle()
            else:
                rehearse()
                is_rehearsed = True
        return True

    def _freeable(self, idle: list[Entry], loaded: list[Entry]) -> int:
        """Runs make a model grow, and by how much is not known. So all the growth that the loads
        of other models do not explain is put down to the idle ones."""
        if not idle:
            return 0
        of_idle = sum(each.load_bytes for each in idle)
        of_others = sum(each.load_bytes for each in loaded) - of_idle
        growth = self._used.growth() - of_others
        if all(each.status().providers == (CPU,) for each in idle):
            growth = min(growth, self._resident.growth())
        return max(of_idle, growth)


class _Gauge:
    """A figure of used memory, of which only the changes have a meaning."""

    def __init__(self, figure: Callable[[], int]) -> None:
        self._figure = figure
        self._least: int | None = None

    def read(self) -> int:
        now = self._figure()
        self._least = now if self._least is None else min(now, self._least)
        return now

    def growth(self) -> int:
        """Since the lowest reading."""
        return self.read() - (self._least or 0)


def _amount(size: int) -> str:
    return f"{max(size, 0):,} bytes ({max(size, 0) / 2**20:,.0f} MiB)"
