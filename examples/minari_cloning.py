"""Offline, then online: record `expert` as a Minari data set, clone it from the data alone, and go on with PPO.

With the teacher at hand, `sorry train quick --init expert` does all this. The data set stays in the folder `runs`.
"""

import os
from pathlib import Path

import gymnasium
import numpy as np
import torch

import sorry_agents
import sorry_env
from sorry_agents import arena

try:
    import minari
except ModuleNotFoundError:
    raise SystemExit('this example needs Minari: run pip install ".[minari]" in the sorry-env folder') from None

RULES = sorry_env.Classic(players=2)
DATA_SET = "sorry/expert-v0"


class MasksOnly(minari.StepDataCallback):
    """Minari wants the same keys in every info, and a game's last has more."""

    def __call__(self, env, obs, info, **step):
        return super().__call__(env, obs, {"action_mask": info["action_mask"]}, **step)


def record(episodes):
    env = gymnasium.make("sorry/classic-v0", rules=RULES, opponents="greedy")
    collector = minari.DataCollector(env, MasksOnly, record_infos=True)
    expert = sorry_agents.load("expert", RULES)
    for seed in range(episodes):
        observation, info = collector.reset(seed=seed)
        terminated = truncated = False
        while not (terminated or truncated):
            action = expert.act(observation[None], info["action_mask"][None])[0]
            observation, _, terminated, truncated, info = collector.step(action)
    collector.create_dataset(DATA_SET, env, algorithm_name="expert", description="expert against greedy")
    collector.close()


def clone(episodes, epochs=5):
    # An episode has one more observation than it has actions.
    observations = torch.tensor(np.concatenate([episode.observations[:-1] for episode in episodes]))
    masks = torch.tensor(np.concatenate([episode.infos["action_mask"][:-1] for episode in episodes]))
    actions = torch.tensor(np.concatenate([episode.actions for episode in episodes]))
    torch.manual_seed(0)
    net = sorry_agents.MoveScorer(RULES)
    optimizer = torch.optim.Adam(net.parameters(), 3e-3)
    for _ in range(epochs):
        for rows in torch.randperm(len(actions)).split(256):
            logits, _ = net(observations[rows], masks[rows])
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(logits, actions[rows]).backward()
            optimizer.step()
    return net


def main(episodes=500, steps=262_144, games=10_000, folder="runs/minari"):
    os.environ["MINARI_DATASETS_PATH"] = str(Path(folder, "data").absolute())
    if DATA_SET not in minari.list_local_datasets():
        record(episodes)
    cloned = Path(folder, "cloned.safetensors")
    sorry_agents.save(clone(list(minari.load_dataset(DATA_SET, download=False))), cloned, RULES)

    settings = {"rules": RULES, "init": cloned, "steps": steps, "learning_rate": 1e-3, "evaluation.final_games": 0}
    run = sorry_agents.train("long", settings=settings)
    for name, agent in (("the clone", cloned), ("after PPO", run)):
        own = arena.run([agent, "greedy"], RULES, games).agents[0]
        print(f"{name}, against greedy: {own.win_rate:.1%} ({own.low:.1%} to {own.high:.1%})")


if __name__ == "__main__":
    main()
