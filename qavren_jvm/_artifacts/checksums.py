"""The checksums that a Maven repository publishes beside each file."""

from pathlib import Path

_ALGORITHMS = ("sha512", "sha256", "sha1", "md5")


def defect(file: Path, original: Path | None = None) -> str | None:
    """What speaks against a file. A copy is compared with the checksum beside its `original`."""
    for algorithm in _ALGORITHMS:
        if (published := Path(f"{original or file}.{algorithm}")).is_file():
            matches = _digest(file, algorithm) in published.read_text("ascii", "replace").lower()
            return None if matches else "does not match its published checksum"
    return "has no published checksum to compare"


def remove_damaged(repository: Path) -> None:
    """Maven checks a file only as it downloads it, and downloads again only what is missing."""
    for published in list(repository.rglob("*.sha1")):
        if (file := published.with_suffix("")).is_file() and defect(file):
            file.unlink()


def _digest(file: Path, algorithm: str) -> str:
    import hashlib

    digest = hashlib.new(algorithm, usedforsecurity=False)
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, lambda: digest).hexdigest()
