"""Runs a model under any set-up, on workers that are kept for reuse."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self, TypeAlias

from qavren_jvm import config
from qavren_jvm.backend import BackendName, Feed
from qavren_jvm.options import SessionOptions
from qavren_jvm.parity.inputs.case import Case
from qavren_jvm.parity.worker import Failure, Limits, Worker
from qavren_jvm.signature import Signature

Outcome: TypeAlias = dict[str, Any] | Failure


@dataclass(frozen=True)
class Setup:
    """Everything that decides one side's outputs, besides the inputs and the machine."""

    model: Path | bytes
    backend: BackendName
    jar: Path | None
    options: SessionOptions


class Lab:
    """The left side is Java's and the right side Python's, unless a backend meets itself."""

    def __init__(self, limits: Limits, settings: config.Settings | None = None) -> None:
        self._limits = limits
        self.settings = settings or config.current()
        self._workers: dict[tuple[int, Path | None], Worker] = {}

    def versions(self, *setups: Setup) -> list[str]:
        workers = [self._worker(side, setup) for side, setup in enumerate(setups)]
        for worker in workers:
            worker.start()
        return [worker.version for worker in workers]

    def load(self, *setups: Setup) -> list[Signature | Failure]:
        """Load afresh, all sides at once."""
        return [wait() for wait in [self._load(*each) for each in enumerate(setups)]]

    def run(
        self, feed: Feed, *setups: Setup, outputs: tuple[str, ...] | None = None
    ) -> list[Outcome]:
        """All sides at once, loading only where the set-up has changed."""
        return [wait() for wait in [self._run(*each, feed, outputs) for each in enumerate(setups)]]

    def attempt(self, side: int, setup: Setup, case: Case | None) -> Outcome:
        """Load afresh on one side, and run the case if there is one."""
        if isinstance(reply := self._load(side, setup)(), Failure):
            return reply
        return self._run(side, setup, case.feed, case.outputs)() if case else {}

    def retire(self, jar: Path | None) -> None:
        for key in [key for key in self._workers if key[1] == jar]:
            self._workers.pop(key).stop()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for worker in self._workers.values():
            worker.stop()

    def _worker(self, side: int, setup: Setup) -> Worker:
        jar = None if setup.backend == "native" else setup.jar
        if (side, jar) not in self._workers:
            self._workers[side, jar] = Worker(jar, self.settings, self._limits)
        return self._workers[side, jar]

    def _load(self, side: int, setup: Setup) -> Callable[[], Signature | Failure]:
        worker = self._worker(side, setup)
        worker.send("load", setup.model, setup.options, setup.backend)

        def wait() -> Signature | Failure:
            reply: Signature | Failure = worker.receive()
            worker.loaded = None if isinstance(reply, Failure) else setup
            return reply

        return wait

    def _run(
        self, side: int, setup: Setup, feed: Feed, outputs: tuple[str, ...] | None
    ) -> Callable[[], Outcome]:
        worker = self._worker(side, setup)
        if worker.loaded is not setup and isinstance(reply := self._load(side, setup)(), Failure):
            failure = reply
            return lambda: failure
        worker.send("run", feed, outputs)
        return worker.receive
