"""What asking Maven and asking Gradle have in common."""

import logging
import os
import re
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from qavren_jvm._artifacts.services.found import Found, Library
from qavren_jvm.errors import SetupError

_log = logging.getLogger(__name__)
GROUP = "com.microsoft.onnxruntime"
LIBRARIES = {
    "onnxruntime": Library.RUNTIME,
    "onnxruntime_gpu": Library.RUNTIME,
    "onnxruntime-extensions": Library.EXTENSIONS,
}
_PATIENCE_SECONDS = 900
_LINES_QUOTED = 8
_INSTEAD = "Or name the built jar, war or folder of jars, which needs no build tool."


class BuildError(SetupError):
    output = ""
    """All that the tool printed."""


@dataclass(frozen=True)
class Module:
    name: str
    uses: set[str]
    """The names of all that it depends on at run time."""
    found: list[Found]

    @property
    def has_runtime(self) -> bool:
        return any(f.library is Library.RUNTIME and not f.unshipped_scope for f in self.found)


def in_applications(modules: Sequence[Module]) -> list[Found]:
    """A module that another one uses runs on that one's versions, whatever it asks for itself."""
    used = {name for module in modules if module.has_runtime for name in module.uses}
    return [each for module in modules if module.name not in used for each in module.found]


def upwards(folder: Path) -> Iterator[Path]:
    """The folder and those around it, as far as the top of its Git repository."""
    for each in (folder, *folder.parents):
        yield each
        if (each / ".git").exists():
            return


def program(installed: str, wrapper: Path, windows_suffix: str) -> list[str]:
    """The project's wrapper if it has one, because that pins the tool's version."""
    if os.name == "nt":
        wrapper = wrapper.with_suffix(windows_suffix)
    if wrapper.is_file():
        # A zip file or a checkout from Windows loses the permission to execute.
        return [str(wrapper)] if os.access(wrapper, os.X_OK) else ["sh", str(wrapper)]
    if found := shutil.which(installed):
        return [found]
    raise SetupError(
        f"{wrapper.parent} has no {wrapper.name}, and {installed} is not on the PATH.",
        hint=f"Install it. {_INSTEAD}",
    )


def run(tool: str, command: Sequence[str], folder: Path) -> str:
    """Returns what the tool printed."""
    _log.debug("Running %s in %s", command, folder)
    failed = f"{tool} could not resolve the dependencies in {folder}"
    try:
        finished = subprocess.run(
            command,
            cwd=folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_PATIENCE_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired) as problem:
        raise SetupError(f"{failed}: {problem}", hint=f"Try again. {_INSTEAD}") from problem
    output = finished.stdout + finished.stderr
    if finished.returncode:
        error = BuildError(f"{failed}:\n{_first_lines(output)}", hint=f"Mend the build. {_INSTEAD}")
        error.output = output
        raise error
    return output


def _first_lines(output: str) -> str:
    plain = re.sub(r"\x1b\[[\d;]*m", "", output)
    plain = re.sub(r"(?<=://)[^/@\s]+@", "", plain)  # a URL may hold a password
    lines = [line for line in plain.splitlines() if line.strip()]
    errors = [line for line in lines if line.startswith("[ERROR]")]  # as Maven marks them
    return "\n".join((errors or lines)[:_LINES_QUOTED])
