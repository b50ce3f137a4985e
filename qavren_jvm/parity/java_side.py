"""What a caller can choose about the Java side, which is all that `check` needs."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from qavren_jvm._artifacts import ort_jar
from qavren_jvm._options import Declared, Flag, SessionOptions, current_settings, option, parsing

if TYPE_CHECKING:
    from qavren_jvm._artifacts.services.service import Service


def parse_options(value: Any) -> SessionOptions:
    return value if isinstance(value, SessionOptions) else SessionOptions.from_file(value)


@dataclass(frozen=True, kw_only=True, eq=False)
class CheckSpec(Declared):
    """The Java side."""

    ort_version: tuple[str, ...] = option(
        parsing.many(str), (), flag=Flag("the jar that your service runs; repeatable", "V")
    )
    jar: tuple[Path, ...] = option(
        parsing.many(parsing.path), (), flag=Flag("the same, as a file; repeatable", "FILE")
    )
    service: Path | None = option(
        parsing.path, flag=Flag("take the jar from this pom.xml, Gradle project or app", "PATH")
    )
    options: SessionOptions = option(
        parse_options, SessionOptions(), flag=Flag("session options, as JSON or TOML", "FILE")
    )
    strict: bool = option(parsing.flag, False, flag=Flag("count warnings as errors"))

    def __post_init__(self) -> None:
        """A service amounts to one more jar, and to its custom operators on both sides."""
        super().__post_init__()
        if not self.service:
            return
        service = _resolved(self.service)
        object.__setattr__(self, "jar", tuple(dict.fromkeys((service.jar, *self.jar))))
        for name, value in list(vars(self).items()):
            if isinstance(value, SessionOptions):  # a comparison may have Python's own too
                object.__setattr__(self, name, _with_libraries(value, service.custom_op_libraries))

    def jars(self, notes: list[str]) -> list[Path]:
        if self.service:
            notes += _resolved(self.service).notes
        settings = current_settings()
        choices = [replace(settings, jar=None, ort_version=each) for each in self.ort_version]
        choices += [replace(settings, jar=each, ort_version=None) for each in self.jar]
        if not (choices or settings.jar or settings.ort_version):
            notes.append(
                "No jar was named, so the version that your Java service runs was not tested. "
                "Name it with --ort-version or --jar, or give --service."
            )
        return list(dict.fromkeys(map(ort_jar.resolve, choices or [settings])))


def _resolved(path: Path) -> "Service":
    from qavren_jvm._artifacts.services.service import resolve

    return resolve(path, current_settings())


def _with_libraries(options: SessionOptions, libraries: tuple[Path, ...]) -> SessionOptions:
    if not libraries:
        return options
    joined = tuple(dict.fromkeys((*options.custom_op_libraries, *libraries)))
    return SessionOptions(custom_op_libraries=joined).laid_over(options)
