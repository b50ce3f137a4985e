"""The runner that gives each side a process of its own, and keeps it for reuse."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any, Self

from qavren_jvm._artifacts import ort_jar
from qavren_jvm._artifacts.wheels import published_wheels, wheel_folder
from qavren_jvm._model import Signature
from qavren_jvm._options import Settings, current_settings
from qavren_jvm._report import Failure
from qavren_jvm.parity.inputs.case import Case
from qavren_jvm.parity.sides.side import Outcome, Side
from qavren_jvm.parity.sides.worker import Worker, WorkerLimits


class WorkerPool:
    def __init__(
        self, limits: WorkerLimits | None = None, settings: Settings | None = None
    ) -> None:
        self._limits, self._settings = limits or WorkerLimits(), settings or current_settings()
        self._workers: dict[Hashable, Worker] = {}

    def versions(self, sides: Sequence[Side]) -> list[str]:
        return [worker.version for worker in self._started(sides)]

    def load(self, sides: Sequence[Side]) -> list[Signature | Failure]:
        workers = self._started(sides)
        for worker, side in zip(workers, sides, strict=True):
            worker.send("load", side.model, side.options, side.backend)
        replies = [worker.receive() for worker in workers]
        for worker, side, reply in zip(workers, sides, replies, strict=True):
            worker.loaded = None if isinstance(reply, Failure) else side
        return replies

    def run(self, sides: Sequence[Side], case: Case) -> list[Outcome]:
        workers = dict(zip(sides, self._started(sides), strict=True))
        stale = [side for side, worker in workers.items() if worker.loaded is not side]
        outcomes: dict[Side, Any] = dict(zip(stale, self.load(stale), strict=True))
        ready = {side: worker for side, worker in workers.items() if worker.loaded is side}
        request = ("run_batch", case.feed) if case.is_batch else ("run", case.feed, case.outputs)
        for worker in ready.values():
            worker.send(*request)
        outcomes |= {side: worker.receive() for side, worker in ready.items()}
        return [outcomes[side] for side in sides]

    def at_version(self, side: Side, version: str | None) -> Side:
        if side.backend == "native":
            return replace(side, runtime=wheel_folder(version, self._settings) if version else None)
        jar = ort_jar.resolve(replace(self._settings, jar=None, ort_version=version))
        return replace(side, runtime=jar)

    def wheel_versions(self) -> list[str]:
        return published_wheels(self._settings)

    def release(self, side: Side) -> None:
        if worker := self._workers.pop(_key(side), None):
            worker.stop()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        while self._workers:
            self._workers.popitem()[1].stop()

    def _started(self, sides: Sequence[Side]) -> list[Worker]:
        workers = []
        for side in sides:
            if (key := _key(side)) not in self._workers:
                self._workers[key] = Worker(side, self._settings, self._limits)
            workers.append(self._workers[key])
            workers[-1].start()
        return workers


def _key(side: Side) -> Hashable:
    """Sides that differ only in model, options or Java backend can share a process."""
    return side.name, side.runtime, side.classpath
