"""Work that must neither block an event loop nor be cancelled with a task."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

T = TypeVar("T")


def in_background(work: Callable[[], T]) -> Future[T]:
    """In a thread of its own: the loop's executor may be full, and drops a cancelled job."""
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()  # from here on, it cannot be cancelled

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, name="qavren-registry", daemon=False).start()
    return future


async def outcome_of(future: Future[T]) -> T:
    import asyncio

    return await asyncio.wrap_future(future)
