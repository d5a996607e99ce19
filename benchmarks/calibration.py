"""Whether the arena's statistics keep their promises, on real games, and what taking luck out gains.

python benchmarks/calibration.py [coverage] [sprt] [luck]
"""

import sys
import time

import numpy as np

from sorry_agents import arena, load, solver
from sorry_agents.arena.plan import Plan
from sorry_agents.arena.play import play_chunk
from sorry_agents.arena.stats import Rates
from sorry_env import Classic

SOLVED = Classic(players=2, pawns=2, replace=True)
MATCHES, BLOCKS = 1000, 50


def truth():
    """What greedy gives away against perfect is exact for each choice, so its mean is known to about 0.01 points."""
    return 0.5 + solver.solve(SOLVED).loss("greedy", games=400_000).per_game


def blocks(count, referee=None):
    """The raw and adjusted win rates of perfect against greedy in each of so many blocks."""
    plan = Plan(SOLVED, agents=2, games=4 * count, seed=1)
    agents = [(name, load(name, SOLVED)) for name in ("perfect", "greedy")]
    rates = []
    for first in plan.chunks:
        outcomes, side = play_chunk(plan, first, agents, referee), plan.seating(plan.chunk_at(first)).owners.argmin(1)
        won = outcomes.winners == side
        rates.append(np.stack([won, won - outcomes.luck[np.arange(len(side)), side]]).reshape(2, -1, 4).mean(axis=2))
    return np.concatenate(rates, axis=1)


def coverage():
    true = truth()
    for name, sample in zip(("raw", "adjusted"), blocks(MATCHES * BLOCKS, load("expert", SOLVED)), strict=True):
        rates = Rates(MATCHES)
        rates.add(4 * sample.reshape(MATCHES, BLOCKS).T, np.full((BLOCKS, MATCHES), 4.0))
        covered = np.mean([low <= true <= high for _, low, high in map(rates.estimate, range(MATCHES))])
        print(f"{name}: {covered:.1%} of {MATCHES} intervals over {4 * BLOCKS} games cover the true {true:.2%}")


def sprt():
    """Real blocks are drawn with replacement, and shifted so that each hypothesis is exactly true."""
    sample, generator, trials = blocks(25_000)[0], np.random.default_rng(0), 4000
    for excess, wrong in ((0, "better"), (arena.SequentialTest.margin, "not better")):
        errors = games = 0
        for _ in range(trials):
            test = arena.SequentialTest()
            while test.verdict == "undecided":
                games += 4 * test.add(generator.choice(sample, 500) - sample.mean() + excess)
            errors += test.verdict == wrong
        print(f"{excess:+.0%} above par: {errors / trials:.1%} say {wrong!r}; mean {games / trials:,.0f} games")


def luck():
    for rules in (Classic(players=2), Classic()):
        arena.run(["expert", "greedy"], rules, 1, luck=True)  # loads the kernels
        seconds = []
        for measured in (False, True):
            began = time.process_time()
            expert = arena.run(["expert", "greedy"], rules, 4000, luck=measured).agents[0]
            seconds.append(time.process_time() - began)
        gain = ((expert.high - expert.low) / (expert.adjusted.high - expert.adjusted.low)) ** 2
        print(f"{rules}: gain {gain:.1f} per game, {gain * seconds[0] / seconds[1]:.2f} per CPU second")


if __name__ == "__main__":
    for part in sys.argv[1:] or ["coverage", "sprt", "luck"]:
        {"coverage": coverage, "sprt": sprt, "luck": luck}[part]()
