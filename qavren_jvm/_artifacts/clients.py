"""The two programs that download for us: Maven where it is installed, and otherwise jgo."""

import logging
import re
import shutil
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from xml.etree import ElementTree

from rich.console import Console
from rich.progress import BarColumn, DownloadColumn, Progress, TextColumn, TimeElapsedColumn

from qavren_jvm._artifacts import checksums
from qavren_jvm._artifacts.coordinate import Coordinate
from qavren_jvm._options import Settings
from qavren_jvm.errors import SetupError

_log = logging.getLogger(__name__)
_VERSIONS = ".//{*}versions/{*}version"


def maven_program(settings: Settings) -> str | None:
    """None where jgo downloads instead."""
    return None if settings.repository else shutil.which("mvn")


def download(coordinate: Coordinate, settings: Settings, scratch: Path) -> Path:
    """The downloaded jar, not yet verified."""
    with _client(coordinate, settings, scratch) as client:
        client.download(coordinate)
    return scratch / coordinate.path


def published_versions(coordinate: Coordinate, settings: Settings, scratch: Path) -> set[str]:
    with _client(coordinate, settings, scratch) as client:
        client.download_index(coordinate)
        indexes = (scratch / coordinate.project_folder).glob("maven-metadata*.xml")
        listed = (ElementTree.parse(index).iterfind(_VERSIONS) for index in indexes)
        if not (versions := {element.text for element in chain(*listed) if element.text}):
            raise RuntimeError("the repository lists no versions")
    return versions


@contextmanager
def _client(coordinate: Coordinate, settings: Settings, scratch: Path) -> Iterator["_Maven | _Jgo"]:
    """Either one downloads a jar with its `.sha1`, or a project's index, into `scratch`."""
    shutil.rmtree(scratch / coordinate.project_folder, ignore_errors=True)  # cut or stale files
    maven = maven_program(settings)
    _log.debug("Asking %s for %s", maven or "jgo", coordinate)
    try:
        yield _Maven(maven, scratch) if maven else _Jgo(settings.repository, scratch)
    except (OSError, RuntimeError, ElementTree.ParseError) as problem:
        reason = re.sub(r"(?<=://)[^/@\s]+@", "", str(problem))  # a URL may hold a password
        raise SetupError(
            f"Cannot download {coordinate}: {reason}",
            hint="Check the version and the network. Behind a company mirror, set it up in Maven "
            "or in QAVREN_JVM_REPOSITORY. With no network, give a file in QAVREN_JVM_JAR.",
        ) from None  # the cause would show that password


@contextmanager
def _progress(name: str, size: int | None) -> Iterator[Callable[[int], None]]:
    amount = DownloadColumn() if size else TimeElapsedColumn()
    columns = (TextColumn("Fetching {task.description}", markup=False), BarColumn(), amount)
    with Progress(*columns, console=Console(stderr=True), redirect_stdout=False) as progress:
        task = progress.add_task(name, total=size)
        yield lambda amount: progress.advance(task, amount)


class _Maven:
    def __init__(self, program: str, scratch: Path) -> None:
        self._program, self._scratch = program, scratch
        checksums.remove_damaged(scratch)  # its plugins

    def download(self, coordinate: Coordinate) -> None:
        self._get(f"{coordinate}:jar", coordinate.path.name)

    def download_index(self, coordinate: Coordinate) -> None:
        # To resolve RELEASE, Maven has to fetch the index.
        self._get(f"{coordinate.group}:{coordinate.artifact}:RELEASE:pom", "the list of versions")

    def _get(self, artifact: str, label: str) -> None:
        command = [self._program, "--batch-mode", "--quiet", "--strict-checksums", "-U"]
        command += [f"-Dmaven.repo.local={self._scratch}", "-Dtransitive=false"]
        command += [f"-Dartifact={artifact}", "dependency:get"]
        with _progress(label, None):
            finished = subprocess.run(
                command,
                cwd=self._scratch,  # away from any pom.xml of the user's
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                errors="replace",
            )
        if finished.returncode:
            said = re.sub(r"\x1b\[[\d;]*m", "", finished.stdout + finished.stderr).strip()
            raise RuntimeError(said.partition("\n")[0])


class _Jgo:
    def __init__(self, repository: str | None, scratch: Path) -> None:
        from jgo.maven import MavenContext, PythonResolver

        self._context = MavenContext(
            resolver=PythonResolver(progress_callback=_progress),
            repo_cache=scratch,
            local_repos=[],
            remote_repos={"company": repository.rstrip("/")} if repository else None,
            timeout=120,
        )

    def download(self, coordinate: Coordinate) -> None:
        project = self._context.project(coordinate.group, coordinate.artifact)
        for packaging in ("jar", "jar.sha1"):
            project.at_version(coordinate.version).artifact(packaging=packaging).resolve()

    def download_index(self, coordinate: Coordinate) -> None:
        self._context.project(coordinate.group, coordinate.artifact).update()
