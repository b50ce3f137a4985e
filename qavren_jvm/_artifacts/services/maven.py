"""Asks Maven for a project's dependency tree."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

from qavren_jvm._artifacts import cache
from qavren_jvm._artifacts.coordinate import Coordinate
from qavren_jvm._artifacts.services import builds
from qavren_jvm._artifacts.services.found import Found
from qavren_jvm._options import Settings
from qavren_jvm.errors import SetupError

# Older versions cannot resolve a sibling module that has not been installed.
_PLUGIN = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1"
_SHIPPED_SCOPES = ("compile", "runtime")
_NOT_A_MODULE = "Could not find the selected project in the reactor"
_MISSING_POM = r"The POM for ([^:\s]+:[^:\s]+):\S+:(\S+) is missing"
_INDENT = 3


@dataclass(frozen=True)
class _Node:
    coordinate: Coordinate
    scope: str
    path: tuple[Coordinate, ...]
    """From the module down to this node."""


@dataclass(frozen=True)
class _Project:
    pom: Path
    root: Path
    """The POM of the build that `pom` is a module of, or else `pom` itself."""
    settings: Settings

    def ask(self, goal: str, *arguments: str) -> str:
        command = builds.program("mvn", self.root.with_name("mvnw"), ".cmd")
        command += ["--batch-mode", "--file", str(self.root)]
        command += ["--offline"] if self.settings.offline else []
        command += ["--threads", "1"]  # or the modules' trees would be mixed up in their file
        return builds.run("Maven", [*command, *arguments, f"{_PLUGIN}:{goal}"], self.root.parent)

    def trees(self) -> list[list[_Node]]:
        """One for each module. Filtering by scope would hide a jar that a test also asks for."""
        with TemporaryDirectory() as folder:
            answer = Path(folder, "trees.txt")
            arguments = [f"-DoutputFile={answer}", "-DappendOutput", "-DoutputEncoding=UTF-8"]
            arguments += ["-DoutputType=text", "-Dtokens=whitespace"]
            if self.root != self.pom:
                module = self.pom.relative_to(self.root.parent)
                arguments += ["--projects", str(module), "--also-make"]
            printed = self.ask("tree", *arguments)
            text = answer.read_text("utf-8") if answer.is_file() else ""
        if not (trees := _read_trees(text)):
            raise SetupError(
                f"Maven gave no dependency tree for {self.pom}.",
                hint="The POM may set `skip` or `outputFile` for maven-dependency-plugin. "
                "Name the built jar instead.",
            )
        if self.root != self.pom:
            trees = trees[-1:]  # it comes after the modules that it needs
        _require_whole(trees, printed)
        return trees

    def jar(self, coordinate: Coordinate, module: Coordinate) -> Path:
        cached = cache.cached_path(coordinate, self.settings)
        if cached.is_file() and not coordinate.version.endswith("SNAPSHOT"):
            return cache.fetch(coordinate, self.settings)  # which replaces a damaged one
        # Asked within the module, Maven also looks in the repositories that it declares.
        within = ["--projects", _name(module)]
        self.ask("get", *within, f"-Dartifact={coordinate}", "-Dtransitive=false")
        local = cache.local_repository() / coordinate.path
        return local if local.is_file() else cache.fetch(coordinate, self.settings)


def search(pom: Path, settings: Settings) -> list[Found]:
    """A module is resolved with its siblings' sources, since installed copies may be stale."""
    around = [folder / "pom.xml" for folder in builds.upwards(pom.parent)][1:]
    for root in filter(Path.is_file, reversed(around)):
        try:
            return _search(_Project(pom, root, settings))
        except builds.BuildError as problem:
            if _NOT_A_MODULE not in problem.output:
                raise
    return _search(_Project(pom, pom, settings))


def _search(project: _Project) -> list[Found]:
    modules = []
    for top, *nodes in project.trees():
        uses = {_name(node.coordinate) for node in nodes if node.scope in _SHIPPED_SCOPES}
        uses.discard(_name(top.coordinate))  # its own jar, under another classifier
        modules.append(builds.Module(_name(top.coordinate), uses, list(_found(project, nodes))))
    return builds.in_applications(modules)


def _found(project: _Project, nodes: list[_Node]) -> Iterator[Found]:
    for node in nodes:
        group, artifact, version = node.coordinate
        if group == builds.GROUP and (library := builds.LIBRARIES.get(artifact)):
            place = " > ".join(map(str, node.path))
            jar = partial(project.jar, node.coordinate, node.path[0])
            scope = None if node.scope in _SHIPPED_SCOPES else node.scope
            yield Found(library, version, place, jar, scope)


def _require_whole(trees: list[list[_Node]], printed: str) -> None:
    """Maven only warns of a POM that it cannot find, and leaves out all that is below it."""
    missing = {(m[1], m[2]) for m in re.finditer(_MISSING_POM, printed)}
    for node in chain(*trees):
        key = _name(node.coordinate), node.coordinate.version
        if key in missing and node.scope in _SHIPPED_SCOPES:
            raise SetupError(
                f"Maven cannot find the POM of {node.coordinate}, so what that brings is unknown.",
                hint="Check its version and Maven's repositories, or name the built jar instead.",
            )


def _read_trees(text: str) -> list[list[_Node]]:
    """A line is `group:artifact:type[:classifier]:version:scope`. A module's has no scope."""
    trees: list[list[_Node]] = []
    path: tuple[Coordinate, ...] = ()
    for line in filter(str.strip, text.splitlines()):
        label = line.lstrip(" |+-\\")  # a POM may ask for the branches to be drawn
        depth, parts = (len(line) - len(label)) // _INDENT, label.split()[0].split(":")
        if len(parts) < 4:
            return []  # a POM has chosen another format
        scope = parts.pop() if depth else ""
        path = (*path[:depth], Coordinate(parts[0], parts[1], parts[-1]))
        if not depth:
            trees.append([])
        trees[-1].append(_Node(path[-1], scope, path))
    return trees


def _name(coordinate: Coordinate) -> str:
    return f"{coordinate.group}:{coordinate.artifact}"
