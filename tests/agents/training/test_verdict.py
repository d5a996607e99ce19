"""Defaults learn, and a run that has not learned says so."""

import math
import warnings

import pytest

from sorry_agents import train
from sorry_agents.store.run_folder import RunFolder
from sorry_agents.training.evaluation import warn_if_weak
from sorry_agents.training.recipe import Recipe
from sorry_agents.training.recipe_files import packaged_recipes, read_recipe
from sorry_env import Classic, SorryError, TimesTable

from support.agents import tiny_train

UNTRAINED = {"steps": 256, "checkpoints": 1, "rules__hand_size": 5, "ppo__learning_rate": 1e-9}


@pytest.mark.parametrize(("games", "final_games"), [(0, 200), (200, 0), (0, 0)])
def test_a_run_below_par_says_so_whatever_it_evaluates(games, final_games, tmp_path):
    with pytest.warns(UserWarning, match="clearly below par, which is 50%") as warned:
        tiny_train(tmp_path / "a", evaluation__games=games, evaluation__final_games=final_games, **UNTRAINED)
    assert "256 steps may be too few" in str(warned[-1].message)
    assert "ppo.learning_rate is 1e-09, and its default is 0.003" in str(warned[-1].message)


def test_each_seed_says_so(tmp_path):
    with pytest.warns(UserWarning) as warned:
        tiny_train(tmp_path / "a", seeds=[0, 1], evaluation__final_games=200, **UNTRAINED)
    assert [str(each.message).partition(" has not learned")[0][-6:] for each in warned] == ["seed-0", "seed-1"]


def test_a_run_that_spoils_its_start_says_so_without_a_curve(tmp_path):
    settings = {"algorithm": "td", "init": "expert", "net__hidden": [128, 32], "rules": Classic(players=2, hand_size=5)}
    with pytest.warns(UserWarning, match=r"(?s)got worse: \S*step-000000000000.*td.learning_rate is 1.0"):
        tiny_train(tmp_path / "a", td__learning_rate=1, evaluation__games=0, **settings)


@pytest.mark.parametrize(
    ("rates", "warns"),
    [([0.3, 0.45, 0.35], True), ([0.3, 0.45, 0.42], False), ([0.45, 0.37], True), ([0.42] * 500 + [0.45, 0.37], False)],
    ids=["a fall", "noise", "the only earlier one", "the best of many"],
)
def test_only_a_clear_fall_counts(rates, warns, tmp_path):
    rows = [{"steps": at, "win_rate": rate, "low": rate - 0.03, "high": rate + 0.03} for at, rate in enumerate(rates)]
    blank = dict.fromkeys(rows[0], math.nan)
    with warnings.catch_warnings(record=True, action="always") as warned:
        warn_if_weak(Recipe(), RunFolder(tmp_path), [blank, *rows], [])
    assert len(warned) == warns


@pytest.mark.parametrize(
    ("recipe", "settings", "warning"),
    [
        ("quick", {"ppo.shaping": 0}, "known to stall"),
        ("quick", {"rules.teams": True, "rules.hand_size": 5}, "teams and hands, learning is known to stall"),
        ("times_table_answers", {"ppo.miss_penalty": 0}, "learns its answers slowly"),
        ({"algorithm": "lookahead"}, {"rules.hand_size": 5, "steps": 10**7}, "margins can feed on themselves"),
    ],
)
def test_a_setting_that_is_known_to_fail_warns_at_once(recipe, settings, warning):
    with pytest.warns(UserWarning, match=warning), pytest.raises(SorryError, match="abacus"):
        train(recipe, settings=settings | {"device": "abacus"})


@pytest.mark.parametrize("name", [name for name in packaged_recipes() if read_recipe(name).algorithm != "ppo"])
def test_the_recipes_of_shipped_nets_keep_their_updates(name):
    recipe = read_recipe(name)
    assert recipe.to_dict()[recipe.algorithm]["moves"] >= 65536


@pytest.mark.slow
@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize(
    ("algorithm", "rules"),
    [
        ("lookahead", Classic(free_pass=True)),
        ("td", Classic(free_pass=True)),
        ("reply", Classic(hand_size=5)),
        ("ppo", TimesTable(answers="agent")),
    ],
    ids=str,
)
def test_defaults_that_once_failed_learn(algorithm, rules, tmp_path):
    run = train({"algorithm": algorithm, "rules": rules}, tmp_path / "a", {"evaluation.final_games": 2000})
    assert run.result.agents[0].low > run.result.par + 0.05
