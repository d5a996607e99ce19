"""An agent of your own is any object with an `act` method. This one looks at the board after each legal move.

In this folder, `sorry arena own_agent:Runner greedy --players 2` plays it too.
"""

import numpy as np

import sorry_env
from sorry_agents import arena

RULES = sorry_env.Classic(players=2)


class Runner:
    """Hurries its foremost pawn, and sends the others' foremost back."""

    def __init__(self, rules):
        self.rules = rules

    def act(self, observations, masks, seeds=None):
        after = sorry_env.afterstates(self.rules, observations, masks)  # a row for each legal action
        places = after[:, self.rules.layout.part("places")]  # from 0 in Start to 1 in Home; our four come first
        worth = places**2
        scores = np.full(masks.shape, -np.inf)
        scores[masks.nonzero()] = worth[:, :4].sum(axis=1) - worth[:, 4:].sum(axis=1) / (self.rules.players - 1)
        return scores.argmax(axis=1)


def main(games=10_000):
    agent = Runner(RULES)

    for opponent in ("random", "greedy"):
        own = arena.run([agent, opponent], RULES, games).agents[0]
        print(f"against {opponent}: {own.win_rate:.1%} ({own.low:.1%} to {own.high:.1%})")


if __name__ == "__main__":
    main()
