"""How much memory the process can still get, and giving some back."""

import ctypes
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

# The controller in /proc/self/cgroup: its mount, limit, usage, and reclaimable statistic.
_CGROUP_FILES = {
    "": ("", "memory.max", "memory.current", "inactive_file"),
    "memory": ("memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
}


def available_bytes(root: Path = Path("/")) -> int:
    """The operating system's figure, capped by what each enclosing container has left."""
    import psutil

    return min([psutil.virtual_memory().available, *_container_room(root)])


def resident_bytes() -> int:
    import psutil

    return int(psutil.Process().memory_info().rss)


def _container_room(root: Path) -> Iterator[int]:
    membership = root / "proc/self/cgroup"
    for line in membership.read_text().splitlines() if membership.exists() else []:
        _, controller, own = line.split(":", 2)
        if controller not in _CGROUP_FILES:
            continue
        mount, limit, usage, reclaimable = _CGROUP_FILES[controller]
        for group in (Path(own.lstrip("/")), *Path(own.lstrip("/")).parents):
            folder = root / "sys/fs/cgroup" / mount / group
            with suppress(OSError, ValueError):  # outside our view, or with "max" as its limit
                room = int((folder / limit).read_text()) - int((folder / usage).read_text())
                statistics = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
                yield max(0, room + int(statistics.get(reclaimable, 0)))


def return_freed_memory() -> None:
    """glibc keeps what ORT frees, unless asked."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)
