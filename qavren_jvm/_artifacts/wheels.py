"""Other releases of Python's onnxruntime, which pip installs into our cache."""

import logging
import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

from qavren_jvm._artifacts.cache import scratch_repository
from qavren_jvm._artifacts.ort_jar import OLDEST_SUPPORTED, version_key, wheel_version
from qavren_jvm._options import Settings
from qavren_jvm._options.settings import parse_version
from qavren_jvm.errors import SetupError, UnsupportedError

_log = logging.getLogger(__name__)
# A user's rules for their own environment must not stop an install into a folder of ours.
_OVERRIDES = {"PIP_CONSTRAINT": os.devnull, "PIP_REQUIRE_VIRTUALENV": "0", "PIP_USER": "0"}


def wheel_folder(version: str, settings: Settings) -> Path | None:
    """The folder to put first on a worker's path, or None if that release is the installed one."""
    if (version := parse_version(version)) == wheel_version():
        return None
    if version_key(version) < OLDEST_SUPPORTED:
        raise UnsupportedError(f"onnxruntime {version} is too old: the oldest supported is 1.17.")
    platform_tag = f"{sys.implementation.cache_tag}-{sysconfig.get_platform()}"
    target = settings.cache / "wheels" / f"onnxruntime-{version}-{platform_tag}"
    if not target.is_dir():
        with scratch_repository(settings) as scratch:
            if not target.is_dir():  # another process may have been quicker
                _install(version, scratch / "wheel", settings)
                target.parent.mkdir(exist_ok=True)
                (scratch / "wheel").replace(target)
    return target


def published_wheels(settings: Settings) -> list[str]:
    """The releases that this Python can install, oldest first."""
    said = _pip("list the releases of onnxruntime", settings, "index", "versions", "onnxruntime")
    listed = said.partition("Available versions:")[2].partition("\n")[0]
    return sorted(listed.replace(",", " ").split(), key=version_key)


def needs_numpy_1(version: str) -> bool:
    return version_key(version) < (1, 19)


def _install(version: str, folder: Path, settings: Settings) -> None:
    shutil.rmtree(folder, ignore_errors=True)  # of an install that was interrupted
    packages = [f"onnxruntime=={version}"]
    if needs_numpy_1(version):
        packages.append("numpy<2")
    flags = ["--no-deps", "--only-binary=:all:", f"--target={folder}"]
    _pip(f"install onnxruntime {version}", settings, "install", *flags, *packages)


def _pip(purpose: str, settings: Settings, *arguments: str) -> str:
    if settings.offline:
        raise SetupError(f"Cannot {purpose}: the offline setting forbids it.")
    _log.debug("Running pip to %s", purpose)
    quiet = ["--disable-pip-version-check", "--no-input", "--retries=1"]
    finished = subprocess.run(
        [sys.executable, "-P", "-m", "pip", *arguments, *quiet],
        env=os.environ | _OVERRIDES,
        capture_output=True,
        text=True,
        errors="replace",
    )
    if finished.returncode:
        reason = finished.stderr.strip().rpartition("\n")[2].removeprefix("ERROR: ")
        raise SetupError(
            f"Cannot {purpose}: {reason}",
            hint="Check pip's index settings, and that the release has a wheel for this Python.",
        )
    return finished.stdout
