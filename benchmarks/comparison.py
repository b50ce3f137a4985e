"""Comparing outputs beside Polygraphy, and memory over many cases."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from polygraphy.comparator import IterationResult, SimpleCompareFunc
from polygraphy.logger import G_LOGGER

from benchmarks.timing import Race, duration, show
from benchmarks.workloads import floats
from qavren_jvm.parity import compare_outputs

from support import python

MANY_CASES = """
    import sys, numpy as np, psutil, support
    from qavren_jvm.parity import compare
    def feeds(count):
        for index in range(count):
            yield {"x": np.full((2500, 4), index, "f")}
        me = psutil.Process()
        print(sum(each.memory_info().rss for each in [me, *me.children()]) / 1e6)
    assert compare(support.doubler(), feeds(int(sys.argv[1]))).passed
"""


def rows() -> Iterator[list[str]]:
    expected = floats(25_000, 1000)
    few = expected.copy()
    few[::100, ::10] += 1
    variants = {
        "identical": expected.copy(),
        "0.1% of elements differ": few,
        "every element differs in its last bit": np.nextafter(expected, np.float32(9)),
    }
    for title, actual in variants.items():
        results = [
            IterationResult({"y": each}, runner_name=name)
            for name, each in zip("ab", (actual, expected), strict=True)
        ]
        contestants = {
            "ours": partial(compare_outputs, {"y": actual}, {"y": expected}),
            "peer": partial(SimpleCompareFunc(), *results),
        }
        race = Race(contestants, rounds=5, warm=0)
        yield [title, duration(race.seconds("ours")), race.cell("peer", "ours")]


if __name__ == "__main__":
    G_LOGGER.module_severity = G_LOGGER.CRITICAL
    show("Comparing 100 MB of float32", ["Outputs", "Ours", "Polygraphy over ours"], list(rows()))
    sizes = [
        [f"{count:,}", f"{float(python(MANY_CASES, count).stdout):.0f} MB"]
        for count in (100, 10_000)
    ]
    show(
        "Resident memory of compare() and its workers, at 40 kB a case", ["Cases", "Memory"], sizes
    )
