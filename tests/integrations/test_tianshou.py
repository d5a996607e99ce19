"""Tianshou, on the Gymnasium view."""

import numpy as np
import torch
from tianshou.algorithm.modelfree.reinforce import DiscreteActorPolicy
from tianshou.data import Collector, VectorReplayBuffer
from tianshou.env import DummyVectorEnv

from sorry_env import Game


def test_the_buffer_holds_each_observation_with_its_own_mask_and_the_losses(example):
    torch.manual_seed(0)
    script = example("tianshou_ppo")
    rules, envs, buffer = script["RULES"], DummyVectorEnv([script["make_env"]] * 4), VectorReplayBuffer(8000, 4)
    envs.seed(0)
    policy = DiscreteActorPolicy(actor=script["Actor"](rules.layout.action_count), action_space=envs.action_space[0])
    Collector(policy, envs, buffer).collect(n_episode=12, reset_before_collect=True)
    steps, _ = buffer.sample(0)
    for observation, mask in zip(steps.obs.obs, steps.obs.mask, strict=True):
        assert np.array_equal(Game.from_observation(rules, observation).action_mask(), mask)
    assert steps.terminated.sum() == 12
    assert not steps.info.is_success[steps.terminated].all()


def test_the_example_ends_in_the_arena(win_rates, saved_agent_moves):
    assert list(win_rates("tianshou_ppo", steps=4096, games=100)) == ["random", "greedy"]
    assert saved_agent_moves("tianshou_ppo")
