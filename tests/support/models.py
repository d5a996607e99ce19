"""Users' own nets and wrappers, of the kinds that `save` must take."""

import gymnasium
import numpy as np
import torch
from gymnasium import spaces
from gymnasium.wrappers import NormalizeObservation, TransformObservation
from sb3_contrib import ARS, QRDQN, TRPO, MaskablePPO, RecurrentPPO
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3 import A2C, DQN, PPO
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor, MlpExtractor
from stable_baselines3.common.vec_env import DummyVecEnv, VecFrameStack, VecNormalize
from torch import nn

from sorry_agents import MoveScorer
from sorry_agents.models.policy import AfterstatePolicy
from sorry_env import Classic
from sorry_env.sb3 import SorryVecEnv

RULES = Classic(players=2, pawns=2, max_turns=150)
SIZE, ACTIONS = RULES.layout.observation_size, RULES.layout.action_count
ENVS = 50


class Attention(BaseFeaturesExtractor):
    def __init__(self, space):
        super().__init__(space, 16)
        self.embed = nn.Linear(SIZE, 32)
        self.layer = nn.TransformerEncoderLayer(8, 2, 16, dropout=0.1, batch_first=True)
        self.norm, self.out = nn.BatchNorm1d(32), nn.Linear(32, 16)

    def forward(self, observations):
        return self.out(self.norm(self.layer(self.embed(observations).unflatten(1, (4, 8))).flatten(1)))


class Residual(MlpExtractor):
    def forward_actor(self, features):
        return features + self.policy_net(features)


class ResidualPolicy(MaskableActorCriticPolicy):
    def _build_mlp_extractor(self):
        self.mlp_extractor = Residual(SIZE, {"pi": [SIZE], "vf": [8]}, nn.Tanh)


class TwoHeads(nn.Module):
    def __init__(self):
        super().__init__()
        self.body, self.scores, self.value = nn.Linear(SIZE + ACTIONS, 16), nn.Linear(16, ACTIONS), nn.Linear(16, 1)

    def forward(self, observations, masks):
        hidden = self.body(torch.cat([observations, masks.float()], dim=1)).relu()
        return self.scores(hidden).masked_fill(~masks, -torch.inf), self.value(hidden)


def centred(observations):
    return (observations - 0.5)[..., ::2]


def with_mask(observations, masks):
    return {"observation": observations, "mask": masks.float()}


def gym_envs(wrap, count=1):
    return DummyVecEnv(
        [lambda: wrap(gymnasium.make("sorry/classic-v0", rules=RULES, disable_env_checker=True))] * count
    )


def centring(env):
    return TransformObservation(env, centred, spaces.Box(-1, 30, centred(np.zeros(SIZE)).shape))


def masking(env):
    space = spaces.Dict(observation=env.observation_space, mask=spaces.Box(0, 1, (ACTIONS,)))
    masks = env.unwrapped.action_masks
    return TransformObservation(env, lambda seen: {"observation": seen, "mask": masks().astype(np.float32)}, space)


def vec():
    return SorryVecEnv(RULES, ENVS, "random")


def new(algorithm, env, policy="MlpPolicy", **policy_kwargs):
    """It has stepped its env, and has weights so large that its choices are clear."""
    options = {"buffer_size": 500} if algorithm in (DQN, QRDQN) else {} if algorithm is ARS else {"n_steps": 32}
    model = algorithm(policy, env, seed=0, policy_kwargs=policy_kwargs, **options)
    model._setup_learn(1)
    for _ in range(20):
        model._last_obs = env.step(np.stack(env.env_method("action_masks")).argmax(axis=1))[0]
    return randomized(model)


def randomized(model):
    torch.manual_seed(0)
    for weights in getattr(model, "policy", model).parameters():
        nn.init.normal_(weights, std=0.3)
    return model


