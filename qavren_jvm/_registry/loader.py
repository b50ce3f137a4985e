"""Gives an entry its session, with one load for all who ask at the same time."""

import time
from concurrent.futures import Future
from functools import partial

from qavren_jvm._backends import BackendName
from qavren_jvm._model import ModelSource
from qavren_jvm._registry.background import in_background
from qavren_jvm._registry.budget import Budget
from qavren_jvm._registry.entry import Entry
from qavren_jvm._registry.loading import Load
from qavren_jvm._session.session import OrtSession
from qavren_jvm.errors import ClosedError


class Loader:
    def __init__(self, backend: BackendName, budget: Budget) -> None:
        self._backend, self._budget = backend, budget
        self.closed = False

    def require_open(self) -> None:
        if self.closed:
            raise ClosedError("The registry is closed.")

    def load(self, entry: Entry) -> OrtSession:
        """The caller keeps the entry from being idle."""
        # A warm-up may lease another model. To wait for its load then could be to wait for ever.
        self._budget.stop_awaiting_this_thread()
        earlier_failure = entry.failure
        with entry.load_lock:
            self.require_open()
            if entry.session and not entry.session.closed:
                return entry.session
            if entry.failure and entry.failure is not earlier_failure:
                raise entry.failure  # of the load that this caller waited for
            entry.session = None
            try:
                return self._load_anew(entry)
            except Exception as failure:
                entry.failure, entry.error = failure, str(failure)
                raise

    def load_in_background(self, entry: Entry) -> Future[OrtSession]:
        self.require_open()
        with entry.lock:
            if entry.background_load is None:
                entry.background_load = in_background(partial(self._load_and_leave, entry))
            return entry.background_load

    def _load_and_leave(self, entry: Entry) -> OrtSession:
        try:
            return self.load(entry)
        finally:
            with entry.lock:
                entry.background_load = None
            # Every task that waited may have been cancelled by now.
            entry.forget_failure_if_idle()
            if entry.draining:
                entry.drop_if_idle()

    def _load_anew(self, entry: Entry) -> OrtSession:
        load = Load(ModelSource.of(entry.model), entry.options, self._backend, entry.policy)
        with self._budget.room_for(entry, load.needed_bytes(), load.rehearse, self.require_open):
            started = time.perf_counter()
            session = load.open()
            entry.load_seconds = time.perf_counter() - started
            entry.load_count += 1
            entry.session, entry.failure, entry.error = session, None, None
        return session
