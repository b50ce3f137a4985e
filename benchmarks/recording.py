"""What the recorder costs an application that runs MiniLM."""

import tempfile
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from benchmarks.peers import java_program
from benchmarks.timing import Race, duration, show
from qavren_jvm.recording.launcher import RecordingLimits, agent_argument

from support import minilm

if __name__ == "__main__":
    rows = []
    for length in (16, 128):
        with ExitStack() as stack:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            agents = {
                "alone": [],
                "alone again": [],
                "recording": [agent_argument(folder, RecordingLimits(runs=10**9))],
                "past the limit": [agent_argument(folder, RecordingLimits(runs=1))],
            }
            programs = {
                name: partial(stack.enter_context(java_program(minilm(), *agent)), 1, [length], 1)
                for name, agent in agents.items()
            }
            for program in programs.values():
                program()  # loads the model
            race = Race(programs, rounds=101, turn=0.05, warm=0.1)
        ratios = [race.cell(name, "alone") for name in list(agents)[1:]]
        rows.append([f"{length} tokens", duration(race.seconds("alone")), *ratios])
    headers = ["MiniLM", "Alone", "A second copy, alone", "Recording every run", "Past the limit"]
    show("Time of a Java application's run, over its time alone", headers, rows)
