"""python -m benchmarks [NAME ...]"""

import argparse
import os
import platform
import subprocess
import sys

from support import ROOT

SUITES = [
    "models",
    "datasets",
    "calls",
    "interfaces",
    "startup",
    "commands",
    "comparison",
    "recording",
    "pairing",
    "pictures",
    "registry",
    "soak",
]

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("suites", nargs="*", metavar="NAME", help=f"from {', '.join(SUITES)}")
chosen = parser.parse_args().suites or SUITES
print(f"Python {platform.python_version()}, {platform.platform()}, {os.cpu_count()} cores\n")
for suite in chosen:  # each in a process of its own, so that none inherits another's heap
    sys.stdout.flush()
    subprocess.run([sys.executable, "-m", f"benchmarks.{suite}"], check=True, cwd=ROOT)
