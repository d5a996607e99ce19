"""From the nets that have a compiled architecture to their checkpoints."""

from typing import Any

from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.torch_layers import FlattenExtractor, MlpExtractor
from stable_baselines3.dqn.policies import DQNPolicy
from torch import nn

from sorry_env import AgentError, Rules

from ..checkpoints import Checkpoint, Tensors
from ..compiled.mlp import ACTIVATIONS
from ..nets import MlpAgent, PolicyAgent
from .module import as_numpy
from .policy import AfterstatePolicy
from .scorer import MoveScorer, checkpoint_tensors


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
