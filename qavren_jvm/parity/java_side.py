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
            # A comparison may have Python's own options too.
            if service.extensions and isinstance(value, SessionOptions):
                object.__setattr__(self, name, _with_extensions(value, service.extensions))

    def jars(self, notes: list[str]) -> list[Path]:
        if self.service:
            service = _resolved(self.service)
            notes += service.notes
            if service.extensions in self.options.custom_op_libraries:
                notes.append("The service's extensions are registered as custom operators.")
            elif service.extensions:
                notes.append("The extensions in your options are used in place of the service's.")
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


def _with_extensions(options: SessionOptions, library: Path) -> SessionOptions:
    """ORT refuses a second copy of the same operators, so one that the user names comes first."""
    if any("extensions" in Path(each).name for each in options.custom_op_libraries):
        return options
    joined = (*options.custom_op_libraries, library)
    return SessionOptions(custom_op_libraries=joined).laid_over(options)
