"""One run's folder: the inputs before the engine starts, and the rest before the run returns."""

from __future__ import annotations

import shutil
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from . import disk, values
from .complaints import complain
from .options import noted_calls
from .recording import Recording


class _OverBudgetError(Exception):
    pass


class Run:
    def __init__(self, recording: Recording, name: str, feed: Mapping[str, Any]) -> None:
        self._recording, self._name, self._feed = recording, name, dict(feed)
        self._draft = recording.folder / f".draft-{name}"
        self._spent, self._clock, self._is_discarded = 0, 0.0, False
        self._input_checksums: dict[str, int] = {}
        self._facts: dict[str, Any] = {
            "crc32": {},
            "containers": {},
            "unrecorded_inputs": [],
            "unrecorded_outputs": [],
        }

    def start(self, run_options: Any) -> None:
        with self._discarded_on_failure():
            self._draft.mkdir(0o700)
            self._input_checksums = self._write("input", self._recording.input_types, self._feed)
            self._facts.update(
                calls=[call._asdict() for call in noted_calls(run_options)],
                thread=threading.current_thread().name,
                tag=getattr(run_options, "logid", None) or None,
                started=time.time(),
            )
            self._clock = time.perf_counter()

    def finish(self, outputs: Callable[[], Mapping[str, Any]], error: str | None) -> None:
        seconds = time.perf_counter() - self._clock
        if self._is_discarded:
            return
        with self._discarded_on_failure():
            results = outputs()
            changed = [name for name in self._input_checksums if self._has_changed(name, results)]
            self._write("output", self._recording.output_types, results)
            self._facts.update(seconds=seconds, error=error, changed_inputs=changed)
            disk.write_json(self._draft / "run.json", self._facts)
            self._draft.rename(self._recording.folder / self._name)

    def _has_changed(self, name: str, results: Mapping[str, Any]) -> bool:
        value = self._feed[name]
        now = values.encode(name, value, self._recording.input_types.get(name, ""))
        if disk.checksum(now.parts) == self._input_checksums[name]:
            return False
        # An input that is also bound as an output is meant to change.
        bound = (each for each in results.values() if hasattr(each, "data_ptr"))
        return values.address_of(value) not in map(values.address_of, bound)

    def _write(
        self, role: str, types: Mapping[str, str], given: Mapping[str, Any]
    ) -> dict[str, int]:
        """Returns the checksums by name. Names that the model lacks come after its own."""
        positions = {name: index for index, name in enumerate({**types, **given})}
        checksums = {}
        for name, value in given.items():
            message = None if value is None else self._encoded(role, name, value, types)
            if message is None:
                continue
            if not self._recording.process.tensor_bytes.spend(message.size):
                raise _OverBudgetError
            self._spent += message.size
            file = f"{role}_{positions[name]}.pb"
            checksums[name] = disk.write(self._draft / file, message.parts)
            self._facts["crc32"][file] = checksums[name]
            if message.kind != "tensor":
                self._facts["containers"][file] = message.kind
        return checksums

    def _encoded(
        self, role: str, name: str, value: Any, types: Mapping[str, str]
    ) -> values.Message | None:
        if not self._recording.process.tensor_bytes.has(getattr(value, "size", 0)):
            raise _OverBudgetError  # known before anything is built: no element takes less
        try:
            return values.encode(name, value, types.get(name, ""))
        except Exception as problem:  # an application can feed anything
            self._facts[f"unrecorded_{role}s"].append(str(name))
            complain(f"the {role} {name!r}: {problem}")
            return None

    @contextmanager
    def _discarded_on_failure(self) -> Iterator[None]:
        try:
            yield
        except Exception as problem:
            self._is_discarded = True
            self._recording.process.tensor_bytes.refund(self._spent)
            shutil.rmtree(self._draft, ignore_errors=True)
            if isinstance(problem, _OverBudgetError):
                complain("further runs, as they would pass the limit on bytes")
                self._recording.stop_at("tensor_bytes")
                return
            complain(f"{type(problem).__name__}: {problem}")
            if isinstance(problem, OSError):  # a full disk should not be tried on every run
                self._recording.stop_at("disk")
