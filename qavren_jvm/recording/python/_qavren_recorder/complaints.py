"""Keeps the recorder's own failures away from the application."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

_MAX_COMPLAINTS = 10
_made: set[str] = set()


@contextmanager
def harmless() -> Iterator[None]:
    try:
        yield
    except Exception as problem:
        complain(f"{type(problem).__name__}: {problem}")


def complain(text: str) -> None:
    if len(_made) < _MAX_COMPLAINTS and text not in _made and sys.stderr:
        _made.add(text)
        with suppress(OSError, ValueError):  # standard error may be closed
            print(f"qavren-recorder: not recorded: {text}", file=sys.stderr)
