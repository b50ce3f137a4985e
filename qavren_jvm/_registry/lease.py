"""What `ModelRegistry.acquire` returns."""

import itertools

from qavren_jvm._registry.background import in_background, outcome_of
from qavren_jvm._registry.entry import Entry
from qavren_jvm._registry.loader import Loader
from qavren_jvm._session.session import OrtSession

_clock = itertools.count(1)


class Lease:
    """Keeps a model loaded within `with` or `async with`."""

    __slots__ = ("_entry", "_loader")

    def __init__(self, loader: Loader, entry: Entry) -> None:
        self._loader, self._entry = loader, entry

    def __enter__(self) -> OrtSession:
        if session := self._take():
            return session
        try:
            return self._loader.load(self._entry)
        except BaseException:
            self.__exit__()
            self._entry.forget_failure_if_idle()
            raise

    def __exit__(self, *_: object) -> None:
        if self._give_back():
            self._entry.drop_if_idle()

    async def __aenter__(self) -> OrtSession:
        if session := self._take():
            return session
        try:
            return await outcome_of(self._loader.load_in_background(self._entry))
        except BaseException:
            if self._give_back():
                in_background(self._entry.drop_if_idle)  # a cancelled task waits for nothing
            self._entry.forget_failure_if_idle()
            raise

    async def __aexit__(self, *_: object) -> None:
        if self._give_back():
            await outcome_of(in_background(self._entry.drop_if_idle))

    def _take(self) -> OrtSession | None:
        """Starts the lease. Returns the session if it is ready."""
        entry = self._entry
        with entry.lock:
            entry.leases += 1
            session = entry.session
        return None if session is None or session.closed or self._loader.closed else session

    def _give_back(self) -> bool:
        """Ends the lease. Returns whether the model is now to be dropped."""
        entry = self._entry
        with entry.lock:
            entry.leases -= 1
            entry.last_used = next(_clock)
            return entry.draining and entry.is_idle
