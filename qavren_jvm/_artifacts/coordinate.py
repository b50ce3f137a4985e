"""A jar's name in a Maven repository."""

from pathlib import Path
from typing import NamedTuple


class Coordinate(NamedTuple):
    group: str
    artifact: str
    version: str

    @property
    def project_folder(self) -> Path:
        return Path(*self.group.split("."), self.artifact)

    @property
    def path(self) -> Path:
        """The jar, relative to the root of a repository."""
        return self.project_folder / self.version / f"{self.artifact}-{self.version}.jar"

    def __str__(self) -> str:
        return f"{self.group}:{self.artifact}:{self.version}"
