"""A process with all that it has started.

On Windows a virtual environment's `python.exe` is only a launcher, whose child does the work.
"""

from collections.abc import Callable, Iterable
from contextlib import suppress

import psutil

_DYING_SECONDS = 0.5


def exceeds(process: psutil.Process, limit: int) -> bool:
    """Whether they hold more than `limit` bytes of memory together."""
    children = _children(process)
    room = limit - _total([process], _resident)
    # Resident size is quick to read, but counts again what a forked child shares with its parent.
    return _total(children, _resident) > room and _total(children, _unshared) > room


def kill(process: psutil.Process) -> None:
    children = _children(process)  # first, as an orphan cannot be traced to its parent
    for member in (process, *children):
        with suppress(psutil.Error):
            member.kill()
    process.wait()
    psutil.wait_procs(children, _DYING_SECONDS)  # Windows cannot delete the files they have open


def _children(process: psutil.Process) -> list[psutil.Process]:
    try:
        return process.children(recursive=True)
    except psutil.NoSuchProcess:
        return []


def _total(processes: Iterable[psutil.Process], size: Callable[[psutil.Process], int]) -> int:
    total = 0
    for process in processes:
        with suppress(psutil.Error):  # it has just ended, or belongs to another user
            total += size(process)
    return total


def _resident(process: psutil.Process) -> int:
    return process.memory_info().rss


def _unshared(process: psutil.Process) -> int:
    try:
        return process.memory_full_info().uss
    except psutil.AccessDenied:  # macOS tells only root
        return _resident(process)
