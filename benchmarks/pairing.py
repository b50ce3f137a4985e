"""How the time to pair two sides' rows grows with their number."""

from collections.abc import Callable
from functools import partial

import numpy as np

from benchmarks.timing import Race, duration, show
from qavren_jvm._model import Array
from qavren_jvm.parity.feeds.pairing import pair_rows
from qavren_jvm.parity.feeds.rows import Batch, Row, rows_of

CHANGES: dict[str, Callable[[Array], Array]] = {
    "Equal": lambda values: values,
    "Rounded otherwise": lambda values: np.nextafter(values, np.float32(np.inf)),
    "All times 255": lambda values: values * 255,
}


def rows(values: Array, size: int) -> list[Row]:
    starts = range(0, len(values), size)
    batches = (Batch("", {"x": values[start : start + size]}) for start in starts)
    return [row for batch in batches for row in rows_of(batch, ["x"])]


def pair(java: Array, python: Array) -> None:
    found = pair_rows(rows(java, 7), rows(python, 64))
    assert len(found.equal) + len(found.different) == len(java)


def timed(change: str) -> list[str]:
    random = np.random.default_rng(0)
    python = random.standard_normal((10_000, 16), np.float32)
    sizes = {"small": python[:1000], "large": python}
    work = {
        size: partial(pair, CHANGES[change](random.permutation(values)), values)
        for size, values in sizes.items()
    }
    race = Race(work, rounds=5)
    return [change, duration(race.seconds("large")), race.cell("large", "small")]


if __name__ == "__main__":
    headers = ["Java's rows", "10,000 rows", "Over 1,000 rows"]
    show("Shuffled, in batches of 7 and of 64", headers, map(timed, CHANGES))
