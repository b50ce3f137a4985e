"""Searches what a service ships. A jar is known by its classes, because builds rename jars."""

import hashlib
import re
import shutil
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from qavren_jvm._artifacts import ort_jar, seals
from qavren_jvm._artifacts.libraries import platform_name
from qavren_jvm._artifacts.services.found import Found, Library
from qavren_jvm._options import Settings
from qavren_jvm.errors import SetupError

_CLASSES = {
    Library.RUNTIME: ort_jar.SESSION_CLASS,
    Library.EXTENSIONS: "ai/onnxruntime/extensions/OrtxPackage.class",
}
_ARTIFACTS = {Library.RUNTIME: "onnxruntime(_gpu)?", Library.EXTENSIONS: "onnxruntime-extensions"}
_CHUNK = 1 << 20


def search_folder(folder: Path, settings: Settings) -> Iterator[Found]:
    for path in sorted(folder.rglob("*")):
        if path.suffix.lower() in (".jar", ".war") and not path.is_dir():
            yield from search(path, path.relative_to(folder).as_posix(), settings)


def search(path: Path, place: str, settings: Settings) -> Iterator[Found]:
    """In the archive's own classes, and in the jars that it holds."""
    with _opened(path, place) as archive:
        yield from _among_classes(archive, path, place)
        for entry in archive.infolist():
            if entry.filename.lower().endswith(".jar") and _names_a_class(archive, entry):
                jar = _extract(archive, entry, "service.jar", settings)
                with _opened(jar, inner_place := f"{place}!/{entry.filename}") as inner:
                    yield from _among_classes(inner, jar, inner_place)


def extensions_library(jar: Path, settings: Settings) -> Path | None:
    """The file that `OrtxPackage.getLibraryPath()` names, if the jar has one for this machine."""
    folder = f"ai/onnxruntime/extensions/native/{platform_name()}"
    wanted = rf"{folder}/((lib)?onnxruntime_extensions4j_jni\.(so|dylib|dll))"
    with _opened(jar, str(jar)) as archive:
        for entry in archive.infolist():
            if match := re.fullmatch(wanted, entry.filename):
                return _extract(archive, entry, match[1], settings)
    return None


@contextmanager
def _opened(path: Path, place: str) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(path) as archive:
            yield archive
    # zipfile raises RuntimeError for a password, and for a compression that it lacks.
    except (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error) as problem:
        raise SetupError(
            f"Cannot read {place} as a jar or a war: {problem}.",
            hint="A service is a pom.xml, a Gradle project, a jar, a war or a folder of jars.",
        ) from problem


def _among_classes(archive: zipfile.ZipFile, path: Path, place: str) -> Iterator[Found]:
    for library, class_file in _CLASSES.items():
        if class_file in archive.namelist():
            version = _version_in_pom(archive, library) or ort_jar.version_of(path)
            yield Found(library, version, place, lambda: path)


def _version_in_pom(archive: zipfile.ZipFile, library: Library) -> str | None:
    """Shading replaces a jar's manifest, but keeps the POM that it carries."""
    wanted = rf"META-INF/maven/com\.microsoft\.onnxruntime/{_ARTIFACTS[library]}/pom\.xml"
    for name in archive.namelist():
        if re.fullmatch(wanted, name):
            with archive.open(name) as pom:
                if match := re.search(rb"<version>([\w.+-]+)</version>", pom.read(_CHUNK)):
                    return match[1].decode()
    return None


def _names_a_class(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> bool:
    """A jar lists its files as plain text, so one pass over it tells whether to extract it."""
    names = [name.encode() for name in _CLASSES.values()]
    overlap, window = max(map(len, names)), b""
    with archive.open(entry) as stream:
        while chunk := stream.read(_CHUNK):
            window = window[-overlap:] + chunk
            if any(name in window for name in names):
                return True
    return False


def _extract(
    archive: zipfile.ZipFile, entry: zipfile.ZipInfo, name: str, settings: Settings
) -> Path:
    """Into the cache, under its hash and `name`. The entry's own path could lead anywhere."""
    digest = hashlib.sha256()
    with archive.open(entry) as stream:
        while chunk := stream.read(_CHUNK):
            digest.update(chunk)
    target = settings.cache.absolute() / "services" / digest.hexdigest()[:32] / name
    if target.is_file() and seals.checksum(target) == entry.CRC:
        return target
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=target.parent) as drafts:
            with archive.open(entry) as stream, (draft := Path(drafts, name)).open("wb") as file:
                shutil.copyfileobj(stream, file, _CHUNK)
            draft.replace(target)
    except OSError as problem:
        hint = "Set QAVREN_JVM_CACHE_DIR to a writable folder."
        raise SetupError(f"Cannot write to the cache: {problem}", hint=hint) from problem
    return target
