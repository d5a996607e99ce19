"""Tianshou's PPO against `greedy`, with masks.

It uses the one-learner view, because Tianshou's multi-agent manager drops the rewards of others' turns.
"""

import gymnasium
import numpy as np
import torch
from gymnasium import spaces
from torch import nn

import sorry_agents
import sorry_env
from sorry_agents import arena

try:
    from tianshou.algorithm import PPO
    from tianshou.algorithm.modelfree.reinforce import DiscreteActorPolicy
    from tianshou.algorithm.optim import AdamOptimizerFactory
    from tianshou.data import Collector, VectorReplayBuffer
    from tianshou.env import DummyVectorEnv
    from tianshou.trainer import OnPolicyTrainerParams
    from tianshou.utils.net.common import MLP
except ModuleNotFoundError:
    raise SystemExit('This example needs Tianshou: run pip install ".[tianshou]" in the sorry-env folder') from None

RULES = sorry_env.Classic(players=2)
SIZE, ROLLOUT = 32, 4096


def make_env():
    """The mask goes into the observation, since the info that Tianshou stores is that of the next step."""
    env = gymnasium.make("sorry/classic-v0", rules=RULES, opponents="greedy", shaping=3.0, on_illegal="raise")
    space = spaces.Dict(obs=env.observation_space, mask=spaces.Box(0, 1, (env.action_space.n,), np.bool_))
    masks = env.unwrapped.action_masks
    return gymnasium.wrappers.TransformObservation(env, lambda seen: {"obs": seen, "mask": masks()}, space)


class Head(nn.Module):
    def __init__(self, outputs):
        super().__init__()
        self.net = MLP(input_dim=RULES.layout.observation_size, output_dim=outputs, hidden_sizes=[64, 64])

    def forward(self, seen):
        return self.net(seen.obs)


class Actor(Head):
    def forward(self, seen, state=None, info=None):
        """Tianshou's PPO ignores masks, so the actor applies them."""
        return self.net(seen.obs).masked_fill(torch.as_tensor(seen.mask == 0), -1e9), state


def main(steps=60_000, games=10_000, path="runs/tianshou_ppo.safetensors"):
    torch.manual_seed(0)
    np.random.seed(0)  # Tianshou shuffles with the global generator.
    envs = DummyVectorEnv([make_env] * SIZE)
    envs.seed(0)
    actor = Actor(RULES.layout.action_count)
    policy = DiscreteActorPolicy(actor=actor, action_space=envs.action_space[0])
    ppo = PPO(policy=policy, critic=Head(1), optim=AdamOptimizerFactory(lr=2e-3), gamma=1.0, gae_lambda=0.8)
    ppo.run_training(
        OnPolicyTrainerParams(
            training_collector=Collector(ppo, envs, VectorReplayBuffer(ROLLOUT, SIZE)),
            max_epochs=1,
            epoch_num_steps=steps,
            collection_step_num_env_steps=ROLLOUT,
            update_step_num_repetitions=3,
            batch_size=512,
            show_progress=False,
        )
    )

    sorry_agents.save(actor.net.model, path, RULES)  # for sorry arena, sorry play and opponents=
    for opponent in ("random", "greedy"):
        own = arena.run([path, opponent], RULES, games).agents[0]
        print(f"against {opponent}: {own.win_rate:.1%} ({own.low:.1%} to {own.high:.1%})")


if __name__ == "__main__":
    main()
