"""Asks Gradle for a project's `runtimeClasspath`, through the init script beside this file."""

import json
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from qavren_jvm._artifacts.services import builds
from qavren_jvm._artifacts.services.found import Found
from qavren_jvm._options import Settings

_SETTINGS_FILES = ("settings.gradle", "settings.gradle.kts")
BUILD_FILES = ("build.gradle", "build.gradle.kts", *_SETTINGS_FILES)
_SCRIPT = Path(__file__).with_name("service.init.gradle")


def search(folder: Path, settings: Settings) -> list[Found]:
    """In the folder's project and the projects below it."""
    root = next(filter(_is_root, builds.upwards(folder)), folder)
    command = builds.program("gradle", root / "gradlew", ".bat")
    command += ["--quiet", "--console=plain", "--no-daemon", "--init-script", str(_SCRIPT)]
    command += ["--offline"] if settings.offline else []
    # As properties, which a Gradle that is too old for a feature passes over.
    for feature in ("configuration-cache", "unsafe.isolated-projects", "problems.report"):
        command.append(f"-Dorg.gradle.{feature}=false")
    with TemporaryDirectory() as scratch:
        command += [f"--project-cache-dir={Path(scratch, 'cache')}", f"-Dqavren.scratch={scratch}"]
        builds.run("Gradle", [*command, "qavrenJvmService"], folder)
        answers = [json.loads(each.read_bytes()) for each in Path(scratch).glob("*.json")]
    return builds.in_applications(sorted(map(_module, answers), key=lambda module: module.name))


def _is_root(folder: Path) -> bool:
    return any((folder / name).is_file() for name in _SETTINGS_FILES)


def _module(answer: dict[str, Any]) -> builds.Module:
    found = [
        Found(library, jar["version"], " > ".join(jar["path"]), partial(Path, jar["file"]))
        for jar in answer["jars"]
        if (library := builds.LIBRARIES.get(jar["artifact"]))
    ]
    return builds.Module(answer["name"], set(answer["uses"]), found)
