"""Waits and training speed beside the first release, which is installed from git into a temporary folder.

python benchmarks/release.py
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from start_up import FIRST_STEP
from timing import figure, print_table

HERE = Path(__file__).parent
RELEASE = "70250b5"
ROUNDS = 3
SEEDS = (0, 1, 2)
BUDGETS = (1_000_000, 1_500_000, 2_000_000, 3_000_000)  # of steps
GOAL = 0.45


def install_release(folder):
    archive = subprocess.run(
        ["git", "archive", "--format=zip", RELEASE], cwd=HERE.parent, check=True, capture_output=True
    ).stdout
    (folder / "release.zip").write_bytes(archive)
    install = ["pip", "install", "--quiet", "--no-deps", "--target", folder / "code", folder / "release.zip"]
    subprocess.run([sys.executable, "-m", *install], check=True)
    return folder / "code"


class Version:
    """A process that trains with one version, on request. It begins with an empty cache."""

    def __init__(self, scratch, code=None):
        self.scratch = scratch
        self.environment = os.environ | ({"PYTHONPATH": str(code)} if code else {})

    def _process(self, *arguments):
        environment = self.environment | {"SORRY_CACHE_DIR": tempfile.mkdtemp(dir=self.scratch)}
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        return subprocess.Popen([sys.executable, *arguments], env=environment, cwd=self.scratch, **pipes)

    def first_step(self):
        began = time.perf_counter()
        assert self._process("-c", FIRST_STEP.format("Classic")).wait() == 0
        return time.perf_counter() - began

    def first_update(self, recipe):
        began = time.perf_counter()
        self.trainer = self._process(HERE / "release_trainer.py")
        self.train(recipe, steps=1)
        return time.perf_counter() - began

    def train(self, recipe, games=0, **settings):
        print(json.dumps([recipe, settings, games]), file=self.trainer.stdin, flush=True)
        return json.loads(self.trainer.stdout.readline())

    def rate(self, recipe, steps, threads):
        done = self.train(recipe, steps=steps, threads=threads)
        return done["steps"] / done["seconds"]

    def time_to_goal(self, recipe, threads):
        """Of the smallest budget with which the seeds' mean win rate reaches the goal."""
        for steps in BUDGETS:
            runs = [self.train(recipe, games=20_000, steps=steps, seed=seed, threads=threads) for seed in SEEDS]
            wins, seconds = (statistics.mean(run[name] for run in runs) for name in ("wins", "seconds"))
            print(f"{recipe}, {steps:,} steps: {wins:.1%} in {seconds:.0f} s", file=sys.stderr)
            if wins >= GOAL:
                return seconds
        return float("inf")


def main():
    with tempfile.TemporaryDirectory() as scratch:
        old, new = Version(scratch, install_release(Path(scratch))), Version(scratch)
        # The release's `quick` is today's `long`.
        waits = {
            "empty cache: first step, s": (old.first_step(), new.first_step()),
            "empty cache: first training update, s": (old.first_update("quick"), new.first_update("long")),
        }
        races = {
            "PPO steps a second, one thread": ("quick", "long", 100_000, 1),
            "the same with `threads=2`": ("quick", "long", 100_000, 2),
            "td moves a second with `threads=2`": ("expert_classic_4", "expert_classic_4", 130_000, 2),
        }
        rates = {}
        for name, (old_recipe, new_recipe, steps, threads) in races.items():
            old.train(old_recipe, steps=1), new.train(new_recipe, steps=1)  # They compile.
            rounds = [
                (max(old.rate(old_recipe, steps, each) for each in {1, threads}), new.rate(new_recipe, steps, threads))
                for _ in range(ROUNDS)
            ]
            rates[name] = tuple(map(statistics.median, zip(*rounds, strict=True)))
        print(waits, rates, file=sys.stderr)
        waits[f"warm: to {GOAL:.0%} against three `greedy`, s"] = (
            old.time_to_goal("quick", 1),
            new.time_to_goal("quick", 2),
        )
        for version in old, new:
            version.trainer.communicate()
    rows = [(name, figure(then), figure(now), figure(then / now)) for name, (then, now) in waits.items()]
    rows += [(name, figure(then), figure(now), figure(now / then)) for name, (then, now) in rates.items()]
    print_table(("wall time", "first release", "today", "gain"), *rows)


if __name__ == "__main__":
    main()
