"""An archive of the JVM's parsed classes, which takes a sixth off each later start.

The JVM maps it into memory unchecked, and crashes on a wrong byte. So all of it is read first.
"""

import atexit
import os
import zlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from qavren_jvm._artifacts import seals
from qavren_jvm._options import Settings

# A JVM starts without an archive that does not suit it, but complains on standard output.
_QUIET = "-Xlog:disable"
_DUMP_SECONDS = 60
_MOST_FILES = 32  # each pair of Java and jar has an archive of 13 MB, and its seal
_due: list[Callable[[], None]] = []


def arguments(
    home: Path,
    classpath: Sequence[Path],
    flags: Sequence[str],
    settings: Settings,
    *,
    learn: bool = True,
) -> list[str]:
    """The JVM's arguments to use the archive, or to learn what goes into it for the next time."""
    try:
        sources = (home / "lib/modules", *classpath)
        identity = repr(([(str(path), path.stat().st_mtime_ns) for path in sources], flags))
        archive = settings.cache / "classes" / f"{zlib.crc32(identity.encode()):08x}.jsa"
        if seals.is_intact(archive, thorough=True):
            return [f"-XX:SharedArchiveFile={archive}", _QUIET] if archive.stat().st_size else []
        if not learn:
            return []
        archive.parent.mkdir(parents=True, exist_ok=True)
        _keep_newest(archive.parent)
        (listing := archive.with_suffix(f".{os.urandom(4).hex()}.list")).touch()
    except OSError:
        return []
    dump = [str(home / "bin/java"), "-Xshare:dump", *flags, f"-XX:SharedClassListFile={listing}"]
    dump += ["-cp", os.pathsep.join(map(str, classpath))]
    _due.append(partial(_dump, dump, listing, archive, os.getpid()))
    atexit.register(write)
    return [f"-XX:DumpLoadedClassList={listing}"]


def write() -> None:
    """Write the archive that this process has been learning, if any. It takes about a second."""
    while _due:
        _due.pop()()


def _keep_newest(folder: Path) -> None:
    """This also clears what killed processes have left."""
    with suppress(OSError):  # another process is doing the same
        for file in sorted(folder.iterdir(), key=os.path.getmtime)[:-_MOST_FILES]:
            seals.discard(file)


def _dump(command: list[str], listing: Path, archive: Path, pid: int) -> None:
    if os.getpid() != pid:
        return
    with suppress(OSError):
        if listing.stat().st_size and not seals.is_intact(archive, thorough=True):
            with seals.drafting(archive) as draft:
                succeeded = _run([*command, f"-XX:SharedArchiveFile={draft}"])
                with suppress(FileNotFoundError):
                    draft.chmod(0o644)  # Windows can neither replace nor delete a read-only file
                if not succeeded:
                    draft.write_bytes(b"")  # so that it is not tried at every exit
            seals.seal(archive)
    with suppress(OSError):  # on Windows the JVM still has it open
        listing.unlink()


def _run(command: list[str]) -> bool:
    import subprocess

    # The archive must suit a JVM inside Python, which got no options from any of these.
    options = ("JDK_JAVA_OPTIONS", "JAVA_TOOL_OPTIONS", "_JAVA_OPTIONS")
    environment = {name: value for name, value in os.environ.items() if name not in options}
    try:
        subprocess.run(
            command, env=environment, capture_output=True, timeout=_DUMP_SECONDS, check=True
        )
    except (OSError, subprocess.SubprocessError):
        return False
    return True
