"""The Maven project's files: their names, and the sources that templates make."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import jinja2

from qavren_jvm._artifacts import ort_jar
from qavren_jvm._codegen.java_test import java_source
from qavren_jvm._codegen.java_test.fields import Field
from qavren_jvm._codegen.java_test.rules import Rule
from qavren_jvm._codegen.ports import Files
from qavren_jvm._model import ModelSource, read_model
from qavren_jvm._model.external_data import external_files
from qavren_jvm._options import current_settings
from qavren_jvm.errors import OptionsError
from qavren_jvm.parity.spec import Spec

_MAIN_CLASSES = ("Tensor", "Feed", "Results")
_TEST_CLASSES = ("Fixture", "Rule", "Allowance", "Difference", "Rows")


@dataclass(frozen=True)
class Layout:
    """All that is known before the model runs."""

    model: ModelSource
    package: str
    class_name: str
    option_calls: list[str]
    ort_artifact: str
    ort_version: str

    @classmethod
    def of(cls, model: ModelSource, package: str | None, spec: Spec, notes: list[str]) -> Self:
        stem = Path(repr(model)).stem
        names = java_source.package_name(package, stem), java_source.class_name(stem)
        calls = list(java_source.option_calls(spec.options))
        return cls(model, *names, calls, *_dependency(spec.jars(notes)))

    def files(
        self,
        inputs: Sequence[Field],
        outputs: Sequence[Field],
        rules: Sequence[Rule],
        fixtures: Sequence[bytes],
        wheel_version: str,
    ) -> Files:
        templates = _templates()
        model_file = Path(repr(self.model))
        proto = read_model(self.model)
        data = external_files(proto, self.model) if proto else {}
        plain_name = "model.ort" if model_file.suffix == ".ort" else "model.onnx"
        model_name = model_file.name if plain_name in data else plain_name
        values = vars(self) | {
            "inputs": inputs,
            "outputs": outputs,
            "rules": rules,
            "cases": len(fixtures),
            "model_name": model_name,
            "wheel_version": wheel_version,
        }

        def render(name: str) -> bytes:
            return templates.get_template(f"{name}.jinja").render(values).encode()

        folder = self.package.replace(".", "/")
        main, test = f"src/main/java/{folder}", f"src/test/java/{folder}"
        resources = f"src/test/resources/{folder}"
        return {
            "pom.xml": render("pom.xml"),
            f"{main}/{self.class_name}.java": render("Model.java"),
            **{f"{main}/{name}.java": render(f"{name}.java") for name in _MAIN_CLASSES},
            f"{test}/{self.class_name}Test.java": render("ModelTest.java"),
            **{f"{test}/{name}.java": render(f"{name}.java") for name in _TEST_CLASSES},
            f"{resources}/model/{model_name}": model_file,
            **{f"{resources}/model/{name}": file for name, file in data.items()},
            **{f"{resources}/cases/{number}.bin": each for number, each in enumerate(fixtures)},
        }


def _dependency(jars: Sequence[Path]) -> tuple[str, str]:
    """The artifact and the version that the project asks Maven for."""
    if len(jars) > 1:
        raise OptionsError(
            "A Maven project has one version of ONNX Runtime, but several were named.",
            hint="Name one. `mvn test -Donnxruntime.version=V` then tests any other.",
        )
    version = ort_jar.version_of(jars[0])
    if not (version and re.fullmatch(r"[\w.+-]+", version, re.ASCII)):
        raise OptionsError(
            f"{jars[0]} does not say which version of ONNX Runtime it is.",
            hint="Name the version with --ort-version instead.",
        )
    is_for_gpu = jars[0].name.startswith("onnxruntime_gpu")
    return "onnxruntime_gpu" if is_for_gpu else current_settings().artifact, version


def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=jinja2.select_autoescape(["xml.jinja"]),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {"literal": java_source.literal, "comment": java_source.comment}
    return environment
