"""Model paths that JNI's encoding would change."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from qavren_jvm._text import survives_jni


@contextmanager
def path_for_java(path: Path) -> Iterator[str]:
    """The path, or a temporary alias from which external data is found all the same."""
    if os.name == "nt" or survives_jni(str(path)):  # on Windows, paths cross as UTF-16
        yield str(path)
        return
    import tempfile

    with tempfile.TemporaryDirectory(prefix="qavren-") as temporary:
        folder = Path(temporary, "folder")
        if survives_jni(path.name):
            folder.symlink_to(path.parent)
            yield str(folder / path.name)
            return
        folder.mkdir()
        for neighbour in path.parent.iterdir():
            (folder / neighbour.name).symlink_to(neighbour)
        alias = folder / (Path(temporary).name + (".ort" if path.suffix == ".ort" else ".onnx"))
        alias.symlink_to(path)
        yield str(alias)
