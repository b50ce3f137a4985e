"""What a caller can choose about the Java side, which is all that `check` needs."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from qavren_jvm._artifacts import ort_jar
from qavren_jvm._options import Declared, Flag, SessionOptions, current_settings, option, parsing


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
    options: SessionOptions = option(
        parse_options, SessionOptions(), flag=Flag("session options, as JSON or TOML", "FILE")
    )
    strict: bool = option(parsing.flag, False, flag=Flag("count warnings as errors"))

    def jars(self, notes: list[str]) -> list[Path]:
        settings = current_settings()
        choices = [replace(settings, jar=None, ort_version=each) for each in self.ort_version]
        choices += [replace(settings, jar=each, ort_version=None) for each in self.jar]
        if not (choices or settings.jar or settings.ort_version):
            notes.append(
                "No jar was named, so the version that your Java service runs was not tested. "
                "Name it with --ort-version or --jar."
            )
        return list(dict.fromkeys(map(ort_jar.resolve, choices or [settings])))
