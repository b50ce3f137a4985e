import os
import subprocess

import pytest

from support import NEWEST, cli, tool


@pytest.fixture(scope="session")
def generate():
    def write(model, folder, *flags):
        cli("java-test", model, "-o", folder, "--ort-version", NEWEST, *flags, check=0)
        return folder

    return write


@pytest.fixture(scope="session")
def maven():
    def test(project, *flags, passes=True):
        """What `mvn test` printed."""
        quick_start = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
        finished = subprocess.run(
            [tool("mvn"), "-B", "test", f"-DargLine={quick_start}", *flags],
            cwd=project,
            env={"MAVEN_OPTS": quick_start, **os.environ},
            capture_output=True,
            text=True,
            timeout=280,
        )
        summary = f"Tests run: 1, Failures: {int(not passes)}, Errors: 0, Skipped: 0"
        assert summary in finished.stdout, finished.stdout + finished.stderr
        assert (finished.returncode == 0) == passes
        return finished.stdout

    return test
