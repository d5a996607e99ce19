"""From a Stable-Baselines3 model to a checkpoint."""

import os
from pathlib import Path
from typing import Any

from gymnasium import spaces
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.policies import ActorCriticPolicy, BasePolicy
from stable_baselines3.common.save_util import load_from_zip_file
from stable_baselines3.common.torch_layers import FlattenExtractor
from stable_baselines3.dqn.policies import DQNPolicy
from torch import nn

from sorry_env import AgentError, Rules
from sorry_env.rules import as_rules

from ..checkpoints import Checkpoint
from ..compiled.mlp import ACTIVATIONS
from ..nets import MlpAgent, PolicyAgent
from .module import as_numpy
from .policy import AfterstatePolicy


def save(model: BaseAlgorithm | BasePolicy, path: str | os.PathLike[str], rules: Rules) -> None:
    """Write a model that was trained under `rules` as a checkpoint, which `load` and the arena take.

    It may be MaskablePPO, PPO, A2C or DQN with an MlpPolicy of any size, or use `AfterstatePolicy`.
    """
    checkpoint = checkpoint_of(getattr(model, "policy", model), as_rules(rules))
    if isinstance(model, BaseAlgorithm) and getattr(model.get_vec_normalize_env(), "norm_obs", False):
        raise AgentError("the model was trained on normalised observations, which a checkpoint cannot reproduce")
    try:
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        checkpoint.write(Path(path))
    except OSError as error:
        raise AgentError(f"cannot write {path}: {error.strerror}") from None


def checkpoint_of(policy: Any, rules: Rules) -> Checkpoint:
    if not isinstance(policy, MaskableActorCriticPolicy | ActorCriticPolicy | DQNPolicy):
        raise AgentError(f"cannot save a {type(policy).__name__}: expected a MaskablePPO, PPO, A2C or DQN model")
    layout = rules.layout
    if (policy.observation_space.shape, policy.action_space) != (
        (layout.observation_size,),
        spaces.Discrete(layout.action_count),
    ):
        raise AgentError(
            f"the model has observations of shape {policy.observation_space.shape} and {policy.action_space}, "
            f"but {rules} has ({layout.observation_size},) and Discrete({layout.action_count})"
        )
    if isinstance(policy, AfterstatePolicy):
        return Checkpoint(rules, {"name": PolicyAgent.architecture}, policy.tensors())
    if isinstance(policy, DQNPolicy):
        extractor, layers = policy.q_net.features_extractor, list(policy.q_net.q_net)
    else:
        body = policy.mlp_extractor.policy_net
        extractor = policy.pi_features_extractor
        layers = [*(body if isinstance(body, nn.Sequential) else [body]), policy.action_net]
    activations = {repr(layer) for layer in layers[1::2]} or {repr(nn.Tanh())}
    names = [name for name in ACTIVATIONS if {repr(getattr(nn, name)())} == activations]
    if type(extractor) is not FlattenExtractor or not names or any(type(each) is not nn.Linear for each in layers[::2]):
        raise AgentError(
            f"only plain MLPs with one of {', '.join(ACTIVATIONS)} can be saved; "
            "any other net can still play as an object with an act method"
        )
    tensors = {
        f"{index}.{name}": as_numpy(value.float())
        for index, layer in enumerate(layers[::2])
        for name, value in layer.state_dict().items()
    }
    return Checkpoint(rules, {"name": MlpAgent.architecture, "activation": names[0]}, tensors)


def policy_in_zip(path: Path) -> Any:
    """The policy of a saved model. This unpickles, and so runs whatever code the file holds."""
    try:
        data, weights, _ = load_from_zip_file(path, device="cpu")
        assert data is not None
        policy = data["policy_class"](
            data["observation_space"], data["action_space"], lambda _: 0.0, **data["policy_kwargs"]
        )
        policy.load_state_dict(weights["policy"])
    except Exception as error:  # A pickle can fail in any way.
        raise AgentError(f"{path} is not a Stable-Baselines3 model that loads here: {error!r}") from None
    return policy
