"""What the arena's tests share."""

import contextlib
import csv
import shlex
import sys
from pathlib import Path

import numpy as np
import psutil

from sorry_env import Classic

from support import GOLDEN
from support.agents import FirstLegal

SMALL = Classic(players=2, pawns=2)


def figures(result):
    """All that must not depend on how the games were shared out."""
    found = result.to_dict()
    for agent in found["agents"]:
        del agent["seconds_per_decision"]
    return found


def rows_of(path):
    with open(path, newline="") as file:
        return list(csv.DictReader(file))


MLP = GOLDEN / "mlp-classic.safetensors"


class Counting(FirstLegal):
    """Fails once it has made `limit` choices."""

    def __init__(self, limit=np.inf):
        self.choices, self.limit = 0, limit

    def act(self, observations, masks, seeds=None):
        if self.choices > self.limit:
            raise ZeroDivisionError("worn out")
        self.choices += len(masks)
        return super().act(observations, masks)


def program(on_choose="pass", name="program.py"):
    """A light one, which plays its first move unless `on_choose` changes the reply. It leaves its id behind."""
    Path(name).write_text(f"""
import json, os, sys, time
open(f"{{os.getpid()}}.pid", "w").close()
for line in sys.stdin:
    open("heard.jsonl", "a").write(line)
    asked = json.loads(line)
    if asked["type"] == "hello":
        print('{{"version": 1}}', flush=True)
    elif asked["type"] == "choose":
        reply = {{"id": asked["id"], "action": asked["moves"][0]["action"]}}
        {on_choose}
        print(json.dumps(reply), flush=True)
""")
    return "cmd:" + shlex.join([sys.executable, "-S", name])


def running():
    pids, alive = [int(path.stem) for path in Path().glob("*.pid")], []
    assert pids
    for pid in pids:
        with contextlib.suppress(psutil.NoSuchProcess):
            alive += [pid] * (psutil.Process(pid).status() != psutil.STATUS_ZOMBIE)
    return alive
