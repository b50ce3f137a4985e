"""Python's side on other releases, and the search for the one in which an output changed."""

from bisect import bisect_left
from collections.abc import Callable

from qavren_jvm._artifacts.ort_jar import version_key
from qavren_jvm._artifacts.wheels import needs_numpy_1
from qavren_jvm._report import Statement
from qavren_jvm._report.evidence import ChangedIn, OtherWheel
from qavren_jvm.parity.diagnosis.experiments import Experiments, Results, both_fail
from qavren_jvm.parity.sides import Pair, Runner


def on_wheel(runner: Runner, pair: Pair, version: str) -> tuple[Statement, Pair]:
    """Raises if that release cannot be installed or started."""
    moved = runner.at_version(pair.expected, version)
    runner.versions([moved])
    return OtherWheel(version, needs_numpy_1(version)), Pair(pair.actual, moved)


def bisect_releases(
    experiments: Experiments, is_cleared: Callable[[Results], bool], java: str, python: str
) -> ChangedIn:
    """Walks from the jar's release towards the wheel's, to the first that is unlike the jar."""
    low, high = sorted(map(version_key, (java, python)))
    between = [
        each for each in experiments.runner.wheel_versions() if low < version_key(each) < high
    ]
    path = [java, *(between if version_key(java) == low else reversed(between)), python]

    def is_unlike_java(version: str) -> bool:
        results = experiments.results(*on_wheel(experiments.runner, experiments.pair, version))
        return not (is_cleared(results) or both_fail(results))

    first = bisect_left(path, True, 1, len(path) - 1, key=is_unlike_java)
    return ChangedIn(*sorted(path[first - 1 : first + 1], key=version_key))
