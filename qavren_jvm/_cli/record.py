"""Run a Java or Python application unmodified, and record what it feeds ONNX Runtime and gets."""

import json
import shlex
from argparse import REMAINDER, ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from qavren_jvm._cli import arguments, output
from qavren_jvm._report.recorded import LimitReached
from qavren_jvm._text import counted
from qavren_jvm.errors import OptionsError
from qavren_jvm.recording import RecordedSession, launcher, read_recording
from qavren_jvm.recording.folders import session_folders

_NOTHING_RECORDED = (
    "The command opened no session that the recorder could see. It must keep JAVA_TOOL_OPTIONS "
    "and PYTHONPATH, which a container, a daemon that runs already, and `python -I` or `-E` do not."
)


def declare(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s -o DIR [options] -- COMMAND ..."
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="DIR")
    arguments.declare(parser, launcher.RecordingLimits)
    parser.add_argument(
        "--print-agent", action="store_true", help="print the -javaagent set-up, and run nothing"
    )
    output.declare_json(parser)
    parser.add_argument("command", nargs=REMAINDER, help="such as: java -jar app.jar")


def run(given: Namespace) -> int:
    limits = launcher.RecordingLimits(**arguments.keywords(given, launcher.RecordingLimits))
    if given.print_agent:
        return _print_agent(given, limits)
    if not (command := given.command[1:] if given.command[:1] == ["--"] else given.command):
        raise OptionsError("No command to record.", hint="Put it after --, as in: -- mvn test")
    earlier = set(session_folders(given.output))
    status = launcher.record(command, given.output, limits, to_stderr=given.json)
    folders = [each for each in session_folders(given.output) if each not in earlier]
    sessions = [_summary(session) for each in folders for session in read_recording(each)]
    runs = sum(session["runs"] for session in sessions)
    amount = f"{counted(runs, 'run')} of {counted(len(sessions), 'session')}"
    notes = [f"Recorded {amount} in {given.output}."]
    notes += [
        str(LimitReached(limit, Path(session["folder"]).name))
        for session in sessions
        for limit in session["limits_reached"]
    ]
    if not sessions:
        notes.append(_NOTHING_RECORDED)
    output.tell("\n".join(notes))
    if given.json:
        facts = {"folder": str(given.output), "exit_status": status, "runs": runs}
        verdict = "fail" if status else "pass" if runs else "inconclusive"
        _print_json(verdict, notes=notes, sessions=sessions, **facts)
    return status


def _print_agent(given: Namespace, limits: launcher.RecordingLimits) -> int:
    argument = launcher.agent_argument(given.output, limits)
    jars = [str(launcher.recorder_jar()), str(launcher.bytecode_library())]
    if given.json:
        _print_json("pass", agent=argument, jars=jars)
    else:
        print(shlex.quote(argument))
    output.tell(
        f"On another machine, copy {' and '.join(jars)} under the same names, and adjust the paths."
    )
    return 0


def _summary(session: RecordedSession) -> dict[str, Any]:
    return {
        "folder": str(session.folder),
        "language": session.language,
        "ort_version": session.ort_version,
        "model": session.model_name,
        "error": session.error,
        "runs": len(session.run_folders()),
        "limits_reached": session.limits_reached(),
    }


def _print_json(verdict: str, **facts: Any) -> None:
    print(json.dumps({"verdict": verdict, "findings": [], **facts}, indent=2))
