"""Whether the arena's statistics keep their promises, and what taking luck out gains.

python benchmarks/calibration.py [coverage] [tournaments] [extremes] [sprt] [luck]

`tournaments` and `extremes` give simulated winners to the arena's own seating and counting, so the truth is known.
"""

import dataclasses
import itertools
import sys
import time

import numpy as np

from sorry_agents import arena, load, solver
from sorry_agents.arena.entrants import Entrant, admit
from sorry_agents.arena.outcomes import Outcomes
from sorry_agents.arena.plan import Plan
from sorry_agents.arena.schedule import Schedule
from sorry_agents.arena.stats import ELO, Sums, win_rates
from sorry_env import Classic

SOLVED = Classic(players=2, pawns=2, replace=True)
MATCHES, BLOCKS = 500, 20
SHARED = 0.5  # how much of a seat's luck stays the same in all arrangements of a deal


def truth():
    """What greedy gives away against perfect is exact for each choice, so its mean is known to about 0.01 points."""
    return 0.5 + solver.solve(SOLVED).loss("greedy", games=400_000).per_game


def deals(blocks, referee=None):
    """The raw and adjusted wins of perfect against greedy, by block and deal."""
    plan, wins = Plan(SOLVED, agents=2, games=4 * blocks, seed=1), []
    for first, outcomes in Schedule(plan, admit(["perfect", "greedy"], SOLVED, True), referee).in_order(None):
        side = plan.seating(plan.chunk_at(first)).owners.argmin(1)
        won = outcomes.winners == side
        wins.append(np.stack([won, won - outcomes.luck[np.arange(len(side)), side]]).reshape(2, -1, 2, 2).sum(axis=3))
    return np.concatenate(wins, axis=1)


def coverage():
    true, matches = truth(), np.arange(MATCHES)
    for name, sample in zip(("raw", "adjusted"), deals(MATCHES * BLOCKS, load("expert", SOLVED)), strict=True):
        sums = Sums(MATCHES, 1, sampled=False)
        sums.add(matches, sample.reshape(MATCHES, -1, 1))
        rates = win_rates(sums, matches[:, None], 2, MATCHES, whole=name == "raw")
        covered = np.mean([low <= true <= high for _, low, high in rates])
        print(f"{name}: {covered:.1%} of {MATCHES} intervals over {4 * BLOCKS} games cover the true {true:.2%}")


def simulated(plan, strengths, generator):
    """The highest strength plus luck wins. Luck is Gumbel's, so each wins in proportion to exp(strength)."""
    blocks, sides = range(plan.blocks), plan.rules.sides
    seating = plan.seating(blocks)
    games = len(seating.seeds)
    of_deal = generator.gumbel(size=(games // len(plan.arrangements), sides)).repeat(len(plan.arrangements), axis=0)
    luck = np.where(generator.random((games, 1)) < SHARED, of_deal, generator.gumbel(size=(games, sides)))
    winners = (strengths[seating.owners] + luck).argmax(axis=1)
    result = arena.Result(plan, [Entrant(str(agent), None) for agent in range(plan.agents)])
    result._add(blocks, seating, dataclasses.replace(Outcomes.blank(plan.rules, games, plan.agents), winners=winners))
    return result


def true_rates(strengths, sides):
    """Against all line-ups."""
    lineups = np.array(list(itertools.combinations(range(len(strengths)), sides)))
    odds = np.exp(strengths[lineups])
    return np.bincount(lineups.ravel(), (odds / odds.sum(axis=1, keepdims=True)).ravel()) / np.bincount(lineups.ravel())


def covered(estimates, true):
    _, low, high = np.array(estimates).T
    return (low <= true) & (true <= high)


def tournaments():
    generator = np.random.default_rng(0)
    cases = [  # players, agents, games, line-ups, tournaments
        (2, 2, 200, None, 3000), (2, 6, 1200, None, 1000), (2, 30, 10_000, None, 200), (3, 5, 2000, None, 1000),
        (4, 4, 2000, None, 1500), (4, 8, 6000, None, 3000), (4, 30, 10_000, None, 200), (4, 30, 30_000, 100, 200),
        (2, 50, 1000, 500, 150), (3, 100, 10_000, None, 60), (2, 1000, 10_000, None, 4),
    ]  # fmt: skip
    for players, agents, games, lineups, count in cases:
        strengths = np.linspace(-150, 150, agents) / ELO
        rates, hits = true_rates(strengths, players), []
        for seed in range(count):
            result = simulated(
                plan := Plan(Classic(players=players), agents, games, seed, lineups), strengths, generator
            )
            found = [(each.win_rate, each.low, each.high) for each in result.agents]
            hits.append([covered(found, rates).mean(), covered(result.ratings, ELO * strengths).mean()])
        kind = f"{len(plan.members):,} sampled line-ups" if plan.sampled else "round robin"
        print(
            f"{agents} agents, {players} players, {kind}, {result.games:,} games, {count} times: "
            "win rates {:.1%}, ratings {:.1%}".format(*np.mean(hits, axis=0))
        )


def extremes():
    generator, count = np.random.default_rng(0), 2000
    for players, rate, games in itertools.product((2, 4), (0.9, 0.98, 0.995), (40, 200, 1000)):
        plan, gap = Plan(Classic(players=players), 2, games, 0), np.log(rate / (1 - rate) * (players - 1))
        hits = []
        for _ in range(count):
            result = simulated(plan, np.array([gap, 0]), generator)
            best, rating = result.agents[0], result.ratings[0]
            hits.append([best.low <= rate <= best.high, rating.low <= ELO * gap / 2 <= rating.high])
        print(
            f"true {rate:.1%}, {players} players, {result.games:,} games, {count} times: "
            "win rate {:.1%}, rating {:.1%}".format(*np.mean(hits, axis=0))
        )


def sprt():
    """Real blocks are drawn with replacement, and shifted so that each hypothesis is exactly true."""
    sample, generator, trials = deals(25_000)[0].sum(axis=1) / 4, np.random.default_rng(0), 4000
    for excess, wrong in ((0, "better"), (arena.SequentialTest.margin, "not better")):
        errors = games = 0
        for _ in range(trials):
            test = arena.SequentialTest()
            while test.verdict == "undecided":
                games += 4 * test.add(generator.choice(sample, 500) - sample.mean() + excess)
            errors += test.verdict == wrong
        print(f"{excess:+.0%} above par: {errors / trials:.1%} say {wrong!r}; mean {games / trials:,.0f} games")


def luck():
    two, four = Classic(players=2), Classic()
    for rules, referee in ((two, "expert"), (two, "master"), (four, "expert"), (four, "master")):
        arena.run(["expert", "greedy"], rules, 1, luck=referee)  # loads the kernels
        seconds = []
        for measured in (False, referee):
            began = time.process_time()
            expert = arena.run(["expert", "greedy"], rules, 4000, luck=measured).agents[0]
            seconds.append(time.process_time() - began)
        gain = ((expert.high - expert.low) / (expert.adjusted.high - expert.adjusted.low)) ** 2
        print(f"{rules}, by {referee}: gain {gain:.1f} per game, {gain * seconds[0] / seconds[1]:.2f} per CPU second")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (coverage, tournaments, extremes, sprt, luck)}
    for name in sys.argv[1:] or parts:
        parts[name]()
