"""Keeps a resource alive while calls are using it."""

import threading
import time
from collections.abc import Callable
from functools import partial
from threading import get_ident
from typing import Any, TypeVar

from qavren_jvm.errors import ClosedError, QavrenError

T = TypeVar("T")

_CLOSED = partial(ClosedError, "The session is closed.", hint="Open a new one.")


class Gate:
    """Lets calls in until it is closed, and releases the resource when the last has left.

    Calls take no lock. Each signs in before it looks at the refusal, and `close` sets the refusal
    before it looks at who is inside, so one of the two always sees the other.
    """

    def __init__(self, release: Callable[[], None]) -> None:
        self._release: Callable[[], None] | None = release
        self._inside: list[int] = []
        self._refusal: Callable[[], QavrenError] | None = None
        self._closing = threading.RLock()

    @property
    def closed(self) -> bool:
        return self._refusal is not None

    def guard(self, function: Callable[[Any, Any, Any], T]) -> Callable[[Any, Any, Any], T]:
        """For a function of three arguments, as a run is: `*arguments` would double the cost."""
        sign_in, sign_out = self._inside.append, self._inside.remove

        def guarded(first: Any, second: Any, third: Any) -> T:
            thread = get_ident()
            try:
                sign_in(thread)  # within `try`, as Ctrl-C may strike right after it
                if self._refusal:
                    raise self._refusal()
                return function(first, second, third)
            finally:
                sign_out(thread)

        return guarded

    def call(self, function: Callable[..., T], *arguments: Any) -> T:
        return self.guard(lambda *_: function(*arguments))(None, None, None)

    def refuse(self, refusal: Callable[[], QavrenError] = _CLOSED) -> None:
        self._refusal = self._refusal or refusal

    def close(self) -> None:
        self.refuse()
        if get_ident() in self._inside:
            # A signal handler is closing in the midst of its own thread's call, and cannot wait.
            threading.Thread(target=self.close).start()
            return
        with self._closing:
            while self._release and self._inside:
                time.sleep(0.0005)
            release, self._release = self._release, None
            if release:
                release()

    def abandon(self, refusal: Callable[[], QavrenError]) -> None:
        """Refuse calls and never release: in a forked child, the resource is the parent's."""
        self._refusal, self._release = refusal, None
        self._closing = threading.RLock()
