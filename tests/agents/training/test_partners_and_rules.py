"""Runs and nets with partners, teams and lists of rules."""

import json
import shutil
import warnings
from pathlib import Path

import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.callbacks import BaseCallback

import sorry_agents
from sorry_agents import MoveScorer, Team, load
from sorry_agents.cli import main
from sorry_agents.errors import OtherRulesWarning
from sorry_agents.store.checkpoints import Checkpoint, digest
from sorry_agents.training.policy import AfterstatePolicy
from sorry_agents.training.recipe import Recipe
from sorry_agents.training.recipe_files import read_recipe
from sorry_env import AgentError, Classic, PositionError, RulesError, SorryError
from sorry_env.sb3 import SorryVecEnv

from support.agents import TINY, choices, log_of, tiny_train, until, weights_of
from support.games import RULE_SETS

MIXED = [Classic(players=2, pawns=2), Classic(pawns=2)]
TEAMS = {"rules__players": 4, "rules__teams": True}
SETTINGS = {name: value for name, value in TINY.items() if not name.startswith(("td.", "rules."))} | {"rules": MIXED}

pytestmark = pytest.mark.filterwarnings("ignore:.*has not learned well")


@pytest.fixture(autouse=True)
def _in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def assert_plays_without_a_warning(path):
    with warnings.catch_warnings(action="error"):
        assert all(load(path, rules) for rules in MIXED)
    with pytest.warns(OtherRulesWarning, match=r"trained on Classic\(players=2, pawns=2\) and Classic\(pawns=2\), not"):
        load(path, Classic())


@pytest.mark.parametrize("layout", ["classic", "teams", "times_table", "times_table_answers", "card_revenge"])
def test_each_row_is_scored_as_under_its_own_rules(layout):
    listed = [rules for rules in RULE_SETS.values() if rules.layout.name == layout]
    listed = [rules for rules in listed if not getattr(rules, "displaced_slides", False)]
    mixed, parts = MoveScorer(listed), [choices(rules, 24, 25)[:2] for rules in listed]
    expected = []
    for rules, part in zip(listed, parts, strict=True):
        (alone := MoveScorer(rules)).load_state_dict(mixed.state_dict())
        expected.append(alone(*part))
    order = np.random.default_rng(0).permutation(24 * len(listed))
    found = mixed(*(np.concatenate(column)[order] for column in zip(*parts, strict=True)))
    assert len(listed) > 1
    for own, wanted in zip(found, zip(*expected, strict=True), strict=True):
        assert torch.allclose(own, torch.cat(wanted)[order], atol=1e-5)


def test_a_net_refuses_rules_that_it_cannot_tell_apart_and_rows_of_others():
    with pytest.raises(RulesError, match="does not tell whether displaced_slides is on"):
        MoveScorer([Classic(), Classic(displaced_slides=True)])
    with pytest.raises(PositionError, match="row 0 is not the observation"):
        MoveScorer(MIXED)(*choices(Classic(players=3), 2, 5)[:2])


@pytest.mark.parametrize("policy", [AfterstatePolicy, "MlpPolicy"])
def test_a_model_of_several_rules_is_saved_for_all(policy):
    options = {"policy_kwargs": {"rules": MIXED}} if policy is AfterstatePolicy else {}
    model = MaskablePPO(policy, SorryVecEnv(MIXED, 8), n_steps=8, n_epochs=1, **options).learn(64)
    sorry_agents.save(model, "net.safetensors", MIXED)
    assert_plays_without_a_warning("net.safetensors")
    again = sorry_agents.to_sb3("net.safetensors", SorryVecEnv(MIXED, 8, seed=1))
    for rules in MIXED:
        observations, masks, _ = choices(rules, 16, 10)
        wanted = model.predict(observations, deterministic=True, action_masks=masks)[0]
        assert np.array_equal(again.predict(observations, deterministic=True, action_masks=masks)[0], wanted)
    with pytest.raises(AgentError, match=r"not for Classic\(\)"):
        sorry_agents.save(model, "net.safetensors", [MIXED[0], Classic()])


def test_a_recipe_takes_a_list_of_rules():
    Path("mixed.toml").write_text("[[rules]]\nplayers = 2\n\n[[rules]]\nPlayers = '4'\n")
    recipe = read_recipe("mixed.toml").changed({"rules.pawns": 2})
    assert list(recipe.all_rules) == MIXED
    Path("again.toml").write_text(recipe.to_toml())
    assert read_recipe("again.toml") == recipe == Recipe().changed({"rules": MIXED})


