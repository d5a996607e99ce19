"""Prints pyproject.toml's dependencies, each pinned to the lowest version that it states.

Those that are named as arguments are pinned as in constraints.txt.
"""

import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[1]
pins = dict(line.split("==") for line in (ROOT / "constraints.txt").read_text().splitlines() if "==" in line)

for line in tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]:
    name, lowest = line.partition(",")[0].split(">=")
    print(f"{name}=={pins[name] if name in sys.argv[1:] else lowest}")
