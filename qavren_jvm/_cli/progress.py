"""Shows that a long command is at work: a spinner on a terminal, and lines in a log."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console

from qavren_jvm._cli import output

_SECONDS_BETWEEN_LINES = 10


@contextmanager
def shown_progress() -> Iterator[Callable[[str, int], None]]:
    errors = Console(stderr=True)
    if not errors.is_terminal:
        yield _Lines().update
        return
    from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    text = TextColumn("{task.description}: {task.completed:,.0f} done", markup=False)
    with Progress(
        SpinnerColumn(), text, TimeElapsedColumn(), console=errors, transient=True
    ) as bar:
        task = bar.add_task("Starting", total=None)
        yield lambda label, done: bar.update(task, description=label, advance=done)


class _Lines:
    """One line for each step, and more while a step lasts."""

    def __init__(self) -> None:
        self._label, self._done, self._due = "", 0, 0.0

    def update(self, label: str, done: int) -> None:
        if label != self._label:
            self._label, self._done, self._due = label, 0, 0.0
        self._done += done
        if (now := time.monotonic()) >= self._due:
            self._due = now + _SECONDS_BETWEEN_LINES
            output.tell(f"{label}: {self._done:,} done" if self._done else label)
