"""From a checkpoint back to a Stable-Baselines3 model."""

from __future__ import annotations

import os
import warnings
from typing import Any

import gymnasium
from sb3_contrib import MaskablePPO
from stable_baselines3.common.env_util import is_wrapped
from stable_baselines3.common.vec_env import VecEnv, unwrap_vec_normalize
from torch import nn

from sorry_env import AgentError
from sorry_env.internal import MixedRules, as_path, as_rules_list, shown, tidy

from ....compiled.net import ACTIVATIONS
from ....models.policy import AfterstatePolicy
from ....models.weights import check_whole, has_critic, hidden_sizes, load_policy, reads
from ....nets import MlpAgent, PolicyAgent
from ....nets.mlp import CRITIC
from ....spec import find_checkpoint, parse
from ....store.checkpoints import Checkpoint
from ....store.run_folder import RunFolder
from ...recipe import Recipe
from ...recipe_files import recipe_in
from . import PPOSettings

_IMITATE = 'imitate it first, with sorry_agents.train("quick", settings={"init": ...}), and pass that run'


def to_sb3(path: str | os.PathLike[str], env: VecEnv | gymnasium.Env[Any, Any], **options: object) -> MaskablePPO:
    """A MaskablePPO with a checkpoint's weights, which plays as the checkpoint does and can be trained further.

    Its optimiser and count of steps are new, and its learning rate is SB3's 0.0003. Its other settings come from the
    run, or from a recipe's defaults if there is no run. `n_steps` is adjusted to the env's number of games, so that
    an update has the number of steps that those settings give. It is never below `ppo.horizon`. The model is plain PPO,
    without `ppo.foresight`.

    Args:
        path: A run folder, or a checkpoint of `AfterstatePolicy` or of a plain MLP.
        env: The env to train in. Its number of players and its variants may differ from the checkpoint's, as long as
            the net can read its observations.
        **options: Any of MaskablePPO's arguments but `policy` and `policy_kwargs`.

    Raises:
        AgentError: The checkpoint is of another kind, or does not fit the env.
    """
    if isinstance(path, str) and ((spec := parse(path)).search or spec.runs_code or spec.built_in):
        raise AgentError(f"{shown(path)} is not a PPO checkpoint; {_IMITATE}")
    file = find_checkpoint(os.fspath(as_path(path)))
    checkpoint = Checkpoint.read(file)
    architecture = checkpoint.architecture.get("name")
    if architecture not in (PolicyAgent.architecture, MlpAgent.architecture):
        raise AgentError(f"{file} holds a net of the kind {shown(architecture)}, which SB3 cannot train; {_IMITATE}")
    if fixed := {"policy", "policy_kwargs"} & set(options):
        raise AgentError(f"the checkpoint decides {' and '.join(sorted(fixed))}")
    check_whole(checkpoint)
    rules = _rules_of(env, checkpoint)
    run = RunFolder.holding(file)
    ppo = (recipe_in(run) if run else Recipe()).section(PPOSettings)
    n_steps = max(ppo.games * ppo.horizon // getattr(env, "num_envs", 1), ppo.horizon)
    settings: dict[str, Any] = ppo.sb3_options() | {"n_steps": n_steps} | options
    if architecture == PolicyAgent.architecture:
        net = {"rules": rules, "hidden": tuple(hidden_sizes(checkpoint))}
        model = MaskablePPO(AfterstatePolicy, env, policy_kwargs=net, **settings)
    else:
        model = MaskablePPO("MlpPolicy", env, policy_kwargs=_mlp_options(checkpoint), **settings)
    load_policy(model.policy, checkpoint)
    if not has_critic(checkpoint):
        warnings.warn(f"{file} holds no critic, so the model's is new", stacklevel=2)
    return model


def _mlp_options(checkpoint: Checkpoint) -> dict[str, Any]:
    activation = next(name for name in ACTIVATIONS if tidy(name) == tidy(checkpoint.architecture["activation"]))
    actor, critic = hidden_sizes(checkpoint), hidden_sizes(checkpoint, CRITIC if has_critic(checkpoint) else "")
    return {"net_arch": {"pi": actor, "vf": critic}, "activation_fn": getattr(nn, activation)}


def _rules_of(env: Any, checkpoint: Checkpoint) -> MixedRules:
    """The env's, once it is known that the net sees there what it was trained on."""
    if not isinstance(env, VecEnv | gymnasium.Env):
        raise AgentError(f"env must be a SorryVecEnv, another VecEnv or a Gymnasium env, not {shown(env)}")
    try:
        mixed = env.get_attr("rules", [0])[0] if isinstance(env, VecEnv) else env.get_wrapper_attr("rules")
    except AttributeError:
        mixed = checkpoint.all_rules if checkpoint.more_rules else checkpoint.rules
    rules = as_rules_list(mixed)[0]  # All have its layout.
    if not reads(checkpoint, rules):
        raise AgentError(f"the checkpoint was made for {checkpoint.rules}, and its net does not read {rules}")
    layout, actions = rules.layout, env.action_space
    if (env.observation_space.shape, getattr(actions, "n", 0)) != ((layout.observation_size,), layout.action_count):
        raise AgentError(f"the env has {env.observation_space} and {actions}, which are not those of {rules}")
    if _changes_observations(env):
        raise AgentError("the env changes the observations, and the checkpoint's net knows only the game's own")
    return mixed


def _changes_observations(env: VecEnv | gymnasium.Env[Any, Any]) -> bool:
    if isinstance(env, VecEnv):
        normalizer = unwrap_vec_normalize(env)
        return bool(normalizer and normalizer.norm_obs) or env.env_is_wrapped(gymnasium.ObservationWrapper, [0])[0]
    return is_wrapped(env, gymnasium.ObservationWrapper)
