"""The weights of the nets that have a compiled architecture: to torch and back, and to a board with more players."""

import dataclasses
from typing import Any

import numpy as np
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.torch_layers import FlattenExtractor, MlpExtractor
from stable_baselines3.dqn.policies import DQNPolicy
from torch import nn

from sorry_env import AgentError, Rules
from sorry_env.internal import COLORS, MixedRules, as_rules_list, board, has_partners, spec_of

from ..compiled import board_features
from ..compiled.net import ACTIVATIONS
from ..nets import MlpAgent, PolicyAgent, ValueAgent, agent_from
from ..nets.mlp import CRITIC
from ..store.checkpoints import Checkpoint, Tensors
from .nets import as_numpy, load_arrays, opponent_colors
from .scorer import Scorer, checkpoint_tensors, load_scorer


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


def load_policy(policy: MaskableActorCriticPolicy, checkpoint: Checkpoint) -> None:
    """What the checkpoint lacks stays as it is: the answers to the dice, or an MLP's critic."""
    if isinstance(policy, Scorer):
        load_scorer(policy, checkpoint.tensors)
        return
    actor, critic = (layers[::2] for layers in _stock_layers(policy))
    _load_layers(actor, checkpoint.tensors, "")
    if has_critic(checkpoint) and hidden_sizes(checkpoint, CRITIC) == [layer.out_features for layer in critic[:-1]]:
        _load_layers(critic, checkpoint.tensors, CRITIC)


def _load_layers(layers: list[nn.Module], tensors: Tensors, prefix: str) -> None:
    for index, layer in enumerate(layers):
        load_arrays(layer, {name: tensors[f"{prefix}{index}.{name}"] for name in ("weight", "bias")})


def compiled_checkpoint(policy: Any, rules: Rules) -> Checkpoint:
    """It goes by the layers alone. `save` also checks that the result plays as the model does."""
    if isinstance(policy, Scorer):
        return Checkpoint(rules, {"name": PolicyAgent.architecture}, checkpoint_tensors(policy))
    actor, critic = _stock_layers(policy)
    activations = {repr(layer) for layer in (*actor[1::2], *critic[1::2])} or {repr(nn.Tanh())}
    names = [name for name in ACTIVATIONS if {repr(getattr(nn, name)())} == activations]
    if not (actor and names and all(type(layer) is nn.Linear for layer in (*actor[::2], *critic[::2]))):
        raise AgentError(f"a {type(policy).__name__} with these layers has no compiled architecture")
    tensors = _tensors(actor[::2], "") | _tensors(critic[::2], CRITIC)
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


_SUMMED = ("place", "front", "counts", "easy", "accuracy", "waiting")  # over the colours; "turn" is one colour's


def reseated(checkpoint: Checkpoint, new: MixedRules) -> Checkpoint:
    """The same checkpoint, unless the `new` rules seat an opponent where its own had none.

    An afterstate net's features go by colour, so those of a colour that was not in play are untrained. Such a colour
    inherits what the net knows of the opponents that it met, and all opponents then share the weight that those had.
    """
    old, rules = (max(as_rules_list(each), key=lambda one: one.players) for each in (checkpoint.all_rules, new))
    kind = checkpoint.architecture["name"]
    if kind not in (PolicyAgent.architecture, ValueAgent.architecture) or spec_of(rules).kernel is not board:
        return checkpoint
    if has_partners(old) or has_partners(rules):
        return checkpoint
    met = sorted(opponent_colors(old))
    if not (unmet := sorted(opponent_colors(rules) - set(met))):
        return checkpoint
    tensors = {name: tensor.astype(np.float32) for name, tensor in checkpoint.tensors.items()}
    embedding, share = tensors["embedding"], (old.players - 1) / (rules.players - 1)
    fields = {each.name: embedding[each.start : each.start + each.size] for each in board_features.FIELDS.fields}
    threat = fields["threat"].reshape(len(COLORS), len(COLORS), -1)  # by attacker and victim
    summed = [fields[name].reshape(len(COLORS), -1) for name in _SUMMED] + [threat[0]]
    whole = [fields["turn"], threat[:, 0]]
    if kind == ValueAgent.architecture:
        whole += [tensors["output.weight"], tensors["output.bias"]]
    for by_color in summed + whole:
        by_color[unmet] = by_color[met].mean(axis=0)
    for by_color in summed:
        by_color[1:] *= share
    threat[unmet, 1:] = threat[1:, unmet] = 0  # between opponents
    return dataclasses.replace(checkpoint, tensors=tensors)
