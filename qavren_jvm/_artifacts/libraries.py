"""The jar's native libraries, unpacked once, where ORT would unpack them on every start."""

import os
import platform
import sys
import zipfile
import zlib
from pathlib import Path, PurePosixPath

from qavren_jvm._options import Settings


def platform_name() -> str:
    """This machine, as ORT's jars name it."""
    system = {"darwin": "osx", "win32": "win"}.get(sys.platform, sys.platform)
    processor = "aarch64" if platform.machine().lower() in ("aarch64", "arm64") else "x64"
    return f"{system}-{processor}"


def unpacked(jar: Path, settings: Settings) -> Path | None:
    """Their folder, or None if ORT has to look after them itself."""
    wanted = f"ai/onnxruntime/native/{platform_name()}"
    with zipfile.ZipFile(jar) as archive:
        files = (member for member in archive.infolist() if not member.is_dir())
        members = [file for file in files if file.filename.rpartition("/")[0] == wanted]
        contents = repr([(member.filename, member.CRC, member.file_size) for member in members])
        folder = settings.cache / "libraries" / f"{zlib.crc32(contents.encode()):08x}"
        if not members or not str(folder).isascii():  # Java cannot load from every such path
            return None
        try:
            for member in members:
                _unpack(archive, member, folder / PurePosixPath(member.filename).name)
        except OSError:
            return None
    return folder


def _unpack(archive: zipfile.ZipFile, member: zipfile.ZipInfo, target: Path) -> None:
    if target.is_file() and target.stat().st_size == member.file_size:
        return
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f"{os.getpid()}.part")
    try:
        draft.write_bytes(archive.read(member))
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
