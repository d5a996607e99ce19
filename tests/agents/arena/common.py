"""What the arena's tests share."""

import csv

import numpy as np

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
    with path.open(newline="") as file:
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
