"""An archive of the JVM's parsed classes, which takes a sixth off each later start."""

import atexit
import os
import zlib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from qavren_jvm._options import Settings


def arguments(
    home: Path, classpath: Sequence[Path], flags: Sequence[str], settings: Settings
) -> list[str]:
    """The JVM's arguments to use the archive, or to learn what goes into it for the next time."""
    try:
        sources = (home / "lib/modules", *classpath)
        identity = repr(([(str(path), path.stat().st_mtime_ns) for path in sources], flags))
        archive = settings.cache / "classes" / f"{zlib.crc32(identity.encode()):08x}.jsa"
        if archive.is_file():
            return [f"-XX:SharedArchiveFile={archive}"] if archive.stat().st_size else []
        archive.parent.mkdir(parents=True, exist_ok=True)
        (listing := archive.with_suffix(f".{os.getpid()}.list")).touch()
    except OSError:
        return []
    dump = [str(home / "bin/java"), "-Xshare:dump", *flags, f"-XX:SharedClassListFile={listing}"]
    dump += ["-cp", os.pathsep.join(map(str, classpath))]
    atexit.register(_dump, dump, listing, archive, os.getpid())
    return [f"-XX:DumpLoadedClassList={listing}"]


def _dump(command: list[str], listing: Path, archive: Path, pid: int) -> None:
    import subprocess

    if os.getpid() != pid:
        return
    draft = listing.with_suffix(".part")
    with suppress(OSError):
        dump = subprocess.run([*command, f"-XX:SharedArchiveFile={draft}"], capture_output=True)
        if dump.returncode:
            draft.write_bytes(b"")  # so that it is not tried at every exit
        with draft.open("rb") as file:
            os.fsync(file.fileno())
        draft.replace(archive)
        listing.unlink()
