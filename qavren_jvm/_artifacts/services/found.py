"""What a search of a service turns up."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from pathlib import Path


class Library(Enum):
    RUNTIME = "ONNX Runtime"
    EXTENSIONS = "onnxruntime-extensions"


@dataclass(frozen=True)
class Found:
    library: Library
    version: str | None
    """None for a shaded jar that has dropped it."""
    place: str
    """A path through the dependencies, or an entry of an archive."""
    jar: Callable[[], Path]
    """Gives the file, which may take a download."""
    unshipped_scope: str | None = None
    """Such as Maven's `test`, if the service does not bring this jar along."""

    def __str__(self) -> str:
        return f"{self.library.value} {self.version or 'of an unstated version'} ({self.place})"
