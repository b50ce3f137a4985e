import re
import subprocess
import sys

import pytest

from support import ROOT, tool

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.slow
@pytest.mark.parametrize("page", [p for p in PAGES if "```" in p.read_text()], ids=lambda p: p.name)
def test_every_example_runs(page, tmp_path):
    tool("javac")
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    command = [sys.executable, ROOT / "tests/manual.py", page]
    finished = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=280)
    assert finished.returncode == 0, finished.stderr


def test_every_link_leads_somewhere():
    for page in PAGES:
        for target in re.findall(r"\]\(([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name}: {target}"


def test_the_manual_runs_the_commands_of_the_example_workflow():
    workflow = (ROOT / "examples/release_gate/.github/workflows/parity.yml").read_text()
    _, *commands = re.findall("- run: (.*)", workflow)  # the first installs
    assert len(commands) == 2
    assert "\n".join(["", *commands, "```"]) in (ROOT / "docs/release-gate.md").read_text()
