"""Run a Java application unmodified, and record what it feeds ONNX Runtime and gets back."""

import shlex
from argparse import REMAINDER, ArgumentParser, Namespace
from pathlib import Path

from qavren_jvm._cli import arguments, output
from qavren_jvm._text import counted
from qavren_jvm.errors import OptionsError
from qavren_jvm.recording import launcher
from qavren_jvm.recording.folders import session_folders


def declare(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s -o DIR [options] -- COMMAND ..."
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="DIR")
    arguments.declare(parser, launcher.RecordingLimits)
    parser.add_argument(
        "--print-agent", action="store_true", help="print the -javaagent set-up, and run nothing"
    )
    parser.add_argument("command", nargs=REMAINDER, help="such as: java -jar app.jar")


def run(given: Namespace) -> int:
    limits = launcher.RecordingLimits(**arguments.keywords(given, launcher.RecordingLimits))
    if given.print_agent:
        print(shlex.quote(launcher.agent_argument(given.output, limits)))
        jars = f"{launcher.recorder_jar()} and {launcher.bytecode_library()}"
        output.tell(f"On another machine, copy {jars} under the same names, and adjust the paths.")
        return 0
    if not (command := given.command[1:] if given.command[:1] == ["--"] else given.command):
        raise OptionsError("No command to record.", hint="Put it after --, as in: -- mvn test")
    earlier = set(session_folders(given.output))
    status = launcher.record(command, given.output, limits)
    sessions = set(session_folders(given.output)) - earlier
    runs = sum(1 for session in sessions for _ in session.glob("test_data_set_*"))
    amount = f"{counted(runs, 'run')} of {counted(len(sessions), 'session')}"
    output.tell(f"Recorded {amount} in {given.output}.")
    return status
