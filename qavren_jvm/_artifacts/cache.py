"""Our cache of jars. A file enters it only once it is verified, and is replaced if it changes."""

import logging
import os
import shutil
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from qavren_jvm._artifacts import checksums, seals
from qavren_jvm._artifacts.coordinate import Coordinate
from qavren_jvm._options import Settings
from qavren_jvm.errors import SetupError

_log = logging.getLogger(__name__)
ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, ValueError, RuntimeError)
"""What reading a damaged zip file can raise, besides `OSError`."""


def cached_path(coordinate: Coordinate, settings: Settings) -> Path:
    return settings.cache / "jars" / coordinate.path.name


def fetch(coordinate: Coordinate, settings: Settings, *, thorough: bool = False) -> Path:
    """The jar from our cache, else from the local Maven repository, else downloaded."""
    target = cached_path(coordinate, settings)
    if _is_sound(target, thorough):
        return target
    with mending(target if target.exists() else None), scratch_repository(settings) as scratch:
        if not _is_sound(target, thorough):  # another process may have been quicker
            target.parent.mkdir(exist_ok=True)
            jar = _copy_local(coordinate, scratch) or _download(coordinate, settings, scratch)
            with jar.open("rb+") as file:
                os.fsync(file.fileno())  # or a power cut could leave an empty file in the cache
            seals.discard(target)
            seals.seal(jar.replace(target))
    return target


@contextmanager
def mending(damaged: Path | None) -> Iterator[None]:
    """Around the replacement of an entry. Names its damaged file, if it has one, either way."""
    try:
        yield
    except SetupError as problem:
        if not damaged:
            raise
        message = f"{damaged} is damaged, and could not be replaced. {problem.message}"
        raise SetupError(message, hint=problem.hint) from problem
    if damaged:
        _log.warning("%s was damaged, and has been replaced.", damaged)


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


def _is_sound(jar: Path, thorough: bool) -> bool:
    if seals.is_sealed(jar):
        return not seals.damaged_file(jar, thorough=thorough)
    # It was copied in alone, or is from a release that kept no seals. A zip file can check itself,
    # but too slowly to do so at every start.
    try:
        with zipfile.ZipFile(jar) as archive:
            if (thorough or seals.can_seal(jar)) and archive.testzip():
                return False
    except (OSError, *ZIP_ERRORS):
        return False
    seals.seal(jar)
    return True


def _copy_local(coordinate: Coordinate, scratch: Path) -> Path | None:
    local = local_repository() / coordinate.path
    if not local.is_file():
        return None
    copy = Path(shutil.copyfile(local, scratch / "copy.jar"))
    if checksums.defect(copy, local):
        copy.unlink()
        return None
    return copy


def _download(coordinate: Coordinate, settings: Settings, scratch: Path) -> Path:
    if settings.offline:
        local = local_repository() / coordinate.path
        defect = local.is_file() and checksums.defect(local)
        lack = f"{local} {defect}" if defect else f"{coordinate} is not on this machine"
        raise SetupError(
            f"{lack}, and the offline setting forbids a download.",
            hint="Run `qavren-jvm fetch` while online, or give a file in QAVREN_JVM_JAR.",
        )
    from qavren_jvm._artifacts.clients import download

    jar = download(coordinate, settings, scratch)
    if defect := checksums.defect(jar):
        jar.unlink(missing_ok=True)
        hint = "Try again, or give a file that you trust in QAVREN_JVM_JAR."
        raise SetupError(f"The download of {coordinate} {defect}.", hint=hint)
    return jar
