"""RLlib's multi-agent PPO with masks: one shared policy plays every seat. It runs in this process alone."""

import os

import sorry_agents
import sorry_env
from sorry_agents import arena

# This line and the one that replaces `ray.put` keep Ray from starting a cluster. For remote workers, delete both.
os.environ["RAY_ENABLE_AUTO_CONNECT"] = "0"
try:
    import ray
    from ray.rllib.algorithms.ppo import PPOConfig
    from ray.rllib.core.rl_module import RLModuleSpec
except ModuleNotFoundError:
    raise SystemExit('This example needs RLlib: run pip install ".[rllib]" in the sorry-env folder') from None

from sorry_env.rllib import MaskedModule, SorryMultiAgentEnv

ray.put = lambda value: value

RULES = sorry_env.Classic(players=2)
ROLLOUT = 2048


def main(steps=30_000, games=10_000, path="runs/rllib_ppo.safetensors"):
    ppo = (
        PPOConfig()
        # RLlib's check of the env plays illegal actions.
        .environment(SorryMultiAgentEnv, env_config={"rules": RULES, "shaping": 3.0}, disable_env_checking=True)
        .env_runners(num_env_runners=0, num_envs_per_env_runner=16)
        .multi_agent(policies={"shared"}, policy_mapping_fn=lambda *_, **__: "shared")
        .rl_module(rl_module_spec=RLModuleSpec(MaskedModule, model_config={"hidden": [64, 64]}))
        .training(train_batch_size_per_learner=ROLLOUT, minibatch_size=256, num_epochs=3, lr=2e-3)
        .training(gamma=1.0, lambda_=0.5, use_kl_loss=False)
        .debugging(seed=0)
        .build_algo()
    )
    for _ in range(0, steps, ROLLOUT):
        ppo.train()
    module = ppo.get_module("shared")
    ppo.stop()

    sorry_agents.save(module.policy, path, RULES)  # for sorry arena, sorry play and opponents=
    for opponent in ("random", "greedy"):
        own = arena.run([path, opponent], RULES, games).agents[0]
        print(f"against {opponent}: {own.win_rate:.1%} ({own.low:.1%} to {own.high:.1%})")


if __name__ == "__main__":
    main()
