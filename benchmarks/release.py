"""Waits and training speed of the last commit beside the first release. Both are installed in a temporary folder.

python benchmarks/release.py [training] [tests]
"""

import itertools
import json
import math
import os
import statistics
import subprocess
import sys
import sysconfig
import tempfile
import time
from pathlib import Path

from start_up import FIRST_STEP
from timing import figure, print_table

HERE = Path(__file__).parent
RELEASE = "70250b5"
ROUNDS = 3
SEEDS = (0, 1, 2)
BUDGETS = (200_000, 300_000, 400_000, 550_000, 750_000, 1_000_000, 1_500_000, 2_000_000, 3_000_000)  # of steps
GOAL = 0.45


class Version:
    """A commit, installed with this environment's packages."""

    def __init__(self, scratch, commit):
        self.folder = Path(scratch, commit)
        subprocess.run(["git", "clone", "--quiet", HERE.parent, self.folder], check=True)
        self._run("git", "checkout", "--quiet", commit)
        venv = self.folder / ".venv"
        self.python, packages = venv / "bin" / "python", sysconfig.get_path("purelib")
        self._run(sys.executable, "-m", "venv", "--without-pip", venv)
        (venv / Path(packages).relative_to(sys.prefix) / "base.pth").write_text(packages)
        self._run(self.python, "-m", "pip", "install", "--quiet", "--no-deps", "--editable", ".")
        for tool in "pip", "pytest", "mypy":
            (venv / "bin" / tool).write_text(f'#!/bin/sh\nexec "{self.python}" -m {tool} "$@"\n')
            (venv / "bin" / tool).chmod(0o755)
        (venv / "bin" / "ruff").symlink_to(Path(sys.executable).with_name("ruff"))  # Its module only calls this.
        (venv / ".installed-dev").touch()

    def _run(self, *command):
        """The seconds that it takes with an empty cache."""
        self.environment = os.environ | {"SORRY_CACHE_DIR": tempfile.mkdtemp(dir=self.folder.parent), "MAKEFLAGS": ""}
        began = time.perf_counter()
        subprocess.run(command, env=self.environment, cwd=self.folder, check=True, stdout=sys.stderr)
        return time.perf_counter() - began

    def first_step(self):
        return self._run(self.python, "-c", FIRST_STEP.format("Classic"))

    def first_update(self):
        """The whole command, with its checkpoint and curve."""
        settings = [f"--set={each}" for each in ("steps=1", "evaluation.games=0", "evaluation.final_games=0")]
        return self._run(self.python, "train.py", "quick", *settings)

    def make_test(self):
        return self._run("make", "test")

    def start_trainer(self):
        """A process that trains on request, with the last command's cache."""
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        self.trainer = subprocess.Popen([self.python, HERE / "release_trainer.py"], env=self.environment, **pipes)

    def train(self, recipe, games=0, **settings):
        print(json.dumps([recipe, settings, games]), file=self.trainer.stdin, flush=True)
        return json.loads(self.trainer.stdout.readline())

    def rate(self, recipe, steps, threads):
        done = self.train(recipe, steps=steps, threads=threads)
        return done["steps"] / done["seconds"]

    def _seconds_to_win(self, steps, threads):
        """None if the seeds' mean win rate stays below the goal."""
        runs = [self.train("quick", games=20_000, steps=steps, seed=seed, threads=threads) for seed in SEEDS]
        wins, seconds = (statistics.mean(run[name] for run in runs) for name in ("wins", "seconds"))
        print(f"{self.folder.name}, {steps:,} steps: {wins:.2%} in {seconds:.1f} s", file=sys.stderr)
        return seconds if wins >= GOAL else None

    def time_to_goal(self, guess, threads):
        """Of the smallest budget that reaches the goal, sought up or down from a guess."""
        index = BUDGETS.index(guess)
        seconds = self._seconds_to_win(guess, threads)
        if seconds is None:
            return next(filter(None, (self._seconds_to_win(each, threads) for each in BUDGETS[index + 1 :])), math.inf)
        fewer = (self._seconds_to_win(each, threads) for each in reversed(BUDGETS[:index]))
        return [seconds, *itertools.takewhile(bool, fewer)][-1]


def wait_row(name, then, now):
    return name, figure(then), figure(now), figure(then / now)


def training(old, new):
    steps = [(old.first_step(), new.first_step()) for _ in range(ROUNDS)]
    yield wait_row("empty cache: first step, s", *map(statistics.median, zip(*steps, strict=True)))
    yield wait_row("empty cache: first training update, s", old.first_update(), new.first_update())
    old.start_trainer(), new.start_trainer()
    races = {
        "`quick`, steps a second, one thread": ("quick", "quick", 100_000, 1),
        "the same with `threads=2`": ("quick", "quick", 100_000, 2),
        "one thread, with the release's settings (`long`)": ("quick", "long", 100_000, 1),
        "td moves a second with `threads=2`": ("expert_classic_4", "expert_classic_4", 130_000, 2),
    }
    for name, (old_recipe, new_recipe, steps, threads) in races.items():
        old.train(old_recipe, steps=1), new.train(new_recipe, steps=1)  # They compile.
        rounds = [
            (max(old.rate(old_recipe, steps, each) for each in {1, threads}), new.rate(new_recipe, steps, threads))
            for _ in range(ROUNDS)
        ]
        then, now = map(statistics.median, zip(*rounds, strict=True))
        yield name, figure(then), figure(now), figure(now / then)
    times = old.time_to_goal(1_000_000, threads=1), new.time_to_goal(400_000, threads=2)
    yield wait_row(f"warm: to {GOAL:.0%} against three `greedy`, s", *times)
    for version in old, new:
        version.trainer.communicate()


def tests(old, new):
    yield wait_row("empty cache: `make test`, s", old.make_test(), new.make_test())


def main():
    parts, rows = {"training": training, "tests": tests}, []
    with tempfile.TemporaryDirectory() as scratch:
        versions = Version(scratch, RELEASE), Version(scratch, "HEAD")
        for name in sys.argv[1:] or parts:
            for row in parts[name](*versions):
                print(*row, sep=", ", file=sys.stderr)
                rows.append(row)
    print_table(("wall time", "first release", "today", "gain"), *rows)


if __name__ == "__main__":
    main()
