"""The examples that need no extra, and what the others say when theirs is missing."""

import importlib
import re
import sys

import pytest
import torch

import sorry_agents
import sorry_env


def test_the_aec_loop_pays_every_seat(example, capsys):
    example("aec_loop")["main"]()
    assert sorted(re.findall(r"player_\d gets (\S+)", capsys.readouterr().out)) == ["+1.0", "-0.5", "-0.5"]


def test_the_own_agent_beats_random(win_rates):
    assert win_rates("own_agent", games=1000)["random"] > 0.6


def test_the_own_bot_beats_random(win_rates):
    assert win_rates("own_bot", games=200)["random"] > 0.55


def test_training_behind_wrappers_ends_in_the_arena(win_rates):
    assert list(win_rates("wrappers", steps=4000, games=100)) == ["random", "greedy"]


@pytest.mark.parametrize("name", ["maskable_ppo", "self_play_ppo"])
def test_training_leaves_a_checkpoint(name, win_rates):
    assert list(win_rates(name, steps=4000, games=100)) == ["random", "greedy"]
    game = sorry_env.Game(sorry_env.Classic(players=2))
    assert sorry_agents.load(f"runs/{name}.safetensors", game.rules).move(game) in game.legal_actions()


@pytest.mark.filterwarnings("ignore:.*has not learned well")
def test_the_partner_pool_prints_cross_play(example, capsys):
    example("partner_pool")["main"](steps=4096, games=8)
    assert (
        len(re.findall(r"^(?:alone|pooled) .*?(?: +[\d.]+% \(\S+\)){5}$", capsys.readouterr().out, re.MULTILINE)) == 2
    )


def test_self_play_credits_each_seat_with_its_own_future(example):
    script = example("self_play_ppo")
    # Seat 1 moves, seat 0 moves twice and wins, and the next game is cut off after seats 1, 0 and 1.
    seats = torch.tensor([1, 0, 0, 1, 0, 1])[:, None]
    values = torch.tensor([0.1, 0.2, 0.3, 0.4, 0.5, 0.6])[:, None]
    rewards, ended = torch.zeros(6, 1, 2), torch.zeros(6, 1, dtype=torch.bool)
    rewards[2, 0], ended[2] = torch.tensor([1.0, -1.0]), True
    expected = [-1, 0.3 + script["LAMBDA"] * (1 - 0.3), 1, 0.6, torch.nan, torch.nan]
    assert script["credit"](values, seats, rewards, ended)[:, 0].tolist() == pytest.approx(expected, nan_ok=True)


def test_the_wrapped_reward_adds_up_to_the_games_own(example):
    env = example("wrappers")["make_env"]()
    _, info = env.reset(seed=0)
    opening, rewards, terminated = env.get_wrapper_attr("paid"), [], False
    while not terminated:
        observation, reward, terminated, _, info = env.step(info["action_mask"].argmax())
        assert observation in env.observation_space
        rewards.append(reward)
    assert any(rewards[:-1])
    assert opening + sum(rewards) == (1 if info["is_success"] else -1)


@pytest.fixture
def no_extras(monkeypatch):
    libraries = ("jax", "mctx", "open_spiel", "optax", "pyspiel", "ray", "tensordict", "tianshou", "torchrl")
    for name in [*libraries, *(name for name in sys.modules if name.partition(".")[0] in libraries)]:
        monkeypatch.setitem(sys.modules, name, None)
    for name in [name for name in sys.modules if re.match(r"sorry_env\.(jax|openspiel|rllib|torchrl)", name)]:
        monkeypatch.delitem(sys.modules, name)


@pytest.mark.parametrize("name", ["jax_mctx", "jax_ppo", "openspiel_mcts", "rllib_ppo", "tianshou_ppo", "torchrl_ppo"])
def test_an_example_without_its_extra_exits_with_the_pip_command(name, example, no_extras):
    with pytest.raises(SystemExit, match=re.escape(f'pip install ".[{name.partition("_")[0]}]"')):
        example(name)


@pytest.mark.parametrize("extra", ["jax", "openspiel", "rllib", "torchrl"])
def test_a_module_without_its_extra_names_the_pip_command(extra, no_extras, monkeypatch):
    with pytest.raises(ModuleNotFoundError, match=re.escape(f'pip install "sorry-env[{extra}]"')):
        importlib.import_module(f"sorry_env.{extra}")
