"""Starting from another agent: `init`, and `to_sb3`."""

import re
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from sb3_contrib import MaskablePPO
from stable_baselines3.common.vec_env import VecNormalize
from torch import nn

from sorry_agents import Bot, arena, load, save, to_sb3, train
from sorry_agents.cli import main
from sorry_agents.nets import agent_from
from sorry_agents.store.checkpoints import Checkpoint
from sorry_agents.store.shipped import expert_path
from sorry_agents.training.demonstrations import played_by
from sorry_agents.training.run import Run
from sorry_env import AgentError, CardRevenge, Classic, Game
from sorry_env.sb3 import SorryVecEnv

from support import GOLDEN
from support.agents import LAYOUTS, choices, tiny_recipe, tiny_train, weights_of

RULES, TWO = tiny_recipe().rules, Classic(players=2)
SHORT = {"steps": 256, "evaluation__games": 0, "evaluation__final_games": 0}


def first_checkpoint(run):
    return Path(run) / "checkpoints" / "step-000000000000.safetensors"


def assert_same_weights(one, other):
    one, other = Checkpoint.read(one).tensors, Checkpoint.read(other).tensors
    assert one.keys() <= other.keys()
    for name in one:
        np.testing.assert_allclose(one[name], other[name], rtol=1e-6, err_msg=name)


@pytest.mark.parametrize(
    ("settings", "rules"),
    [
        ({}, Classic(players=2, hand_size=5)),
        ({}, LAYOUTS["times_table_answers"]),
        ({"net__policy": "mlp"}, Classic()),
        ({"algorithm": "td"}, Classic(teams=True)),
    ],
    ids=["afterstate", "to answers", "mlp", "td"],
)
def test_weights_that_fit_are_taken_across_players_and_variants(settings, rules, tmp_path):
    source = tiny_train(tmp_path / "a", **SHORT, **settings)
    recipe = tiny_recipe(**SHORT, **settings, init=str(source.folder)).changed({"rules": rules})
    run = Run.start(recipe, tmp_path / "b")
    assert run.beginning().startswith("Starting from the weights of")
    run.train()
    assert_same_weights(source.best, first_checkpoint(tmp_path / "b"))
    assert weights_of(tmp_path / "b") != weights_of(source)


@pytest.mark.slow
def test_a_two_player_net_is_told_of_the_colours_that_it_never_met(tmp_path):
    two, four = Checkpoint.read(expert_path(TWO)), Classic()
    settings = {"algorithm": "td", "net__hidden": [128, 32], "rules__players": 4, "rules__pawns": 4}
    run = tiny_train(tmp_path, init=expert_path(TWO), **SHORT, **settings)
    carried, as_it_was = (
        arena.run([agent_from(checkpoint, "net", four), "greedy"], four, 6000).agents[0]
        for checkpoint in (Checkpoint.read(first_checkpoint(run)), two)
    )
    assert carried.low > as_it_was.high


def test_a_model_gives_its_weights_and_another_shape_is_imitated(tmp_path):
    source = tiny_train(tmp_path / "a", **SHORT)
    model = to_sb3(source, SorryVecEnv(RULES, 2, seed=1))
    assert_same_weights(source.best, first_checkpoint(tiny_train(tmp_path / "b", **SHORT, init=model)))
    wider = Run.checked(tiny_recipe(init=str(source.folder), net__hidden=[16, 8]))
    assert "first, because its hidden layers have the sizes [8, 8], and the recipe's have [16, 8]" in wider.beginning()
    with pytest.raises(AgentError, match="encoding"):
        Run.checked(tiny_recipe(init=str(source.folder)).changed({"rules": CardRevenge()}))


@pytest.mark.parametrize(("policy", "hidden"), [("afterstate", [8, 4]), ("mlp", [8]), ("mlp", [])])
def test_the_advice_for_a_net_of_other_sizes_takes_its_weights(policy, hidden, tmp_path, capsys):
    source = tiny_train(tmp_path / "a", **SHORT, net__policy=policy, net__hidden=hidden)
    small = ["steps=256", "ppo.games=8", "evaluation.games=0", "evaluation.final_games=0", "imitation.choices=50"]
    command = ["train", "quick", *small, f"net.policy={policy}", "--players", "2", "--init", str(source.folder)]
    assert main([*command, "--out", str(tmp_path / "b")]) == 0
    (advice,) = re.findall(
        r"^Imitating .* To start from its weights instead, set (\S+)$", capsys.readouterr().err, re.M
    )
    assert main([*command, advice, "--out", str(tmp_path / "c")]) == 0
    assert "Starting from the weights of" in capsys.readouterr().err


@pytest.mark.parametrize("settings", [{}, pytest.param({"algorithm": "td"}, marks=pytest.mark.slow)], ids=["ppo", "td"])
def test_a_net_that_imitates_the_expert_beats_greedy_before_any_update(settings, tmp_path):
    sizes = {"rules__pawns": 4, "net__hidden": [32, 16], "imitation__choices": 8000, "imitation__minibatch": 256}
    run = tiny_train(tmp_path, init="expert", **SHORT | {"evaluation__games": 1500}, **sizes, **settings)
    assert run.progress[0]["steps"] == 0
    assert run.progress[0]["low"] > 0.57


class Stubborn(Bot):
    """It has memory, and no probabilities."""

    asked = 0

    def choose(self, view, moves):
        self.asked += 1
        return moves[0] if self.asked == 1 else moves[-1]


