"""A load that does not fit beside the loads in progress waits for them."""

import asyncio
import threading
import time
from concurrent.futures import Future, wait

import numpy as np
import pytest

import qavren_jvm as qj

from support import doubler

X = np.ones((1, 4), np.float32)


class HeldWarmUp:
    """Keeps a load in progress until it is let go, and then does one more thing."""

    def __init__(self, then=lambda: None):
        self.entered, self.go, self._then = threading.Event(), threading.Event(), then

    def __array__(self, *_, **__):
        self.entered.set()
        assert self.go.wait(30)
        self._then()
        return X


def tight(warm_up, kept_mib=0):
    """There is room for one load at a time, and a loaded model keeps `kept_mib`."""

    def available():
        loaded = sum(each.state == "loaded" for each in registry.describe().values())
        return (60 - kept_mib * loaded) << 20

    registry = qj.ModelRegistry(available_memory=available)
    registry.register("slow", doubler(), policy=qj.ModelPolicy(warm_up={"x": warm_up}))
    for name in ("next", "outer"):
        registry.register(name, doubler())
    return registry


def use(registry, name):
    with registry.acquire(name) as session:
        return session(X)[0, 0]


def started(work, *arguments):
    """On a daemon thread, so that a deadlock fails the test and does not hang it."""
    future = Future()

    def run():
        try:
            future.set_result(work(*arguments))
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


def one_behind_the_other(registry, warm_up, second=use):
    slow = started(use, registry, "slow")
    assert warm_up.entered.wait(30)
    waiting = started(second, registry, "next")
    assert not wait([waiting], 0.2).done
    return slow, waiting


def test_a_load_waits_also_inside_a_lease():
    def nested(registry, name):
        with registry.acquire("outer"):
            return use(registry, name)

    use(registry := tight(warm_up := HeldWarmUp()), "outer")
    both = one_behind_the_other(registry, warm_up, nested)
    warm_up.go.set()
    assert [each.result(10) for each in both] == [2, 2]


def test_a_load_is_refused_after_the_wait_and_never_waits_for_a_lease():
    registry = tight(warm_up := HeldWarmUp(), kept_mib=50)
    lease = registry.acquire("slow")
    started(lease.__enter__)
    assert warm_up.entered.wait(30)
    assert not wait([waiting := started(use, registry, "next")], 0.2).done
    warm_up.go.set()
    assert isinstance(waiting.exception(10), qj.MemoryBudgetError)


def test_closing_ends_the_wait():
    registry = tight(warm_up := HeldWarmUp())
    slow, waiting = one_behind_the_other(registry, warm_up)
    registry.close()
    assert isinstance(waiting.exception(10), qj.ClosedError)
    warm_up.go.set()
    assert slow.result(10) == 2


@pytest.mark.parametrize("leased", ["outer", "next"])
def test_a_warm_up_that_leases_another_model_does_not_deadlock(leased):
    registry = tight(warm_up := HeldWarmUp(lambda: use(registry, leased)))
    slow, waiting = one_behind_the_other(registry, warm_up)
    warm_up.go.set()
    assert isinstance(slow.exception(10), qj.MemoryBudgetError)
    assert wait([waiting], 10).done


def test_the_model_of_a_cancelled_task_is_awaited_and_then_evicted(monkeypatch):
    registry = tight(warm_up := HeldWarmUp(), kept_mib=50)
    load = registry._loader.load

    def slow_to_leave(entry):
        session = load(entry)
        time.sleep(0.1)
        return session

    async def lease(name):
        async with registry.acquire(name):
            return registry.describe()["slow"].state

    async def main():
        slow = asyncio.create_task(lease("slow"))
        await asyncio.to_thread(warm_up.entered.wait, 30)
        waiting = asyncio.create_task(lease("next"))
        slow.cancel()
        assert not (await asyncio.wait([waiting], timeout=0.2))[0]
        warm_up.go.set()
        return await asyncio.wait_for(waiting, 10)

    monkeypatch.setattr(registry._loader, "load", slow_to_leave)
    assert asyncio.run(main()) == "unloaded"
