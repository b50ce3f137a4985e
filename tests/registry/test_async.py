import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import qavren_jvm as qj
from qavren_jvm._registry import loading

from support import doubler, python

X = np.ones((1, 4), np.float32)


class HeldLoads:
    """Real loads, each of which waits to be let go. A load on the loop would wait in vain."""

    def __init__(self, load):
        self._load, self.go = load, threading.Event()
        self.started, self.backends, self.closed_in = 0, [], []

    def __call__(self, *arguments):
        self.started += 1
        assert self.go.wait(10)
        self.backends.append(backend := self._load(*arguments))
        release = backend.gate._release

        def noted():
            release()
            self.closed_in.append(threading.current_thread())

        backend.gate._release = noted
        return backend


@pytest.fixture
def loads(monkeypatch):
    monkeypatch.setattr(loading, "load_backend", held := HeldLoads(loading.load_backend))
    return held


@pytest.fixture
def registry():
    with qj.ModelRegistry() as registry:
        registry.register("m", doubler())
        yield registry


async def use(registry, name="m"):
    async with registry.acquire(name) as session:
        return (await session.run_async({"x": X}))["y"][0, 0]


async def until(condition):
    async with asyncio.timeout(10):
        while not condition():
            await asyncio.sleep(0.002)


def test_tasks_and_threads_share_one_load_that_leaves_the_executor_free(registry, loads):
    def in_thread():
        with registry.acquire("m") as session:
            return session(X)[0, 0]

    async def main(pool):
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(1))
        first = pool.submit(in_thread)
        await until(lambda: loads.started)
        tasks = asyncio.gather(*(use(registry) for _ in range(50)))
        await until(lambda: registry.describe()["m"].leases == 51)
        await asyncio.to_thread(loads.go.set)
        return {*await tasks, await asyncio.wrap_future(first)}

    with ThreadPoolExecutor(1) as pool:
        assert asyncio.run(main(pool)) == {2}
    assert (loads.started, registry.describe()["m"].leases) == (1, 0)


def test_a_cancelled_task_stops_no_other(registry, loads):
    async def main():
        first, second = (asyncio.create_task(use(registry)) for _ in "ab")
        await until(lambda: loads.started)
        first.cancel()
        await asyncio.wait([first])
        status = registry.describe()["m"]
        assert (status.state, status.leases) == ("loading", 1)
        loads.go.set()
        return await second

    assert asyncio.run(main()) == 2


@pytest.mark.parametrize("ending", ["close", "unregister", "pressure", "pressure after the load"])
def test_a_load_that_outlives_its_task_and_loop_leaks_nothing(registry, loads, ending):
    async def cancelled():
        task = asyncio.create_task(use(registry))
        await until(lambda: loads.started)
        task.cancel()

    asyncio.run(cancelled())
    assert registry.describe()["m"].leases == 0
    if ending == "pressure after the load":
        loads.go.set()
        assert asyncio.run(use(registry)) == 2
    if ending == "close":
        registry.close()
    elif ending == "unregister":
        registry.unregister("m")
    else:
        registry.on_memory_pressure("critical")
    loads.go.set()
    asyncio.run(until(lambda: loads.closed_in))
    assert loads.started == 1


def test_no_model_is_closed_on_the_loop(loads):
    def room_for_one():
        return (60 - 50 * (len(loads.backends) - len(loads.closed_in))) << 20

    async def main():
        async with qj.ModelRegistry(available_memory=room_for_one) as registry:
            for name in "ab":
                registry.register(name, doubler())
            await use(registry, "a")
            async with registry.acquire("b") as session:  # evicts the other
                registry.on_memory_pressure("critical")
            assert session.closed
            await use(registry, "a")
        with pytest.raises(qj.ClosedError):
            await use(registry, "a")

    loads.go.set()
    asyncio.run(main())
    assert len(loads.closed_in) == len(loads.backends) >= 3
    assert threading.current_thread() not in loads.closed_in


def test_each_task_gets_the_error_of_the_one_load(registry, loads):
    registry.register("cut", doubler()[:30])

    async def main():
        tasks = asyncio.gather(*(use(registry, "cut") for _ in "abc"), return_exceptions=True)
        await until(lambda: loads.started)
        loads.go.set()
        return await tasks

    assert list(map(type, asyncio.run(main()))) == [qj.ModelError] * 3
    status = registry.describe()["cut"]
    assert (status.state, status.leases, loads.started) == ("failed", 0, 1)


def test_a_warm_lease_never_yields(registry):
    async def lease():
        async with registry.acquire("m"):
            pass

    asyncio.run(lease())
    with pytest.raises(StopIteration):
        lease().send(None)


def test_a_process_ends_though_a_cancelled_load_is_starting_the_jvm():
    code = """
        import asyncio, contextlib, qavren_jvm as qj, support
        registry = qj.ModelRegistry()
        registry.register("m", support.doubler())
        async def main():
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(0.01), registry.acquire("m"):
                    pass
            print(registry.describe()["m"].state)
        asyncio.run(main())
    """
    finished = python(code, timeout=60)
    assert (finished.stdout, finished.stderr) == ("loading\n", "")