@pytest.mark.renders
def test_a_run_reports_each_of_its_rules_and_resumes_to_the_same_weights():
    settings = SETTINGS | {"opponents": ["expert"], "league.self_play": 0.5, "init": "expert", "imitation.choices": 200}
    run = sorry_agents.train({}, "whole", settings)
    assert [result.rules for result in run.results] == MIXED and run.result is run.results[0]
    assert json.loads(Path("whole/result-1.json").read_text())["rules"] == MIXED[1].to_dict()
    last = log_of(run.folder)[-1]
    assert float(last["win_rate"]) == pytest.approx((float(last["win_rate_0"]) + float(last["win_rate_1"])) / 2, 1e-3)
    kept = [Checkpoint.read(Path(f"whole/inputs/opponent-0{ending}.safetensors")) for ending in ("", "-rules-1")]
    assert [digest(each.tensors) for each in kept] == [load("expert", rules).digest for rules in MIXED]
    assert_plays_without_a_warning(run)
    sorry_agents.train({}, "halves", settings, until(512))
    assert weights_of(sorry_agents.train(resume="halves")) == weights_of(run)


def test_seeds_are_summed_up_for_each_of_the_rules(capsys):
    Path("mixed.toml").write_text(Recipe().changed(SETTINGS).to_toml())
    main(["train", "mixed.toml", "--seeds", "0", "1", "--out", "seeds"])
    summary = json.loads(Path("seeds/summary.json").read_text())
    second = json.loads(Path("seeds/seed-1/result-1.json").read_text())["agents"][0]["win_rate"]
    assert summary["by_rules"][1]["win_rates"][1] == second
    assert summary["mean"] == pytest.approx(np.mean([each["mean"] for each in summary["by_rules"]]))
    assert "against greedy in Classic(pawns=2)" in capsys.readouterr().out


class Partners(BaseCallback):
    def __init__(self):
        super().__init__()
        self.pools = []

    def _on_rollout_start(self):
        self.pools.append([agent and agent.name for agent in self.training_env.get_attr("partners")[0] or [None]])

    def _on_step(self):
        return True


@pytest.mark.parametrize("named", [["random", "greedy"], []])
def test_snapshots_join_the_partners(named):
    tiny_train("run", seen := Partners(), partners=named, league__snapshot_partners=0.5, **TEAMS)
    assert (seen.pools[0], seen.pools[-1]) == (named or [None], [*(named or [None]), "snapshot 512"])


def test_a_run_keeps_its_partners_and_the_members_of_its_teams():
    friend = tiny_train("friend", **TEAMS)
    settings = {"partners": [friend], "opponents": [Team("greedy", "friend")], **TEAMS}
    whole = tiny_train("whole", **settings)
    tiny_train("halves", until(512), **settings)
    shutil.rmtree("friend")
    again = sorry_agents.train(settings={"opponents": "team:greedy+friend"}, resume="halves")
    assert weights_of(again) == weights_of(whole)
    with pytest.raises(SorryError, match="partners was"):
        sorry_agents.train(resume="halves", settings={"partners": []})


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"partners": ["greedy"]}, "no seat for a partner"),
        ({"league.snapshot_partners": 0.5}, "no seat for a partner"),
        ({"partners": "greedy", "rules.teams": True, "algorithm": "td"}, "partners need the algorithm ppo, not td"),
        ({"rules": MIXED, "algorithm": "reply"}, "a list of rules needs the algorithm ppo"),
        ({"rules": [Classic(), Classic(teams=True)]}, "one layout"),
        ({"rules": []}, "1 to 100"),
        ({"rules.teams": True, "partners": "team:greedy+random"}, "a partner has one seat"),
    ],
)
def test_a_recipe_is_refused_before_a_folder_is_made(settings, message):
    with pytest.raises(SorryError, match=message):
        sorry_agents.train({}, "run", settings)
    assert not Path("run").exists()


@pytest.mark.parametrize("line", ['partners = ["bots.py:Mine"]', 'opponents = ["team:greedy+bots.py:Mine"]'])
def test_a_recipe_file_runs_no_partners_or_members_code(line):
    Path("bots.py").write_text("open('ran', 'w')")
    Path("recipe.toml").write_text(f"{line}\n[rules]\nteams = true\n")
    with pytest.raises(SorryError, match="--trust"):
        sorry_agents.train("recipe.toml")
    assert not Path("ran").exists()
