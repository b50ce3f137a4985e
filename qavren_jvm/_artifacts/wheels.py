"""Other releases of Python's onnxruntime, which pip installs into our cache."""

import atexit
import base64
import csv
import logging
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from functools import cache
from pathlib import Path

from qavren_jvm._artifacts import seals
from qavren_jvm._artifacts.cache import mending, scratch_repository
from qavren_jvm._artifacts.libraries import can_load_from
from qavren_jvm._artifacts.ort_jar import OLDEST_SUPPORTED, version_key, wheel_version
from qavren_jvm._options import Settings
from qavren_jvm._options.settings import parse_version
from qavren_jvm.errors import SetupError, UnsupportedError

_log = logging.getLogger(__name__)
# A user's rules for their own environment must not stop an install into a folder of ours.
_OVERRIDES = {"PIP_CONSTRAINT": os.devnull, "PIP_REQUIRE_VIRTUALENV": "0", "PIP_USER": "0"}
# With this, compiled modules do not depend on dates, so Python never rewrites them under our seal.
_REPRODUCIBLE = {"SOURCE_DATE_EPOCH": "315532800"}


def wheel_folder(version: str, settings: Settings) -> Path | None:
    """The folder to put first on a worker's path, or None if that release is the installed one."""
    if (version := parse_version(version)) == wheel_version():
        return None
    if version_key(version) < OLDEST_SUPPORTED:
        raise UnsupportedError(f"onnxruntime {version} is too old: the oldest supported is 1.17.")
    folder = cached_wheel(version, settings)
    return folder if can_load_from(folder) else _temporary_copy(folder)


def cached_wheel(version: str, settings: Settings) -> Path:
    target = settings.cache / "wheels" / f"onnxruntime-{version}-{_platform_tag()}"
    if target.exists() and not _damaged_file(target):
        return target
    with mending(_damaged_file(target)), scratch_repository(settings) as scratch:
        if not target.exists() or _damaged_file(target):  # another process may have been quicker
            _install(version, scratch / "wheel", settings)
            target.parent.mkdir(exist_ok=True)
            seals.discard(target)
            (scratch / "wheel").replace(target)
            seals.seal(target, filter(Path.is_file, target.rglob("*")))
    return target


def version_in(entry: Path) -> str | None:
    """The release in an entry of the cache, if that is a wheel for this Python."""
    found = re.fullmatch(f"onnxruntime-(.+)-{re.escape(_platform_tag())}", entry.name)
    return found[1] if found else None


def published_wheels(settings: Settings) -> list[str]:
    """The releases that this Python can install, oldest first."""
    said = _pip("list the releases of onnxruntime", settings, "index", "versions", "onnxruntime")
    listed = said.partition("Available versions:")[2].partition("\n")[0]
    return sorted(listed.replace(",", " ").split(), key=version_key)


def needs_numpy_1(version: str) -> bool:
    return version_key(version) < (1, 19)


def _platform_tag() -> str:
    return f"{sys.implementation.cache_tag}-{sysconfig.get_platform()}"


def _damaged_file(folder: Path) -> Path | None:
    if not folder.exists():
        return None
    if seals.is_sealed(folder):
        return seals.damaged_file(folder)
    # It was copied in alone, or is from a release that kept no seals. pip's own list has checksums.
    try:
        listed = _listed_files(folder)
    except (OSError, ValueError, csv.Error):
        return folder
    for file, checksum in listed.items():
        if not file.is_file() or _pips_checksum(file) != checksum:
            return file
    seals.seal(folder, listed)
    return None if listed else folder


def _listed_files(folder: Path) -> dict[Path, str]:
    records = (record.read_text("utf-8") for record in folder.glob("*.dist-info/RECORD"))
    return {
        folder / name: checksum
        for record in records
        for name, checksum, _ in csv.reader(record.splitlines())
        if checksum and not name.startswith("..")  # not compiled modules, nor scripts
    }


def _pips_checksum(file: Path) -> str:
    import hashlib

    with file.open("rb") as stream:
        digest = hashlib.file_digest(stream, "sha256").digest()
    return "sha256=" + base64.urlsafe_b64encode(digest).decode().rstrip("=")


@cache
def _temporary_copy(folder: Path) -> Path:
    parent = tempfile.TemporaryDirectory(prefix="qavren-")
    atexit.register(parent.cleanup)
    return Path(shutil.copytree(folder, Path(parent.name, folder.name)))


def _install(version: str, folder: Path, settings: Settings) -> None:
    shutil.rmtree(folder, ignore_errors=True)  # of an install that was interrupted
    packages = [f"onnxruntime=={version}"]
    if needs_numpy_1(version):
        packages.append("numpy<2")
    flags = ["--no-deps", "--only-binary=:all:", f"--target={folder}"]
    _pip(f"install onnxruntime {version}", settings, "install", *flags, *packages)


def _pip(purpose: str, settings: Settings, *arguments: str) -> str:
    if settings.offline:
        raise SetupError(
            f"Cannot {purpose}: the offline setting forbids it.",
            hint="Run the same command once while online.",
        )
    _log.debug("Running pip to %s", purpose)
    quiet = ["--disable-pip-version-check", "--no-input", "--retries=1"]
    finished = subprocess.run(
        [sys.executable, "-P", "-m", "pip", *arguments, *quiet],
        env=os.environ | _OVERRIDES | _REPRODUCIBLE,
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
