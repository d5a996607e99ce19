"""From a model of Stable-Baselines3 or torch to a checkpoint that plays as it does. Importing this loads torch.

Each kind of checkpoint is tried in turn, until one plays as the model does.
"""

from __future__ import annotations

import contextlib
import copy
import dataclasses
import functools
import os
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.base_class import BaseAlgorithm
from torch import Tensor, nn

from sorry_env import AgentError, Rules
from sorry_env.internal import MixedRules, as_path, as_rules_list, explained, rules_words

from ...nets import OnnxAgent, agent_from
from ...nets.mlp import CRITIC
from ...store.checkpoints import Checkpoint, check_name
from .. import weights
from ..torch_state import unchecked_distributions
from .checking import Sample, check_agent, check_predictions, sample_choices
from .pipeline import Critic, Pipeline, by_capture, by_tracing
from .preprocessing import Normalizer, Trained, Transform, preprocessing_of, trained_from


def save(
    model: BaseAlgorithm | nn.Module, path: str | os.PathLike[str], rules: MixedRules, *,
    transform: Transform | None = None, normalize: Normalizer | None = None, frames: int | None = None,
) -> None:  # fmt: skip
    """Write a model as a checkpoint, which `load` and every command take. The model is left as it was.

    `save` first compares the checkpoint with the model on at least 1,000 choices, and writes nothing if they differ. If
    the model's env has a VecNormalize or a VecFrameStack, that is stored in the checkpoint too.

    Args:
        model: A discrete-action model of Stable-Baselines3 or sb3-contrib. Or a torch module that takes a batch of
            observations, float32 of shape (rows, observation_size), and gives a logit or value for each action, in
            shape (rows, action_count); it may also return (scores, values). If the module has a second parameter that
            is required or is named for masks, that parameter gets the action masks, as booleans of the scores' shape.
        path: The file to write, usually NAME.safetensors. It is replaced if it exists, and its folder is made.
        rules: The rules that the model was trained on, which may be a list. `load` accepts the checkpoint under any
            rules with the same layout, and warns if the model was not trained on them.
        transform: What your own wrapper did to observations, as a torch function of a batch of them (and of the
            masks, if it has a second parameter). It may return a dict. By default nothing was done.
        normalize: The VecNormalize or NormalizeObservation that the model was trained with. Pass it if the model's env
            is not attached.
        frames: VecFrameStack's `n_stack`, from 1 to 256, if its env is not attached.

    Raises:
        AgentError: The model was made for other rules, its preprocessing cannot be determined, it cannot be exported,
            the checkpoint plays differently from the model, or the file cannot be written.
        SorryError: `path` is no path, or `frames` is out of range.
    """
    save_trained(trained_from(model), as_path(path), as_rules_list(rules), transform, normalize, frames)


def save_trained(
    trained: Trained, path: Path, listed: Sequence[Rules], transform: Transform | None, normalize: Normalizer | None,
    frames: int | None,
) -> None:  # fmt: skip
    check_name(path)
    own = trained.rules
    for rules in listed:
        if own and all(dataclasses.replace(each, max_turns=rules.max_turns) != rules for each in own):
            raise AgentError(
                f"the model was made for {rules_words(own)}, not for {rules}; "
                "save it with its own rules, and then load it with the others"
            )
    checkpoint = _checked_checkpoint(trained, listed, transform, normalize, frames)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        checkpoint.write(path, follow_links=True)
    except OSError as error:
        raise AgentError(f"cannot write {path}: {error.strerror}") from None


def checkpoint_of(model: object, rules: Rules) -> Checkpoint:
    """What `save` would write, under the model's own rules if it tells them."""
    trained = trained_from(model)
    return _checked_checkpoint(trained, trained.rules or [rules], None, None, None)


