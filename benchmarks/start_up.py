"""How long a new process keeps its user waiting, in wall time.

python benchmarks/start_up.py
"""

import os
import statistics
import subprocess
import sys
import sysconfig
import tempfile
import time
from pathlib import Path

from timing import figure, print_table

HELP = [Path(sysconfig.get_path("scripts"), "sorry"), "--help"]
TRAIN = [HELP[0], "train", "quick", "--out"]
FIRST_STEP = """
import sorry_env
env = sorry_env.env(sorry_env.{}())
env.reset(seed=0)
env.step(env.last()[0]["action_mask"].argmax())
"""


def seconds(command, cache):
    began = time.perf_counter()
    subprocess.run(command, env=os.environ | {"SORRY_CACHE_DIR": cache}, check=True, capture_output=True)
    return time.perf_counter() - began


def cold_and_warm(command):
    with tempfile.TemporaryDirectory() as cache:
        return figure(seconds(command, cache)), figure(statistics.median(seconds(command, cache) for _ in range(5)))


def main():
    commands = {"`sorry --help`": HELP} | {
        f"first step of `{game}()`": [sys.executable, "-c", FIRST_STEP.format(game)]
        for game in ("Classic", "CardRevenge")
    }
    rows = [(name, *cold_and_warm(command)) for name, command in commands.items()]
    with tempfile.TemporaryDirectory() as cache, tempfile.TemporaryDirectory() as runs:
        times = [seconds([*TRAIN, Path(runs, name)], cache) for name in ("cold", "warm")]
        rows.append(("`sorry train quick`", *map(figure, times)))
    print_table(("seconds", "empty cache", "warm cache"), *rows)


if __name__ == "__main__":
    main()
