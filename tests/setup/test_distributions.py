"""Two small wheels that, like the real ones, install the same folder."""

import re
import shlex
import subprocess
import sys
import zipfile

import pytest

from support import python

ENGINE = "onnxruntime/capi/onnxruntime_pybind11_state"
DOCTOR = """
import sys
from qavren_jvm.parity import doctor
sys.path[:] = [sys.argv[1], *(entry for entry in sys.path if "-packages" not in entry)]
print(*(finding.hint for finding in doctor._overwritten_wheel()), end="")
"""


def wheel(folder, name, engine):
    information = f"{name.replace('-', '_')}-1.0.dist-info"
    files = {
        "onnxruntime/__init__.py": "",
        ENGINE + engine: name,
        f"{information}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n",
        f"{information}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    record = "".join(f"{path},,{len(content)}\n" for path, content in files.items())
    path = folder / information.replace(".dist-info", "-py3-none-any.whl")
    with zipfile.ZipFile(path, "w") as archive:
        for member, content in (files | {f"{information}/RECORD": record}).items():
            archive.writestr(member, content)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "engine"), [("onnxruntime-gpu", ".abi3.so"), ("onnxruntime-openvino", ".so")]
)
def test_doctors_repair_brings_an_overwritten_wheel_back(tmp_path, name, engine):
    wheel(tmp_path, name, engine)
    wheel(tmp_path, "onnxruntime", ".abi3.so")
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "env"], check=True)
    (site,) = tmp_path.glob("env/lib/*/site-packages")

    def pip(*arguments):
        target = ["--isolated", "--python", tmp_path / "env/bin/python"]
        local = ["--no-index", "--find-links", tmp_path] * (arguments[0] == "install")
        subprocess.run(
            [sys.executable, "-m", "pip", *target, *arguments, *local], check=True, env={}
        )

    pip("install", name)
    assert not python(DOCTOR, site).stdout
    pip("install", "onnxruntime")
    for command in re.findall("`(.*?)`", python(DOCTOR, site).stdout):
        pip(*shlex.split(command)[3:])
    assert [file.read_text() for file in site.glob(f"{ENGINE}*")] == [name]
    assert not python(DOCTOR, site).stdout