def test_lessons_follow_each_seat_of_each_game():
    lessons = played_by(Stubborn, [RULES], 500, np.random.default_rng(0))
    last_legal = lessons.masks.shape[1] - 1 - lessons.masks[:, ::-1].argmax(axis=1)
    assert 500 <= len(lessons.actions) < 1000
    assert (lessons.actions != last_legal).sum() == (lessons.choices_left == 0).sum() > 10  # once for each seat
    assert (lessons.outcomes.argmax(axis=1) == lessons.seats).tolist() == (lessons.returns > 0).tolist()
    many = played_by("random", [RULES], 20_000, np.random.default_rng(0))  # A few games say nothing of this.
    assert np.corrcoef(many.leads, many.returns)[0, 1] > 0.2


@pytest.mark.slow
def test_an_mlp_imitates_a_bot(tmp_path):
    settings = {"net__policy": "mlp", "net__hidden": [64], "imitation__choices": 2000, "imitation__minibatch": 64}
    run = tiny_train(tmp_path, init=Stubborn, **SHORT, **settings)
    unseen = played_by(Stubborn, [RULES], 300, np.random.default_rng(99))
    assert (load(first_checkpoint(run), RULES).act(unseen.observations, unseen.masks) == unseen.actions).mean() > 0.7


def test_a_run_that_is_killed_while_it_imitates_begins_again(tmp_path):
    recipe = tiny_recipe(init="greedy", imitation__choices=200, **SHORT)
    Run.start(recipe, tmp_path / "killed")
    Run.start(recipe, tmp_path / "calm").train()
    assert weights_of(train(resume=tmp_path / "killed")) == weights_of(tmp_path / "calm")


@pytest.mark.slow
def test_a_few_updates_after_the_expert_win_about_two_thirds(tmp_path):
    run = train("quick", tmp_path, {"rules.players": 2, "init": "expert", "steps": 32768})
    assert run.result.agents[0].low > 0.65  # It wins 67.2% or 68.3%, by the processor's rounding.


@pytest.mark.slow
@pytest.mark.parametrize("rules", LAYOUTS.values(), ids=LAYOUTS)
def test_every_layout_imitates(rules, tmp_path):
    for algorithm in ["ppo"] + ["td"] * (rules is not LAYOUTS["times_table_answers"]):
        recipe = tiny_recipe(**SHORT, init="greedy", algorithm=algorithm, imitation__choices=6000, net__hidden=[32, 16])
        Run.start(recipe.changed({"rules": rules, "imitation.minibatch": 128}), tmp_path / algorithm).train()
        result = arena.run([first_checkpoint(tmp_path / algorithm), "random"], rules, 400)
        assert result.agents[0].low > result.par


def assert_plays_as(model, path, rules):
    observations, masks, _ = choices(rules)
    expected = load(path, rules).probabilities(observations, masks)
    found = model.policy.get_distribution(model.policy.obs_to_tensor(observations)[0], masks.astype(bool))
    np.testing.assert_allclose(found.distribution.probs.detach(), expected, atol=1e-5)


@pytest.mark.parametrize("policy", ["afterstate", "mlp"])
def test_a_run_becomes_a_model_that_plays_as_it_did_and_learns_on(policy, tmp_path):
    run = tiny_train(tmp_path / "a", net__policy=policy, ppo__gae_lambda=0.5, **SHORT)
    model = to_sb3(run, SorryVecEnv(RULES, 4, seed=1), n_epochs=1)
    assert (model.gae_lambda, model.n_steps, model.n_epochs) == (0.5, 64, 1)
    assert_plays_as(model, run, RULES)
    save(model, tmp_path / "again.safetensors", RULES)
    assert_same_weights(run.best, tmp_path / "again.safetensors")  # the critic too
    before = load(model, RULES).digest
    model.learn(256).save(tmp_path / "model.zip")
    assert load(MaskablePPO.load(tmp_path / "model.zip"), RULES).digest == load(model, RULES).digest != before


@pytest.mark.parametrize("name", ["mlp-classic", "policy-times_table_answers"])
def test_a_released_checkpoint_becomes_a_model(name, recwarn):
    path = GOLDEN / f"{name}.safetensors"
    rules = Checkpoint.read(path).rules
    assert_plays_as(to_sb3(path, SorryVecEnv(rules, 4, seed=1)), path, rules)
    assert any("no critic" in str(warning.message) for warning in recwarn) == (name == "mlp-classic")


def test_a_users_own_mlp_comes_back_in_a_gymnasium_env(tmp_path):
    env = gymnasium.make("sorry/classic-v0", rules=TWO)
    shape = {"net_arch": {"pi": [8], "vf": [4, 6]}, "activation_fn": nn.ReLU}
    save(MaskablePPO("MlpPolicy", env, policy_kwargs=shape), tmp_path / "own.safetensors", TWO)
    model = to_sb3(tmp_path / "own.safetensors", env, n_steps=16, batch_size=16)
    assert model.policy_kwargs == shape
    assert_plays_as(model, tmp_path / "own.safetensors", TWO)
    assert model.learn(16).num_timesteps == 16


@pytest.mark.parametrize(
    ("path", "env", "message"),
    [
        ("expert", lambda: SorryVecEnv(TWO, 1, seed=1), "imitate it first"),
        (expert_path(TWO), lambda: SorryVecEnv(TWO, 1, seed=1), "imitate it first"),
        (GOLDEN / "mlp-classic.safetensors", lambda: SorryVecEnv(CardRevenge(), 1, seed=1), "does not read"),
        (GOLDEN / "mlp-classic.safetensors", lambda: VecNormalize(SorryVecEnv(TWO, 1, seed=1)), "changes the obs"),
        (GOLDEN / "mlp-classic.safetensors", lambda: gymnasium.make("CartPole-v1"), "not those of"),
        (GOLDEN / "mlp-classic.safetensors", lambda: Game(TWO), "env must be"),
    ],
)
def test_what_cannot_learn_on_is_refused(path, env, message):
    with pytest.raises(AgentError, match=message):
        to_sb3(path, env())
