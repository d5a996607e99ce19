"""Win rates, ratings, the sequential test, and taking luck out."""

import dataclasses
import itertools
import json
import math

import numpy as np
import pytest

from sorry_agents import arena
from sorry_agents.arena import stats
from sorry_agents.arena.entrants import Entrant
from sorry_agents.arena.outcomes import Outcomes
from sorry_agents.arena.output import report
from sorry_agents.arena.plan import Plan
from sorry_agents.arena.stats import SequentialTest, Sums, win_rates
from sorry_env import CardRevenge, Classic, SorryError, TimesTable

from agents.arena.common import SMALL, rows_of
from support.agents import ONE_PAWN


def rates_of(wins, seats):
    """`wins` is by sample and agent, and each agent is a line-up of its own."""
    agents = np.arange(wins.shape[1])
    sums = Sums(len(agents), 1, sampled=False)
    sums.add(agents, wins.T[:, :, None])
    return win_rates(sums, agents[:, None], np.array([seats]), len(agents))


def test_intervals_cover_the_truth_when_a_blocks_games_are_correlated():
    generator, trials = np.random.default_rng(0), 4000
    wins = generator.binomial(4, generator.beta(1.2, 0.8, (60, trials))).astype(float)
    assert np.mean([low <= 0.6 <= high for _, low, high in rates_of(wins, 4)]) == pytest.approx(0.95, abs=0.012)


def test_a_clean_sweep_keeps_an_interval():
    assert rates_of(np.full((5, 1), 4.0), 4)[0] == pytest.approx((1, 0.839, 1), abs=0.001)


@pytest.mark.parametrize(("excess", "wrong"), [(0, "better"), (0.02, "not better")])
def test_the_sequential_test_keeps_its_error_rates(excess, wrong):
    generator, verdicts = np.random.default_rng(1), []
    for _ in range(1500):
        test = SequentialTest()
        while test.verdict == "undecided":
            test.add(generator.binomial(4, 0.5 + excess, 1000) / 4 - 0.5)
        verdicts.append(test.verdict)
    assert 0.03 < verdicts.count(wrong) / len(verdicts) < 0.062


def test_the_sequential_test_stops_early_either_way():
    better, worse = (arena.run(pair, SMALL, 10**6, sprt=True) for pair in itertools.permutations(["greedy", "random"]))
    assert (better.test.verdict, worse.test.verdict) == ("better", "not better")
    assert max(better.games, worse.games) < 2000


def test_ratings_recover_true_strengths_from_four_player_games():
    generator, truth = np.random.default_rng(2), np.array([-150, -50, 0, 60, 140])
    members = np.array(list(itertools.combinations(range(5), 4)))
    odds = np.exp(truth[members] / stats.ELO)
    wins = generator.multinomial(8, odds / odds.sum(axis=1, keepdims=True), (600, 5)).transpose(1, 0, 2)
    sums = Sums(5, 16, sampled=False)
    sums.add(np.arange(5), wins.repeat(4, axis=2))
    value, low, high = stats.ratings(sums, members, 5, 4).T
    assert value == pytest.approx(truth, abs=10)
    assert ((high - low > 5) & (high - low < 20)).all()


@pytest.mark.parametrize(
    ("rules", "gain"),
    [
        (Classic(players=2), 4),
        *(
            pytest.param(each, 1, marks=pytest.mark.slow)
            for each in (Classic(hand_size=5), TimesTable(), CardRevenge())
        ),
    ],
    ids=str,
)
def test_taking_luck_out_narrows_the_interval_around_the_same_rate(rules, gain):
    expert = arena.run(["expert", "greedy"], rules, 800, luck=True).agents[0]
    assert ((expert.high - expert.low) / (expert.adjusted.high - expert.adjusted.low)) ** 2 > gain
    assert expert.adjusted.value == pytest.approx(expert.win_rate, abs=expert.high - expert.low)


@pytest.mark.slow
def test_luck_averages_zero_even_with_a_net_for_another_game(tmp_path):
    arena.run(["greedy", "random"], ONE_PAWN, 8000, luck=True, csv=tmp_path / "games.csv")
    luck = np.array([float(row["luck_0"]) for row in rows_of(tmp_path / "games.csv")]).reshape(-1, 2).mean(axis=1)
    assert luck.std() > 0.05
    assert abs(luck.mean()) < 3 * luck.std() / np.sqrt(len(luck))


def by_strength(strengths, games, players=2, seed=0, lineups=None):
    """A tournament with simulated winners."""
    plan = Plan(Classic(players=players), len(strengths), games, seed, lineups)
    seating = plan.seating(blocks := range(plan.blocks))
    luck = np.random.default_rng(seed).gumbel(size=seating.owners.shape)
    blank = Outcomes.blank(plan.rules, len(luck), plan.agents)
    result = arena.Result(plan, [Entrant(str(agent), None) for agent in range(plan.agents)])
    result._add(
        blocks, seating, dataclasses.replace(blank, winners=(np.array(strengths)[seating.owners] + luck).argmax(1))
    )
    return result


def test_rating_intervals_do_not_collapse():
    _, low, high = arena.run(["greedy", "greedy"], SMALL, 8).ratings[0]
    assert low < -150 < 150 < high
    sweep = by_strength([99, 0], 40)
    least = sweep.agents[0].low
    assert sweep.ratings[0][1:] == pytest.approx((200 * math.log10(least / (1 - least)), math.inf))
    assert sweep.ratings[1].low == -math.inf
    assert json.loads(json.dumps(sweep.to_dict(), allow_nan=False))["agents"][0]["rating"]["high"] is None
    assert "(+204 or more)" in str(sweep)
    hopeless, *others = by_strength([-99, 0, 0, 0], 1200).ratings
    assert hopeless.low == -math.inf < hopeless.high < -500
    assert all(20 < each.high - each.low < 80 for each in others)
    assert report.ratings_plot(sweep)


@pytest.mark.parametrize(("agents", "lineups"), [(6, None), (30, 200)])
def test_intervals_are_as_wide_as_tournaments_vary(agents, lineups):
    results = [by_strength(np.linspace(-2, 2, agents), 1200, 2, seed, lineups) for seed in range(60)]
    rates = [[(each.win_rate, each.low, each.high) for each in result.agents] for result in results]
    for value, low, high in (np.array(each).T for each in (rates, [result.ratings for result in results])):
        assert 0.9 < np.mean(high - low) / np.mean(2 * 1.96 * value.std(axis=1)) < 1.2


def test_a_sequential_test_takes_lists_and_keeps_its_verdict():
    test = arena.SequentialTest()
    assert (test.add([]), test.add([0.25] * 40), test.verdict) == (0, 30, "better")
    assert (test.add([-0.5] * 500), test.verdict) == (0, "better")
    with pytest.raises(SorryError, match="finite"):
        arena.SequentialTest().add([math.nan])
