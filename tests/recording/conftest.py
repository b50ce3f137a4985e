import shutil
from pathlib import Path

import pytest

from support import NEWEST, cli, compile_java, java, model, ort_jar, saved

VALUES = model("""g(float[n, 4] x, string[1, 2] text) => (
    uint8[n, 4] bytes, string[1, 2] echo, seq(float[]) list, seq(map(string, float[])) zipped
) {
    bytes = Cast<to = 2>(x)
    echo = Identity(text)
    list = SequenceConstruct(x, x)
    zipped = ai.onnx.ml.ZipMap<classlabels_strings = ["d", "c", "b", "a"]>(x)
}""")
WEIGHTED = model("""g(float[batch, 4] x, float[4] w) => (float[batch, 4] y)
    <float[4] w = {1, 1, 1, 1}> { y = Mul(x, w) }""")


@pytest.fixture(scope="session")
def classes(tmp_path_factory):
    return compile_java(tmp_path_factory.mktemp("classes"), *Path(__file__).parent.glob("*.java"))


@pytest.fixture(scope="session")
def subject(classes):
    def command(*arguments, version=NEWEST):
        return java([classes, ort_jar(version)], "Subject", *arguments)

    return command


@pytest.fixture(scope="session")
def made():
    return {}


@pytest.fixture
def recorded(subject, made, tmp_path_factory, tmp_path):
    """A copy of a scenario's recording, as its one session's folder."""

    def record(scenario, version=NEWEST):
        if (scenario, version) not in made:
            made[scenario, version] = folder = tmp_path_factory.mktemp(scenario)
            path = saved(folder, {"values": VALUES, "options": WEIGHTED}[scenario], "my model.onnx")
            cli(
                "record",
                "-o",
                folder / "out",
                "--",
                *subject(scenario, path, version=version),
                check=0,
            )
        (session,) = shutil.copytree(made[scenario, version] / "out", tmp_path / "out").iterdir()
        return session

    return record
