"""Interleaved timing, and tables in Markdown."""

import statistics
import time
from collections.abc import Callable, Iterable, Mapping

from rich import box
from rich.console import Console
from rich.table import Table

Work = Callable[[], object]


def _seconds_per_call(work: Work, calls: int) -> float:
    started = time.perf_counter()
    for _ in range(calls):
        work()
    return (time.perf_counter() - started) / calls


def _warm_up(work: Work, seconds: float) -> float:
    calls, deadline = 1, time.perf_counter() + seconds
    while True:
        each = _seconds_per_call(work, calls)
        if time.perf_counter() > deadline:
            return each
        calls = min(2 * calls, 2000)


class Race:
    """Contestants take turns in each round, so that a slow spell of the machine hits them all."""

    def __init__(
        self, contestants: Mapping[str, Work], rounds: int = 21, turn: float = 0.02, warm: float = 1
    ) -> None:
        calls = {
            name: max(1, int(turn / _warm_up(work, warm))) for name, work in contestants.items()
        }
        self._times: dict[str, list[float]] = {name: [] for name in contestants}
        for number in range(rounds):
            for name in list(contestants)[:: -1 if number % 2 else 1]:
                self._times[name].append(_seconds_per_call(contestants[name], calls[name]))

    def seconds(self, name: str) -> float:
        return statistics.median(self._times[name])

    def ratio(self, name: str, peer: str) -> float:
        """The median over the rounds."""
        pairs = zip(self._times[name], self._times[peer], strict=True)
        return statistics.median(ours / theirs for ours, theirs in pairs)

    def cell(self, name: str, peer: str) -> str:
        return f"{self.ratio(name, peer):.3g}" if name in self._times else ""


def duration(seconds: float) -> str:
    for unit, scale in (("s", 1), ("ms", 1e-3), ("µs", 1e-6)):
        if seconds >= scale or unit == "µs":
            return f"{seconds / scale:.3g} {unit}"
    raise AssertionError


def show(title: str, headers: Iterable[str], rows: Iterable[Iterable[str]]) -> None:
    table = Table(*headers, box=box.MARKDOWN)
    for row in rows:
        table.add_row(*row)
    print(title)
    Console(width=200, markup=False, highlight=False).print(table)
