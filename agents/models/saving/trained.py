"""What is known of a trained net: from a model, a bare policy, a torch module or a zip."""

import gc
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sb3_contrib.ars.policies import ARSPolicy
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.save_util import load_from_zip_file
from stable_baselines3.common.vec_env import VecEnv
from torch import nn

from sorry_env import AgentError, Rules
from sorry_env.internal import explained

from ..policy import AfterstatePolicy
from ..scorer import MoveScorer


@dataclass(frozen=True)
class Trained:
    net: Any  # a torch module, which may be a Stable-Baselines3 policy
    model: Any = None  # whose `predict` is the truth
    env: VecEnv | None = None
    last_seen: Any = None  # the last observations that reached the net
    last_unnormalized: Any = None  # some that went into its VecNormalize, if it ever had one
    orphaned: bool = False  # It is a policy whose model is gone, so nothing tells what it saw.

    @property
    def rules(self) -> Rules | None:
        """Those that it was trained on, where it or its env tells."""
        if isinstance(self.net, AfterstatePolicy | MoveScorer):
            return self.net.rules
        rules = self.env.get_attr("rules", [0])[0] if self.env and self.env.has_attr("rules") else None
        return rules if isinstance(rules, Rules) else None


def trained_from(thing: object) -> Trained:
    if isinstance(thing, Trained):
        return thing
    if isinstance(thing, BasePolicy):
        owner = _owner_of(thing)
        return trained_from(owner) if owner else Trained(thing, thing, orphaned=True)
    if isinstance(thing, BaseAlgorithm):
        return Trained(thing.policy, thing, thing.get_env(), thing._last_obs, thing._last_original_obs)
    if isinstance(thing, nn.Module):
        return Trained(thing)
    raise AgentError(f"cannot save a {type(thing).__name__}: expected a Stable-Baselines3 model or a torch module")


def _owner_of(policy: BasePolicy) -> BaseAlgorithm | None:
    """A policy has no link to its model, which alone knows what was done to the observations."""
    models = (each for each in gc.get_objects() if BaseAlgorithm in type(each).__mro__)
    return next((model for model in models if vars(model).get("policy") is policy), None)


def trained_in_zip(path: Path) -> Trained:
    """This unpickles, and so runs whatever code the file holds."""
    try:
        data, weights, _ = load_from_zip_file(path, device="cpu")
        assert data is not None
        kind = data["policy_class"]
        schedule = [] if issubclass(kind, ARSPolicy) else [lambda _: 0.0]
        policy = kind(data["observation_space"], data["action_space"], *schedule, **data["policy_kwargs"])
        policy.load_state_dict(weights["policy"])
    except Exception as error:  # A pickle can fail in any way.
        raise AgentError(f"{path} is not a Stable-Baselines3 model that loads here: {explained(error)}") from None
    return Trained(policy, policy, None, data.get("_last_obs"), data.get("_last_original_obs"))
