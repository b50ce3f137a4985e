"""Settles on the one ONNX Runtime of a service, whatever form the service is given in."""

import threading
from dataclasses import dataclass
from pathlib import Path

from qavren_jvm._artifacts import ort_jar
from qavren_jvm._artifacts.libraries import platform_name
from qavren_jvm._artifacts.services import archives, gradle, maven
from qavren_jvm._artifacts.services.found import Found, Library
from qavren_jvm._options import Settings
from qavren_jvm.errors import SetupError, UnsupportedError


@dataclass(frozen=True)
class Service:
    jar: Path
    extensions: Path | None
    """The native library of its onnxruntime-extensions."""
    notes: tuple[str, ...]


_outcomes: dict[tuple[object, ...], Service | SetupError | UnsupportedError] = {}
_lock = threading.Lock()


def resolve(path: Path, settings: Settings) -> Service:
    """A build tool takes seconds, so its answer or its failure is kept until `path` changes."""
    path = path.resolve()
    try:
        if path.is_dir():
            path = _build_file(path) or path
        status = path.stat()
    except OSError as problem:
        raise SetupError(f"Cannot read the service {path}: {problem.strerror}.") from problem
    key = (path, status.st_mtime_ns, status.st_size, settings.cache, settings.offline)
    with _lock:
        if key not in _outcomes:
            try:
                _outcomes[key] = _choose(path, _search(path, settings), settings)
            except (SetupError, UnsupportedError) as problem:
                _outcomes[key] = problem
    if isinstance(outcome := _outcomes[key], Exception):
        raise outcome
    return outcome


def _build_file(folder: Path) -> Path | None:
    files = [
        folder / name for name in ("pom.xml", *gradle.BUILD_FILES) if (folder / name).is_file()
    ]
    if len(files) > 1 and files[0].name == "pom.xml":
        raise SetupError(
            f"{folder} has both pom.xml and {files[1].name}.",
            hint="Name the one that builds the service.",
        )
    return files[0] if files else None


def _search(path: Path, settings: Settings) -> list[Found]:
    if path.is_dir():
        return list(archives.search_folder(path, settings))
    if path.name.endswith((".gradle", ".gradle.kts")):
        return gradle.search(path.parent, settings)
    if path.suffix in (".xml", ".pom"):
        return maven.search(path, settings)
    return list(archives.search(path, path.name, settings))


def _choose(path: Path, found: list[Found], settings: Settings) -> Service:
    if not (runtime := _only(Library.RUNTIME, found, path)):
        others = [
            f" {each} has the scope {each.unshipped_scope}."
            for each in found
            if each.library is Library.RUNTIME
        ]
        raise SetupError(
            f"The service {path} has no ONNX Runtime at run time.{''.join(others)}",
            hint="Name the module, archive or folder that holds the service's dependencies. "
            "If its host provides ONNX Runtime, name that with --ort-version or --jar.",
        )
    try:
        if runtime.version:
            ort_jar.require_supported(runtime.version)
    except UnsupportedError as problem:
        raise UnsupportedError(
            f"The service {path} runs {runtime}. {problem.message}",
            hint="Give the service a newer ONNX Runtime.",
        ) from problem
    notes, library = [f"The service runs {runtime}."], None
    if extensions := _only(Library.EXTENSIONS, found, path):
        library = archives.extensions_library(extensions.jar(), settings)
        lack = "" if library else f", but no library of it for {platform_name()}"
        notes.append(f"The service has {extensions}{lack}.")
    return Service(runtime.jar(), library, tuple(notes))


def _only(library: Library, found: list[Found], path: Path) -> Found | None:
    shipped = [each for each in found if each.library is library and not each.unshipped_scope]
    by_version: dict[str, Found] = {}
    for each in shipped:
        by_version.setdefault(each.version or each.place, each)  # unstated ones may differ
    if len(by_version) > 1:
        raise SetupError(
            f"The service {path} has {len(by_version)} versions of {library.value}: "
            f"{' and '.join(map(str, by_version.values()))}.",
            hint="If these belong to separate services, name one's module or archive. Otherwise "
            "remove all but one, since the order of the class path decides which runs.",
        )
    return shipped[0] if shipped else None
