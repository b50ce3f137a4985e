"""Download jars into the cache, so that later runs need no network, and repair the cache."""

from argparse import ArgumentParser, Namespace
from dataclasses import replace

from qavren_jvm._artifacts import ort_jar, repair
from qavren_jvm._cli import output
from qavren_jvm._options import current_settings, parsing
from qavren_jvm.recording.launcher import ASM, bytecode_library


def declare(parser: ArgumentParser) -> None:
    parser.add_argument("--ort-version", action="append", metavar="V", help="repeatable")
    parser.add_argument("--recorder", action="store_true", help="also what `record` needs")
    output.declare_json(parser)


def run(given: Namespace) -> int:
    settings = replace(current_settings(), jar=None)
    versions = given.ort_version or parsing.many(str)(settings.ort_version or ())
    versions = versions or [ort_jar.default_version(settings, refresh=True)]
    jars = [repair.verified_jar(replace(settings, ort_version=version)) for version in versions]
    if given.recorder:
        jars.append(bytecode_library())
    repair.mend(settings, ASM)
    if given.json:
        return output.publish_facts({"jars": jars}, [], as_json=True)
    print(*jars, sep="\n")  # bare, for use in a class path
    return 0
