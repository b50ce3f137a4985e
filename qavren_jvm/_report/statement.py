"""The base of whatever a report says: typed facts, put into words only when they are shown."""

from dataclasses import dataclass
from typing import Any, ClassVar, dataclass_transform


@dataclass_transform(frozen_default=True, eq_default=False)
class Statement:
    """Each subclass is a frozen dataclass, whose fields fill the templates `text` and `fix`."""

    text: ClassVar[str]
    fix: ClassVar[str] = ""

    def __init_subclass__(cls) -> None:
        if "__annotations__" in vars(cls):  # making a dataclass is slow, and there are many
            dataclass(frozen=True, eq=False, repr=False)(cls)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {vars(self)}>"

    def __str__(self) -> str:
        return self.text.format_map(vars(self))

    @property
    def hint(self) -> str:
        return self.fix.format_map(vars(self))

    def as_data(self) -> Any:
        return str(self)