def _checked_checkpoint(
    trained: Trained, listed: Sequence[Rules], transform: Transform | None, normalize: Normalizer | None,
    frames: int | None,
) -> Checkpoint:  # fmt: skip
    rules = listed[0]  # All have its layout.
    actions = getattr(trained.net, "action_space", None) if trained.model else None
    if actions and not (
        isinstance(actions, spaces.Discrete) and (actions.start, actions.n) == (0, rules.layout.action_count)
    ):
        raise AgentError(
            f"the model's actions have the shape of {actions}, but {rules} has {rules.layout.action_count}; "
            "give the rules that it was trained on"
        )
    try:
        with _left_as_it_was([each for each in (trained.net, transform) if isinstance(each, nn.Module)]):
            preprocessing = preprocessing_of(trained, listed, transform, normalize, frames)
            pipeline = Pipeline(trained.net, preprocessing, rules).eval()
            samples = {each: sample_choices(pipeline, each) for each in listed}
            for each in samples if trained.model else ():
                check_predictions(trained.model, pipeline, each, samples[each])
            makers = [
                functools.partial(_as_graphs, exporter, pipeline, rules, samples[rules])
                for exporter in (by_tracing, by_capture, functools.partial(by_capture, strict=True))
            ]
            compiled = (
                [] if preprocessing.is_needed else [functools.partial(weights.compiled_checkpoint, trained.net, rules)]
            )
            return _first_that_agrees([*compiled, *makers], samples)
    except AgentError:
        raise
    except Exception as error:  # The user's own code has run.
        raise AgentError(f"the model cannot be run on {rules_words(listed)}: {explained(error)}") from error


def _first_that_agrees(makers: list[Callable[[], Checkpoint]], samples: dict[Rules, list[Sample]]) -> Checkpoint:
    for make in makers:
        try:
            checkpoint = _through_a_file(make().trained_on(list(samples)))
            has_values = "value_graph" in checkpoint.tensors or f"{CRITIC}0.bias" in checkpoint.tensors
            for rules, own in samples.items():
                check_agent(agent_from(checkpoint, "the checkpoint", rules), own, has_values)
            return checkpoint
        except Exception as error:  # The exporters fail in any way.
            problem = error
    cause = str(problem.__cause__ or problem).strip().partition("\n")[0][:300]
    raise AgentError(
        f"no checkpoint plays as this model does: {cause}. Nets and transforms must be torch operations that neither "
        "branch on the data nor draw random numbers; any other model can play as an object with an act method"
    ) from problem


def _through_a_file(checkpoint: Checkpoint) -> Checkpoint:
    """So that what is checked is what a reader gets."""
    with tempfile.TemporaryDirectory() as folder:
        checkpoint.write(Path(folder, "checkpoint"))
        return Checkpoint.read(Path(folder, "checkpoint"))


def _as_graphs(
    exporter: Callable[[nn.Module, dict[str, Tensor], list[str]], bytes], pipeline: Pipeline, rules: Rules,
    samples: list[Sample],
) -> Checkpoint:  # fmt: skip
    sample = max(samples, key=lambda sample: len(sample.masks))
    arrays = {"observations": sample.observations, "masks": sample.masks}
    if pipeline.memory_size:
        arrays["memory"] = np.zeros((len(sample.masks), pipeline.memory_size), np.float32)
    inputs = {name: torch.tensor(array, device=pipeline.device) for name, array in arrays.items()}
    graphs = {"graph": exporter(pipeline, inputs, ["scores", "next_memory"] if pipeline.memory_size else ["scores"])}
    if sample.values is not None:
        graphs["value_graph"] = exporter(Critic(pipeline).eval(), inputs, ["values"])
    tensors = {name: np.frombuffer(graph, np.uint8) for name, graph in graphs.items()}
    return Checkpoint(rules, {"name": OnnxAgent.architecture}, tensors)


@contextlib.contextmanager
def _left_as_it_was(nets: list[nn.Module]) -> Iterator[None]:
    """Puts back each layer's mode, a policy's last distribution, and torch's generator."""
    modes = {layer: layer.training for net in nets for layer in net.modules()}
    distributions = {net: vars(net)["action_dist"] for net in nets if "action_dist" in vars(net)}
    try:
        for net, distribution in distributions.items():
            vars(net)["action_dist"] = copy.copy(distribution)
        for net in nets:
            net.eval()
        with (
            unchecked_distributions(),
            torch.compiler.set_stance("force_eager"),
            torch.autocast("cpu", enabled=False),
            torch.random.fork_rng(devices=[]),
            torch.no_grad(),
        ):
            yield
    finally:
        for net, distribution in distributions.items():
            vars(net)["action_dist"] = distribution
        for layer, training in modes.items():
            layer.training = training
