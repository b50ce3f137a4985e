"""Looks through the whole cache, where a start looks only at what it needs."""

import re
from pathlib import Path

from qavren_jvm._artifacts import cache, libraries, ort_jar, seals, wheels
from qavren_jvm._artifacts.coordinate import Coordinate
from qavren_jvm._options import Settings

_ORT_JAR = re.compile(r"(onnxruntime(?:_gpu)?)-(\d.*)\.jar")


def verified_jar(settings: Settings) -> Path:
    """The jar that a start would use, after every byte of it and its libraries was checked."""
    jar = ort_jar.resolve(settings, thorough=True)
    libraries.unpacked(jar, settings, thorough=True)
    return jar


def damage(settings: Settings) -> dict[Path, Path]:
    """Each damaged entry, with a file in it that shows the damage."""
    entries = (seal.with_suffix("") for seal in sorted(settings.cache.glob(f"*/*{seals.SUFFIX}")))
    found = {entry: seals.damaged_file(entry) for entry in entries if entry.exists()}
    return {entry: file for entry, file in found.items() if file}


def mend(settings: Settings, *others: Coordinate) -> None:
    """Download damaged wheels and jars again, ORT's and `others`. Remove any other damage."""
    known = {cache.cached_path(each, settings): each for each in others}
    for entry in damage(settings):
        if entry in known:
            cache.fetch(known[entry], settings)
        elif jar := _ORT_JAR.fullmatch(entry.name):
            cache.fetch(Coordinate(ort_jar.GROUP, jar[1], jar[2]), settings)
        elif version := wheels.version_in(entry):
            wheels.cached_wheel(version, settings)
        else:
            with cache.scratch_repository(settings):
                seals.discard(entry)
