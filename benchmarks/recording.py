"""What the recorder costs an application that runs MiniLM."""

import statistics
import tempfile
import time
from functools import partial
from pathlib import Path

from benchmarks.peers import java_program
from benchmarks.timing import Race, duration, show
from qavren_jvm.recording.launcher import RecordingLimits, agent_argument

from support import minilm

PAIRS = 300


def while_recording(folder: Path, length: int) -> list[str]:
    """Every second run is recorded. Two JVMs would differ by more than the cost itself."""
    agent, times = agent_argument(folder, RecordingLimits(runs=PAIRS, every=2)), []
    with java_program(minilm(), agent) as program:
        for _ in range(2 * PAIRS):
            started = time.perf_counter()
            program(1, [length], 1)
            times.append(time.perf_counter() - started)
    pairs = list(zip(times[::2], times[1::2], strict=True))
    ratio = statistics.median(recorded / skipped for recorded, skipped in pairs)
    return [duration(statistics.median(times[1::2])), f"{ratio:.3f}"]


def past_the_limit(folder: Path, length: int) -> list[str]:
    agent = agent_argument(folder, RecordingLimits(runs=1))
    with (
        java_program(minilm()) as alone,
        java_program(minilm()) as twin,
        java_program(minilm(), agent) as traced,
    ):
        programs = {"alone": alone, "twin": twin, "traced": traced}
        runs = {name: partial(program, 1, [length], 1) for name, program in programs.items()}
        race = Race(runs, rounds=61, turn=0.05, warm=2)
    return [race.cell(name, "alone") for name in ("traced", "twin")]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        rows = [
            [
                str(length),
                *while_recording(Path(temporary), length),
                *past_the_limit(Path(temporary), length),
            ]
            for length in (16, 64, 128)
        ]
    headers = ["Tokens", "A run", "Recorded", "Past the limit", "No agent, another JVM"]
    show("Time of a Java application's MiniLM run, over its time unrecorded", headers, rows)
