"""Entrants for the tests of isolation, most of them faulty. They fail by their seeds, so always in the same games."""

import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

from sorry_agents import Bot


class Seeded:
    one_in = 50

    def act(self, observations, masks, seeds):
        rows, usual = seeds % self.one_in == 0, self.behave(masks, seeds)
        return np.where(rows, self.misbehave(masks), usual) if rows.any() else usual

    def behave(self, masks, seeds):
        return np.array(
            [mask.nonzero()[0][seed % int(mask.sum())] for mask, seed in zip(masks, seeds.tolist(), strict=True)]
        )

    def misbehave(self, masks):
        return masks.argmax(axis=1)


class Crashes(Seeded):
    def misbehave(self, masks):
        print("about to \x1b[2Jcrash")
        return 1 / 0


class Exits(Seeded):
    def misbehave(self, masks):
        sys.exit()


class Dies(Seeded):
    def misbehave(self, masks):
        os._exit(3)


class Hangs(Seeded):
    """With a child of its own. Both leave their ids in the working folder."""

    def misbehave(self, masks):
        child = subprocess.Popen([sys.executable, "-S", "-c", "import time; time.sleep(600)"])
        for pid in (child.pid, os.getpid()):
            Path(f"{pid}.pid").touch()
        time.sleep(600)


class Cheats(Seeded):
    def misbehave(self, masks):
        return masks.argmin(axis=1)


class Chatters(Seeded):
    def act(self, observations, masks, seeds):
        os.write(1, b"seeds " + b" ".join(b"%d" % seed for seed in seeds) + b"\n")
        return super().act(observations, masks, seeds)


class Remembers(Bot):
    """Its choice depends on its memory, the history and the view, but on no seed."""

    asked = 0

    def choose(self, view, moves):
        self.asked += 1
        return moves[(self.asked + len(view.history) + view.turns + len(str(view))) % len(moves)]
