"""How fast an ONNX checkpoint chooses, beside the model's own `predict`: CPU time on one core.

python benchmarks/checkpoint_speed.py
"""

import numpy as np
import torch
from sb3_contrib import MaskablePPO, RecurrentPPO
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.vec_env import VecNormalize
from timing import print_ratios, rates
from torch import nn

import sorry_agents
from sorry_env import Batch, Classic
from sorry_env.sb3 import SorryVecEnv

RULES = Classic()


class Attention(BaseFeaturesExtractor):
    def __init__(self, space):
        super().__init__(space, 128)
        self.embed = nn.Linear(space.shape[0], 8 * 32)
        self.layer = nn.TransformerEncoderLayer(32, 4, 64, batch_first=True)
        self.out = nn.Linear(8 * 32, 128)

    def forward(self, observations):
        return self.out(self.layer(self.embed(observations).unflatten(1, (8, 32))).flatten(1))


def models():
    env = SorryVecEnv(RULES, 8)
    yield "MLP behind VecNormalize", MaskablePPO("MlpPolicy", VecNormalize(env))
    yield "attention", MaskablePPO("MlpPolicy", env, policy_kwargs={"features_extractor_class": Attention})
    yield "RecurrentPPO", RecurrentPPO("MlpLstmPolicy", env)


def by_model(model, batch):
    normalizer, state = model.get_vec_normalize_env(), None
    observations, masks = batch.observations.copy(), batch.masks.copy()
    options = {"action_masks": masks} if isinstance(model, MaskablePPO) else {}
    while True:
        seen = normalizer.normalize_obs(observations) if normalizer else observations
        _, state = model.predict(seen, state, deterministic=True, **options)
        yield batch.size


def by_checkpoint(agent, batch):
    rows = batch.observations.copy(), batch.masks.copy(), batch.move_seeds
    first, later = (sorry_agents.Episodes(np.arange(batch.size), batch.players, [new] * batch.size) for new in (1, 0))
    agent.act(*rows, first)
    while True:
        agent.act(*rows, later)
        yield batch.size


def main():
    torch.set_num_threads(1)
    runs, peers = {}, {}
    for name, model in models():
        agent = sorry_agents.load(model, RULES)
        assert agent.architecture == "onnx"
        for size in (1, 512):
            batch, ours, theirs = (
                Batch(RULES, size, skip_forced=True),
                f"{name}, {size} at once",
                f"predict, {name}, {size}",
            )
            runs |= {ours: by_checkpoint(agent, batch), theirs: by_model(model, batch)}
            peers[ours] = theirs
    print_ratios("choices", rates(runs, rounds=3), peers)


if __name__ == "__main__":
    main()
