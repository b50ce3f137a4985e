"""Eight threads for long: no crash, no wrong value, and no growth. Argument: a scale up to 1."""

import random
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np

import qavren_jvm as qj
from benchmarks.peers import ONE_THREAD
from benchmarks.timing import show

from support import doubler, resident_mb

THREADS, ALLOWED_GROWTH_MB = 8, 30
# A little less, and glibc would keep NumPy's freed inputs for each thread, whoever runs the model.
LARGE_ROWS = (32 << 20) // 16
MODEL = doubler()
SHARED = qj.OrtSession(MODEL, ONE_THREAD)


def check(session: qj.OrtSession, rows: int, value: int) -> None:
    y = session(np.full((rows, 4), value, np.float32))
    if y.shape != (rows, 4) or y.min() != 2 * value or y.max() != 2 * value:
        raise AssertionError(f"wrong result for {rows} rows of {value}")


def small_run(chance: random.Random) -> None:
    check(SHARED, chance.randint(1, 8 if chance.random() < 0.9 else 2000), chance.randrange(10**6))


def large_run(chance: random.Random) -> None:
    check(SHARED, LARGE_ROWS, chance.randrange(10**6))


def short_lived_session(chance: random.Random) -> None:
    session = qj.OrtSession(MODEL, ONE_THREAD)
    for value in range(20):
        check(session, 3, value)
    if chance.random() < 0.5:
        session.close()


def close_racing_with_runs(chance: random.Random) -> None:
    session = qj.OrtSession(MODEL, ONE_THREAD)
    threading.Timer(chance.random() / 100, session.close).start()
    with suppress(qj.ClosedError):
        while True:
            check(session, chance.choice([1, 20_000]), 5)


def on_threads(step: Callable[[random.Random], None], count: int) -> None:
    def repeat(seed: int) -> None:
        chance = random.Random(seed)
        for _ in range(max(1, count // THREADS)):
            step(chance)

    with ThreadPoolExecutor(THREADS) as pool:
        list(pool.map(repeat, range(count, count + THREADS)))


def main(scale: float) -> int:
    phases = [
        ("Small runs over changing shapes", small_run, 1_000_000),
        ("Runs with fresh 32 MiB inputs", large_run, 1000),
        ("Sessions closed or dropped", short_lived_session, 1000),
        ("Closes racing with runs", close_racing_with_runs, 1000),
    ]
    # ORT's arena reserves twice its peak, and pages count only once touched. So touch them all.
    [SHARED(np.ones((LARGE_ROWS, 4), np.float32)) for _ in range(2 * THREADS)].clear()
    for _, step, count in phases:
        on_threads(step, count // 10)
    before, rows = resident_mb(), []
    for title, step, count in phases:
        started = time.perf_counter()
        on_threads(step, int(count * scale))
        seconds, growth = time.perf_counter() - started, resident_mb() - before
        rows.append([title, f"{int(count * scale):,}", f"{seconds:.0f} s", f"{growth:+.0f} MB"])
    show("Soak", ["Phase", "Count", "Time", "Memory since warm-up"], rows)
    return int(growth >= ALLOWED_GROWTH_MB)


if __name__ == "__main__":
    sys.exit(main(float(sys.argv[1]) if sys.argv[1:] else 1))
