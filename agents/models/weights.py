"""From a checkpoint to torch and back, for the nets that have a compiled architecture."""

from typing import Any

import numpy as np
import torch
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.torch_layers import FlattenExtractor, MlpExtractor
from stable_baselines3.dqn.policies import DQNPolicy
from torch import nn

from sorry_env import AgentError, Rules
from sorry_env.internal import spec_of
from sorry_env.lowlevel import Array

from ..compiled.mlp import ACTIVATIONS
from ..nets import MlpAgent, PolicyAgent, agent_from
from ..store.checkpoints import Checkpoint, Tensors
from .nets import AfterstateNet, as_numpy
from .policy import AfterstatePolicy
from .scorer import MoveScorer, checkpoint_tensors

CRITIC = "value."


def reads(checkpoint: Checkpoint, rules: Rules) -> bool:
    """An MLP needs its own observations. The afterstate nets have one set of features for all board games."""
    if checkpoint.architecture["name"] == MlpAgent.architecture:
        return checkpoint.rules.layout is rules.layout
    return spec_of(checkpoint.rules).kernel is spec_of(rules).kernel


def check_whole(checkpoint: Checkpoint) -> None:
    agent_from(checkpoint, "the checkpoint", checkpoint.rules)


def hidden_sizes(checkpoint: Checkpoint, prefix: str = "") -> list[int]:
    tensors = checkpoint.tensors
    if checkpoint.architecture["name"] != MlpAgent.architecture:
        return list(tensors["hidden.weight"].shape[::-1])
    names = (f"{prefix}{index}.bias" for index in range(len(tensors)))
    return [len(tensors[name]) for name in names if name in tensors][:-1]


def has_critic(checkpoint: Checkpoint) -> bool:
    return checkpoint.architecture["name"] != MlpAgent.architecture or f"{CRITIC}0.bias" in checkpoint.tensors


def load_net(net: AfterstateNet, tensors: Tensors) -> None:
    _fill(net, net.weights_from(tensors))


def load_policy(policy: MaskableActorCriticPolicy, checkpoint: Checkpoint) -> None:
    """What the checkpoint lacks stays as it is: the answers to the dice, or an MLP's critic."""
    if isinstance(policy, AfterstatePolicy):
        _load_afterstate(policy, checkpoint.tensors)
        return
    _load_layers([*list(policy.mlp_extractor.policy_net)[::2], policy.action_net], checkpoint.tensors, "")
    critic = [*list(policy.mlp_extractor.value_net)[::2], policy.value_net]
    if has_critic(checkpoint) and hidden_sizes(checkpoint, CRITIC) == [layer.out_features for layer in critic[:-1]]:
        _load_layers(critic, checkpoint.tensors, CRITIC)


def _load_afterstate(policy: AfterstatePolicy, tensors: Tensors) -> None:
    # The policy scales some weights on their way into a checkpoint. Ones come out as those factors.
    with torch.no_grad():
        for weights in (*policy.net.output.parameters(), policy.answers):
            weights.fill_(1)
    scales = {name: scale for name, scale in policy.tensors().items() if name.startswith(("output.", "answers"))}
    own = tensors | {name: tensors.get(name, np.float32(0)) / scale for name, scale in scales.items()}
    load_net(policy.net, own)
    if "answers" in scales:
        with torch.no_grad():
            policy.answers.copy_(torch.from_numpy(own["answers"]))


def _load_layers(layers: list[nn.Module], tensors: Tensors, prefix: str) -> None:
    for index, layer in enumerate(layers):
        _fill(layer, {name: tensors[f"{prefix}{index}.{name}"] for name in ("weight", "bias")})


def _fill(module: nn.Module, arrays: dict[str, Array]) -> None:
    try:
        module.load_state_dict({name: torch.tensor(array, dtype=torch.float32) for name, array in arrays.items()})
    except RuntimeError as error:
        raise AgentError(f"the checkpoint does not fit its architecture: {error}") from None


def checkpoint_of(policy: Any, rules: Rules) -> Checkpoint:
    """It goes by the layers alone. `save` also checks that the result plays as the model does."""
    if isinstance(policy, AfterstatePolicy | MoveScorer):
        return Checkpoint(rules, {"name": PolicyAgent.architecture}, checkpoint_tensors(policy.net, policy.answers))
    actor, critic = _stock_layers(policy)
    activations = {repr(layer) for layer in (*actor[1::2], *critic[1::2])} or {repr(nn.Tanh())}
    names = [name for name in ACTIVATIONS if {repr(getattr(nn, name)())} == activations]
    if not (actor and names and all(type(layer) is nn.Linear for layer in (*actor[::2], *critic[::2]))):
        raise AgentError(f"a {type(policy).__name__} with these layers has no compiled architecture")
    tensors = _tensors(actor[::2], "") | _tensors(critic[::2], "value.")
    return Checkpoint(rules, {"name": MlpAgent.architecture, "activation": names[0]}, tensors)


def _stock_layers(policy: Any) -> tuple[list[nn.Module], list[nn.Module]]:
    """The actor's and the critic's; none if any part is a subclass, which may compute anything."""
    if type(policy) is DQNPolicy and type(policy.q_net.features_extractor) is FlattenExtractor:
        return list(policy.q_net.q_net), []
    if type(policy) not in (ActorCriticPolicy, MaskableActorCriticPolicy):
        return [], []
    body = policy.mlp_extractor
    parts = [policy.pi_features_extractor, policy.vf_features_extractor, body]
    if list(map(type, parts)) != [FlattenExtractor, FlattenExtractor, MlpExtractor]:
        return [], []
    return [*body.policy_net.children(), policy.action_net], [*body.value_net.children(), policy.value_net]


def _tensors(layers: list[nn.Module], prefix: str) -> Tensors:
    return {
        f"{prefix}{index}.{name}": as_numpy(value.float())
        for index, layer in enumerate(layers)
        for name, value in layer.state_dict().items()
    }