# Each makes a model or a module, and the arguments that `save` needs for it.
KINDS = {
    "MaskablePPO": lambda: (new(MaskablePPO, vec()), {}),
    "AfterstatePolicy": lambda: (new(MaskablePPO, vec(), AfterstatePolicy, rules=RULES, hidden=(8, 8)), {}),
    "PPO, other activation": lambda: (new(PPO, vec(), activation_fn=nn.Mish), {}),
    "A2C, attention": lambda: (new(A2C, vec(), features_extractor_class=Attention), {}),
    "custom mlp_extractor": lambda: (new(MaskablePPO, vec(), ResidualPolicy), {}),
    "DQN": lambda: (new(DQN, vec()), {}),
    "QR-DQN": lambda: (new(QRDQN, vec(), n_quantiles=3), {}),
    "TRPO": lambda: (new(TRPO, vec()), {}),
    "ARS": lambda: (new(ARS, vec(), "LinearPolicy"), {}),
    "RecurrentPPO": lambda: (new(RecurrentPPO, vec(), "MlpLstmPolicy", lstm_hidden_size=8, n_lstm_layers=2), {}),
    "VecNormalize": lambda: (new(MaskablePPO, VecNormalize(vec())), {}),
    "VecFrameStack": lambda: (new(MaskablePPO, VecFrameStack(vec(), 3)), {}),
    "normalised, then stacked": lambda: (new(MaskablePPO, VecFrameStack(VecNormalize(vec()), 2)), {}),
    "stacked, then normalised, recurrent": lambda: (
        new(RecurrentPPO, VecNormalize(VecFrameStack(vec(), 2)), "MlpLstmPolicy", lstm_hidden_size=8),
        {},
    ),
    "NormalizeObservation": lambda: (new(MaskablePPO, gym_envs(NormalizeObservation)), {}),
    "own transform": lambda: (new(MaskablePPO, gym_envs(centring, 8)), {"transform": centred}),
    "dict observations": lambda: (new(MaskablePPO, gym_envs(masking, 8), "MultiInputPolicy"), {"transform": with_mask}),
    "torch module": lambda: (randomized(nn.Sequential(nn.Linear(SIZE, 16), nn.GELU(), nn.Linear(16, ACTIONS))), {}),
    "torch module with masks and values": lambda: (randomized(TwoHeads()), {}),
    "MoveScorer": lambda: (randomized(MoveScorer(RULES, (8, 8))), {}),
}


@torch.no_grad()
def best_legal(model, seen, masks, state, starts):
    """The model's own choice, by the library's calls, and its next state."""
    if isinstance(model, MaskablePPO):
        return model.predict(seen, action_masks=masks, deterministic=True)[0], None
    seen, policy = torch.from_numpy(seen), getattr(model, "policy", model).eval()
    if isinstance(model, RecurrentPPO):
        state = state or (torch.zeros(policy.lstm_hidden_state_shape).repeat(1, len(seen), 1),) * 2
        distribution, state = policy.get_distribution(seen, state, torch.from_numpy(starts).float())
        scores = distribution.distribution.logits
    elif isinstance(model, PPO | A2C | TRPO):
        scores = policy.get_distribution(seen).distribution.logits
    elif isinstance(model, DQN | QRDQN | ARS):
        heads = {DQN: "q_net", QRDQN: "quantile_net", ARS: "action_net"}
        scores = getattr(policy, heads[type(model)])(seen).reshape(len(seen), -1, ACTIONS).mean(dim=1)
    else:
        scores = model(seen) if isinstance(model, nn.Sequential) else model(seen, torch.from_numpy(masks))[0]
    return np.where(masks, scores.numpy(), -np.inf).argmax(axis=1), state


def played_by(model, choices):
    """The model plays in its own env. Arrays by step and game: our observations and masks, new episodes, actions."""
    env = model.get_env() if hasattr(model, "get_env") else vec()
    ours = env.unwrapped
    if normalizer := getattr(model, "get_vec_normalize_env", lambda: None)():
        normalizer.training = False
    if isinstance(ours, DummyVecEnv):
        ours.envs[0].update_running_mean = False
    seen, starts, state, steps = env.reset(), np.ones(env.num_envs, bool), None, []
    while len(steps) * env.num_envs < choices:
        masks = np.stack(env.env_method("action_masks"))
        games = ours.get_attr("game") if isinstance(ours, DummyVecEnv) else ()
        raw = np.stack([game.observation() for game in games]) if games else ours._games.observe()
        actions, state = best_legal(model, seen, masks, state, starts)
        steps.append((raw, masks, starts, actions))
        seen, _, starts, _ = env.step(actions)
    return [np.stack(column) for column in zip(*steps, strict=True)]
