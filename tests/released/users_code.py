"""A user's own classes and functions. Stored files name them here, so they must keep their names and their play."""

import numpy as np

from sorry_agents import BaseAgent, Bot
from sorry_env import Classic, Game


def nth_legal(masks, numbers):
    return np.array([np.flatnonzero(mask)[n % int(mask.sum())] for mask, n in zip(masks, numbers, strict=True)])


class Historian(Bot):
    """Its choice rests on its own memory, the game's history and the view's generator."""

    def __init__(self, asked=0):
        self.asked = asked

    def choose(self, view, moves):
        self.asked += 1
        return moves[(self.asked + len(view.history) + view.rng.randrange(2)) % len(moves)]


class Seeded(BaseAgent):
    def choose_actions(self, observations, masks, seeds):
        return nth_legal(masks, seeds.tolist())


class Counting(BaseAgent):
    has_memory = True

    def __init__(self, rules):
        super().__init__(rules, "counting")
        self.counts = {}

    def choose_actions(self, observations, masks, seeds, episodes):
        keys = list(zip(episodes.ids.tolist(), episodes.seats.tolist(), strict=True))
        for key, new in zip(keys, episodes.new, strict=True):
            self.counts[key] = 0 if new else self.counts[key] + 1
        return nth_legal(masks, [self.counts[key] for key in keys])


class FirstLegal:
    def act(self, observations, masks, seeds=None):
        return np.argmax(masks, axis=1)


def endgame(rng):
    pawns = {"red": [40, int(rng.integers(41, 60))], "yellow": [10, 20]}
    return Game.from_position(Classic(players=2, pawns=2), pawns, "red", seed=int(rng.integers(2**63)))
