"""Prints pyproject.toml's dependencies, each pinned to the lowest version that it states. Arguments are left out."""

import sys
import tomllib
from pathlib import Path

for line in tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]["dependencies"]:
    name, lowest = line.partition(",")[0].split(">=")
    if name not in sys.argv[1:]:
        print(f"{name}=={lowest}")
