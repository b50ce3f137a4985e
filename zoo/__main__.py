"""Runs the command that is installed beside this Python on each model, and prints a table."""

import json
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from zoo.catalogue import FOLDER, Model, chosen

COMMAND = Path(sys.executable).with_name("qavren-jvm")
JARS = {"default": [], "1.20.0": ["--ort-version", "1.20.0"]}
REPORTS = FOLDER.parent / "reports"
ROW = "{:<17}{:<9}{:<14}{:<18}{:<24}{:>7}  {}"


@dataclass(frozen=True)
class Trial:
    model: Model
    jar: str
    report: dict[str, Any]
    seconds: float

    @property
    def causes(self) -> set[str]:
        return {finding["cause"] for finding in self.report["findings"]}

    @property
    def miss(self) -> str | None:
        """What was expected and did not hold."""
        verdict = "fail" if self.model.fault else "pass"
        errors = {each["cause"] for each in self.report["findings"] if each["severity"] == "error"}
        if self.report["verdict"] != verdict:
            return f"should {verdict}"
        if "unknown" in self.causes:
            return "should know each cause"
        if self.model.fault and errors != {self.model.fault}:
            return f"should blame {self.model.fault} alone"
        return None

    def __str__(self) -> str:
        return ROW.format(
            self.model.name,
            self.jar,
            self.report["verdict"],
            ", ".join(cell["status"] for cell in self.report["cells"]) or "-",
            ", ".join(sorted(self.causes)) or "-",
            f"{self.seconds:.1f}",
            f"MISS: {self.miss}" if self.miss else "",
        ).rstrip()


def run(model: Model, jar: str) -> Trial:
    command = [str(COMMAND), "parity", str(model.path), "--json", *JARS[jar]]
    start = time.monotonic()
    printed = subprocess.run(command, capture_output=True, check=False)
    seconds = time.monotonic() - start
    (REPORTS / f"{model.name}-{jar}.json").write_bytes(printed.stdout)
    (REPORTS / f"{model.name}-{jar}.log").write_bytes(printed.stderr)
    no_report = {"verdict": "none", "cells": [], "findings": []}
    return Trial(model, jar, no_report | json.loads(printed.stdout or "{}"), seconds)


def main(names: list[str]) -> int:
    models, trials = chosen(names), []
    REPORTS.mkdir(parents=True, exist_ok=True)
    print(ROW.format("model", "jar", "verdict", "status", "causes", "seconds", "").rstrip())
    for model in models:
        for jar in JARS:
            trials.append(run(model, jar))
            print(trials[-1], flush=True)
    held = sum(trial.miss is None for trial in trials)
    print(f"{held} of {len(trials)} as expected. The reports are in {REPORTS}.")
    return int(held < len(trials))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
