"""Our cache of jars. A file is in it only once it is whole and verified."""

import hashlib
import os
import shutil
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from qavren_jvm._artifacts.coordinate import Coordinate
from qavren_jvm._options import Settings
from qavren_jvm.errors import SetupError


def cached_path(coordinate: Coordinate, settings: Settings) -> Path:
    return settings.cache / "jars" / coordinate.path.name


def fetch(coordinate: Coordinate, settings: Settings) -> Path:
    """The jar from our cache, else from the local Maven repository, else downloaded."""
    target = cached_path(coordinate, settings)
    if target.is_file():
        return target
    with scratch_repository(settings) as scratch:
        if not target.is_file():  # another process may have been quicker
            target.parent.mkdir(exist_ok=True)
            jar = _copy_local(coordinate, scratch) or _download(coordinate, settings, scratch)
            jar.replace(target)
    return target


@contextmanager
def scratch_repository(settings: Settings) -> Iterator[Path]:
    """A folder for downloads, ours alone for now. Maven's own plugins stay in it for next time."""
    from filelock import FileLock

    scratch = settings.cache / "scratch"
    try:
        scratch.mkdir(parents=True, exist_ok=True)
        with FileLock(settings.cache / "scratch.lock"):
            yield scratch
    except OSError as problem:
        hint = "Set QAVREN_JVM_CACHE_DIR to a writable folder, or QAVREN_JVM_JAR to a jar."
        raise SetupError(f"Cannot write to the cache: {problem}", hint=hint) from problem


def local_repository() -> Path:
    from xml.etree import ElementTree

    home = Path.home()
    try:
        chosen = ElementTree.parse(home / ".m2/settings.xml").findtext("{*}localRepository", "")
    except (OSError, ElementTree.ParseError):
        chosen = ""
    return Path(chosen.strip().replace("${user.home}", str(home)) or home / ".m2/repository")


def _copy_local(coordinate: Coordinate, scratch: Path) -> Path | None:
    local = local_repository() / coordinate.path
    if not local.is_file():
        return None
    copy = Path(shutil.copyfile(local, scratch / "copy.jar"))
    return None if _defect(copy, Path(f"{local}.sha1")) else copy


def _download(coordinate: Coordinate, settings: Settings, scratch: Path) -> Path:
    if settings.offline:
        raise SetupError(
            f"{coordinate} is not on this machine, and the offline setting forbids a download.",
            hint="Run `qavren-jvm fetch` while online, or give a file in QAVREN_JVM_JAR.",
        )
    from qavren_jvm._artifacts.clients import download

    jar = download(coordinate, settings, scratch)
    if defect := _defect(jar, Path(f"{jar}.sha1")):
        jar.unlink()
        raise SetupError(f"The download of {coordinate} {defect}.", hint="Try again.")
    return jar


def _defect(jar: Path, checksum: Path) -> str | None:
    with jar.open("rb+") as file:
        os.fsync(file.fileno())  # or a power cut could leave an empty file under the final name
        digest = hashlib.file_digest(file, lambda: hashlib.sha1(usedforsecurity=False)).hexdigest()
    if checksum.is_file():
        published = checksum.read_text("ascii", "replace").lower()
        return None if digest in published else "does not match its published checksum"
    try:
        with zipfile.ZipFile(jar) as archive:
            return "is damaged" if archive.testzip() else None
    except (zipfile.BadZipFile, zlib.error):
        return "is cut short"
