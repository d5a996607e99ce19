"""RLlib, in one process. Ray looks for outside addresses, so these tests run only under loopback_only.sh."""

import pickle
import random
import socket

import pytest

if [name for _, name in socket.if_nameindex()] != ["lo"]:
    pytest.skip("Ray is imported only in a network namespace that has just loopback", allow_module_level=True)

import ray
import torch
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core.rl_module import RLModuleSpec

from sorry_env import Classic, Game, SorryError
from sorry_env.rllib import MaskedModule, SorryMultiAgentEnv

from support.games import every_layout, random_action


@pytest.fixture(autouse=True)
def no_cluster(monkeypatch, tmp_path):
    monkeypatch.setattr(ray, "init", lambda *_, **__: pytest.fail("a Ray cluster was about to start"))
    monkeypatch.setattr(ray, "put", lambda value: value)
    monkeypatch.setattr("ray.tune.trainable.trainable.DEFAULT_STORAGE_PATH", str(tmp_path))
    yield
    assert not ray.is_initialized()


def module_spec():
    return RLModuleSpec(MaskedModule, model_config={"hidden": [8]})


@every_layout
def test_only_the_seat_to_act_is_shown_and_the_end_pays_all(rules):
    env, game, rng = SorryMultiAgentEnv({"rules": rules, "skip_forced": False}), Game(rules, 1), random.Random(0)
    observations, _ = env.reset(seed=1)
    while not game.over:
        ((agent, seen),) = observations.items()
        assert agent == f"player_{game.player}"
        assert seen in env.get_observation_space(agent)
        assert seen["action_mask"].tolist() == game.action_mask().tolist()
        game.step(action := random_action(game, rng))
        observations, rewards, terminated, truncated, _ = env.step({agent: action})
        assert (terminated["__all__"], truncated["__all__"]) == (game.over, False)
    assert list(observations) == env.possible_agents
    assert tuple(rewards.values()) == game.returns


def test_shaping_is_a_potential_for_each_seat():
    env, game = SorryMultiAgentEnv({"players": 3, "shaping": 2.0, "skip_forced": False}), Game(Classic(players=3), 0)
    env.reset(seed=0)
    rng, sums, first_leads, paid_early = random.Random(0), dict.fromkeys(env.agents, 0.0), {}, False
    while not game.over:
        agent = f"player_{game.player}"
        first_leads.setdefault(agent, env._potential(agent))
        game.step(action := random_action(game, rng))
        for each, reward in env.step({agent: action})[1].items():
            sums[each] += reward
            paid_early |= bool(reward) and not game.over
    assert paid_early
    assert [sums[agent] + first_leads[agent] for agent in sums] == pytest.approx(game.returns)
    with pytest.raises(SorryError, match="shaping must be a number"):
        SorryMultiAgentEnv({"shaping": "much"})


def test_a_pickled_env_plays_on_alike():
    env = SorryMultiAgentEnv({"players": 2, "shaping": 1.0})
    actions = {agent: seen["action_mask"].argmax() for agent, seen in env.reset(seed=0)[0].items()}
    twin = pickle.loads(pickle.dumps(env))
    assert str(twin.step(actions)) == str(env.step(actions))


def test_the_module_gives_illegal_actions_no_chance():
    env = SorryMultiAgentEnv()
    ((agent, seen),) = env.reset(seed=0)[0].items()
    spec = module_spec()
    spec.observation_space, spec.action_space = env.get_observation_space(agent), env.get_action_space(agent)
    batch = {"obs": {name: torch.tensor(part)[None] for name, part in seen.items()}}
    module = spec.build()
    for forward in (module.forward_inference, module.forward_exploration, module.forward_train):
        assert (forward(batch)["action_dist_inputs"][0].softmax(0) > 0).tolist() == (seen["action_mask"] > 0).tolist()


# In the short games, some seats never get a choice.
@pytest.mark.parametrize("rules", [Classic(players=3, pawns=1), Classic(players=3, max_turns=12)], ids=str)
def test_rllibs_episodes_end_with_each_seats_reward(rules):
    ppo = (
        PPOConfig()
        .environment(SorryMultiAgentEnv, env_config={"rules": rules}, disable_env_checking=True)
        .env_runners(num_env_runners=0)
        .multi_agent(policies={"shared"}, policy_mapping_fn=lambda *_, **__: "shared")
        .rl_module(rl_module_spec=module_spec())
        .training(train_batch_size_per_learner=128, minibatch_size=64, num_epochs=1)
        .debugging(seed=0)
        .build_algo()
    )
    ppo.train()
    episodes = ppo.env_runner.sample(num_episodes=10)
    ppo.stop()
    assert len(episodes) == 10
    for episode in episodes:
        seats = [own for own in episode.agent_episodes.values() if len(own)]
        last = sorted(own.get_rewards(-1) for own in seats)
        assert seats
        if episode.is_truncated:
            assert not any(last)
        else:
            assert last == [-0.5, -0.5, 1] or (len(last) < 3 and set(last) <= {-0.5, 1})


def test_the_example_ends_in_the_arena(win_rates, saved_agent_moves):
    assert list(win_rates("rllib_ppo", steps=2048, games=100)) == ["random", "greedy"]
    assert saved_agent_moves("rllib_ppo")


def test_it_begins_from_a_position_is_cut_short_and_closes(monkeypatch):
    env, closed = SorryMultiAgentEnv({"players": 2, "max_cycles": 1}), []
    position = Game.from_position(env.rules, {"yellow": [20]}, "yellow", {"yellow": ["10"]})
    observations, _ = env.reset(seed=1, options={"game": position})
    assert observations["player_1"]["observations"].tolist() == position.observation().tolist()
    action = env.get_action_space("player_1").sample(observations["player_1"]["action_mask"])
    observations, _, _, truncated, _ = env.step({"player_1": action})
    assert truncated["__all__"]
    assert all(seen["action_mask"].any() for seen in observations.values())
    monkeypatch.setattr(env._env._aec._renderer, "close", lambda: closed.append(True))
    env.close()
    assert closed
