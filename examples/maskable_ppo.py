"""Your own MaskablePPO script, with the stock policy. It leaves a checkpoint that `sorry arena` takes."""

from sb3_contrib import MaskablePPO

import sorry_agents
import sorry_env
from sorry_agents import arena
from sorry_env.sb3 import SorryVecEnv

RULES = sorry_env.Classic(players=2)


def main(steps=400_000, games=10_000, path="runs/maskable_ppo.safetensors"):
    # Shaping also pays for each gain in progress, which speeds up learning and leaves the best policy as it is.
    env = SorryVecEnv(RULES, num_envs=256, opponents="greedy", shaping=3.0, on_illegal="raise")
    model = MaskablePPO(
        "MlpPolicy", env, learning_rate=2e-3, n_steps=32, batch_size=1024, n_epochs=3, gamma=1.0, gae_lambda=0.8, seed=0
    )
    model.learn(steps)
    sorry_agents.save(model, path, RULES)
    agent = sorry_agents.load(path, RULES)

    for opponent in ("random", "greedy"):
        own = arena.run([agent, opponent], RULES, games).agents[0]
        print(f"against {opponent}: {own.win_rate:.1%} ({own.low:.1%} to {own.high:.1%})")


if __name__ == "__main__":
    main()
