"""Runs a command on one model, or on many with shared workers."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

from qavren_jvm._cli import arguments, output
from qavren_jvm._model.data_sets import natural_order
from qavren_jvm._options import SessionOptions, declared
from qavren_jvm._report import Report
from qavren_jvm._report.summary import Summary
from qavren_jvm.errors import ModelError
from qavren_jvm.parity.sides import Runner, WorkerPool
from qavren_jvm.parity.sides.worker import WorkerLimits
from qavren_jvm.parity.spec import Spec
from qavren_jvm.recording.folders import session_folders

_SUFFIXES = (".onnx", ".ort")
_NAME_THE_JAR = ("ort_version", "jar", "service")
_GATES = ("min_cosine", "max_flip_rate")

Command: TypeAlias = Callable[[Runner, Path, dict[str, Any]], Report]
"""Takes the workers, a model, and the keywords of its spec."""


def declare(parser: ArgumentParser, spec_class: type) -> None:
    what = "a file, a folder or a .toml file; by default, those of qavren-jvm.toml"
    parser.add_argument("models", nargs="*", type=Path, metavar="MODEL", help=what)
    arguments.declare(parser, spec_class)
    arguments.declare(parser, SessionOptions)
    output.declare_report(parser)


def run_all(given: Namespace, spec_class: type, command: Command) -> Report | Summary:
    """One file or recording gives a report. With more, one that cannot be run stops no other."""
    with _Pools() as pools:

        def run(model: Path, flags: Namespace) -> Report:
            choices = arguments.keywords_with_options(flags, spec_class)
            return command(pools.within_limits(choices), model, choices)

        if len(given.models) == 1 and _is_one_model(given.models[0]):
            return run(given.models[0], given)
        reports = []
        for number, (model, flags) in enumerate(list(_jobs(given)), 1):
            if folder := getattr(flags, "save_failures", None):
                flags = _laid_over(
                    Namespace(save_failures=Path(folder, f"{number}-{model.stem}")), flags
                )
            try:
                reports.append(replace(run(model, flags), model=str(model)))
            except Exception as error:
                reports.append(Report(str(model), findings=[output.finding_of(error)]))
        return Summary(reports)


class _Pools(ExitStack):
    def __init__(self) -> None:
        super().__init__()
        self._pools: dict[tuple[Any, ...], WorkerPool] = {}

    def within_limits(self, choices: Mapping[str, Any]) -> WorkerPool:
        limits: dict[str, Any] = {name: choices.get(name) for name in declared(WorkerLimits)}
        if (key := tuple(limits.values())) not in self._pools:
            self._pools[key] = self.enter_context(WorkerPool(WorkerLimits(**limits)))
        return self._pools[key]


def _is_one_model(path: Path) -> bool:
    return bool(session_folders(path)) if path.is_dir() else path.suffix.lower() != ".toml"


def _jobs(given: Namespace) -> Iterator[tuple[Path, Namespace]]:
    """Also sets in `given` the report files that a project names."""
    from qavren_jvm._cli.project_file import DEFAULT, read_project

    for path in dict.fromkeys(given.models or [DEFAULT]):
        if path.is_dir() or _is_one_model(path):
            yield from ((model, given) for model in _models_in(path))
            continue
        project = read_project(path)
        for key in ("junit", "html"):
            setattr(given, key, getattr(given, key) or getattr(project.shared, key, None))
        for entry, own in project.models:
            flags = _laid_over(given, _laid_over(own, project.shared))
            yield from ((model, flags) for model in _models_in(entry))


def _models_in(path: Path) -> list[Path]:
    if not path.is_dir() or session_folders(path):
        return [path]
    found = list(_walk(path, set()))
    if not found:
        raise ModelError(f"{path} is not a recording, and has no .onnx or .ort file in it.")
    return found


def _walk(folder: Path, seen: set[Path]) -> Iterator[Path]:
    """Follows links, but enters no folder twice."""
    seen.add(folder.resolve())
    shown = (each for each in folder.iterdir() if not each.name.startswith("."))
    for path in sorted(shown, key=lambda each: (each.is_dir(), natural_order(each))):
        if path.is_dir() and path.resolve() not in seen:
            yield from _walk(path, seen)
        elif not path.is_dir() and path.suffix.lower() in _SUFFIXES:
            yield path


def _laid_over(upper: Namespace, lower: Namespace) -> Namespace:
    """Flags that are given by name add up. Any other replaces the lower one."""
    options = declared(Spec) | declared(SessionOptions)
    given = {name: value for name, value in vars(upper).items() if value is not None}
    kept = dict(vars(lower))
    if given.keys() & _NAME_THE_JAR:
        kept |= dict.fromkeys(_NAME_THE_JAR)
    if any(output == "*" for name in ("atol", "rtol") for output, _ in given.get(name, ())):
        kept |= dict.fromkeys(_GATES)  # or they would replace that tolerance
    for name in given.keys() & options.keys():
        if isinstance(options[name].default, Mapping):
            given[name] = [*(kept.get(name) or ()), *given[name]]
    return Namespace(**kept | given)
