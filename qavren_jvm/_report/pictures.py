"""What each side fed, as pictures."""

from dataclasses import dataclass

from qavren_jvm._model import Array


@dataclass(frozen=True, eq=False)
class Pictures:
    """Each is height by width by RGB, in bytes."""

    java: Array
    python: Array
