"""The jar's native libraries, unpacked once, where ORT would unpack them on every start."""

import os
import platform
import shutil
import sys
import zipfile
import zlib
from pathlib import Path, PurePosixPath

from qavren_jvm._artifacts import cache, seals
from qavren_jvm._options import Settings
from qavren_jvm.errors import SetupError

PROPERTY = "onnxruntime.native.path"
"""The Java property that tells ORT their folder."""
_SUFFIXES = {".so", ".dylib", ".dll"}  # the debugging symbols beside them reach 350 MB


def platform_name() -> str:
    """This machine, as ORT's jars name it."""
    system = {"darwin": "osx", "win32": "win"}.get(sys.platform, sys.platform)
    processor = "aarch64" if platform.machine().lower() in ("aarch64", "arm64") else "x64"
    return f"{system}-{processor}"


def can_load_from(folder: Path) -> bool:
    """False on a file system that is mounted with `noexec`."""
    if sys.platform != "linux":
        return True
    existing = next(each for each in (folder, *folder.parents) if each.exists())
    return not os.statvfs(existing).f_flag & os.ST_NOEXEC


def unpacked(jar: Path, settings: Settings, *, thorough: bool = False) -> Path | None:
    """Their folder, or None if ORT has to unpack them itself, into a temporary one."""
    try:
        with zipfile.ZipFile(jar) as archive:
            members = list(filter(_is_needed, archive.infolist()))
            contents = repr([(member.filename, member.CRC, member.file_size) for member in members])
            folder = settings.cache / "libraries" / f"{zlib.crc32(contents.encode()):08x}"
            # Java cannot load from every path that is not ASCII.
            if not (members and str(folder).isascii() and can_load_from(folder)):
                return None
            if not seals.is_intact(folder, thorough=thorough):
                with cache.mending(seals.damaged_file(folder, thorough=thorough)):
                    seals.seal(folder, [_unpack(archive, member, folder) for member in members])
    except OSError:
        return None
    except cache.ZIP_ERRORS as problem:
        raise SetupError(
            f"{jar} is damaged: {problem}",
            hint="Replace it. `qavren-jvm fetch` does that for a jar in the cache.",
        ) from problem
    return folder


def _is_needed(member: zipfile.ZipInfo) -> bool:
    folder, _, name = member.filename.rpartition("/")
    is_ours = folder == f"ai/onnxruntime/native/{platform_name()}"
    return is_ours and PurePosixPath(name).suffix in _SUFFIXES


def _unpack(archive: zipfile.ZipFile, member: zipfile.ZipInfo, folder: Path) -> Path:
    target = folder / PurePosixPath(member.filename).name
    if target.is_file() and seals.checksum(target) == member.CRC:
        return target
    folder.mkdir(parents=True, exist_ok=True)
    with seals.drafting(target) as draft, archive.open(member) as source, draft.open("wb") as file:
        shutil.copyfileobj(source, file)
        file.flush()
        os.fsync(file.fileno())  # or a power cut could leave a sealed file with no content
    return target
