"""What is known of a trained net, and what was done to our observations before it saw them.

Where that cannot be known, saving is refused.
"""

import gc
import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import gymnasium
import numpy as np
import torch
from gymnasium.wrappers import NormalizeObservation
from sb3_contrib.ars.policies import ARSPolicy
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.save_util import load_from_zip_file
from stable_baselines3.common.vec_env import (
    DummyVecEnv,
    VecCheckNan,
    VecEnv,
    VecEnvWrapper,
    VecFrameStack,
    VecMonitor,
    VecNormalize,
    VecVideoRecorder,
)
from torch import Tensor, nn

from sorry_env import AgentError, Game, Rules, SorryError
from sorry_env.internal import Setting, as_int, as_rules_list, explained, rules_words, with_fields
from sorry_env.lowlevel import Array

from ..scorer import Scorer

Seen: TypeAlias = Tensor | dict[str, Tensor]
Transform: TypeAlias = Callable[[Tensor], Seen] | Callable[[Tensor, Tensor], Seen]
if TYPE_CHECKING:
    GymNormalizer: TypeAlias = NormalizeObservation[Any, Any]
else:  # How many parameters it takes depends on Gymnasium's version.
    GymNormalizer = NormalizeObservation
Normalizer: TypeAlias = VecNormalize | GymNormalizer

MAX_FRAMES = 256
_COMPILED = "_orig_mod"  # what a compiled module calls the original, as the keys of its state_dict show
_HARMLESS = (VecCheckNan, VecMonitor, VecVideoRecorder)
_PASS_TRANSFORM = "pass {transform}, a torch function that does the same to a batch of our observations"
_PASS_NORMALIZE = "pass {normalize}, the VecNormalize or NormalizeObservation that holds the statistics"


@dataclass(frozen=True)
class Trained:
    net: Any  # a torch module, which may be a Stable-Baselines3 policy
    model: Any = None  # whose `predict` is the truth
    env: VecEnv | None = None
    last_seen: Any = None  # the last observations that reached the net
    last_unnormalized: Any = None  # some that went into its VecNormalize, if it ever had one
    orphaned: bool = False  # It is a policy whose model is gone, so nothing tells what it saw.

    @property
    def rules(self) -> tuple[Rules, ...]:
        """Those that it was trained on, where it or its env tells."""
        if isinstance(self.net, Scorer):
            return as_rules_list(self.net.rules)
        by_env = self.env.get_attr("rules") if self.env and self.env.has_attr("rules") else []
        found = (each for rules in by_env for each in (rules if isinstance(rules, tuple) else [rules]))
        return tuple(dict.fromkeys(each for each in found if isinstance(each, Rules)))


def _uncompiled(thing: Any) -> Any:
    """The module that `torch.compile` has wrapped, or else the thing itself."""
    return dict(thing.named_children()).get(_COMPILED, thing) if isinstance(thing, nn.Module) else thing


def trained_from(thing: object) -> Trained:
    thing = _uncompiled(thing)
    if isinstance(thing, BasePolicy):
        owner = _owner_of(thing)
        return trained_from(owner) if owner else Trained(thing, thing, orphaned=True)
    if isinstance(thing, BaseAlgorithm):
        return Trained(_uncompiled(thing.policy), thing, thing.get_env(), thing._last_obs, thing._last_original_obs)
    if isinstance(thing, nn.Module):
        return Trained(thing)
    raise AgentError(f"cannot save a {type(thing).__name__}: expected a Stable-Baselines3 model or a torch module")


def _owner_of(policy: BasePolicy) -> BaseAlgorithm | None:
    """The model whose policy this is, so that `save(model.policy, ...)` finds the model's wrappers.

    Only the model knows what was done to the observations: a VecNormalize leaves no trace in the policy. The policy has
    no link back, and Stable-Baselines3 keeps no list of its models, so only the garbage collector can find it.
    """
    models = (each for each in gc.get_objects() if BaseAlgorithm in type(each).__mro__)
    return next((model for model in models if _uncompiled(vars(model).get("policy")) is policy), None)


def trained_in_zip(path: Path) -> Trained:
    """This unpickles, and so runs whatever code the file holds."""
    try:
        data, weights, _ = load_from_zip_file(path, device="cpu")
        assert data is not None
        kind = data["policy_class"]
        schedule = [] if issubclass(kind, ARSPolicy) else [lambda _: 0.0]
        policy = kind(data["observation_space"], data["action_space"], *schedule, **data["policy_kwargs"])
        state: Any = weights["policy"]
        policy.load_state_dict({name.replace(f"{_COMPILED}.", ""): each for name, each in state.items()})
    except Exception as error:  # A pickle can fail in any way.
        raise AgentError(f"{path} is not a Stable-Baselines3 model that loads here: {explained(error)}") from None
    return Trained(policy, policy, None, data.get("_last_obs"), data.get("_last_original_obs"))


@dataclass(frozen=True)
class Preprocessing:
    """First the transform; then the steps in order, each a normalizer or a number of frames to stack."""

    transform: Transform | None = None
    steps: tuple[Normalizer | int, ...] = ()

    @property
    def is_needed(self) -> bool:
        return self.transform is not None or bool(self.steps)

    @property
    def frames(self) -> int:
        return next((step for step in self.steps if isinstance(step, int)), 1)

    @property
    def normalizes(self) -> bool:
        return not all(isinstance(step, int) for step in self.steps)

    def transformed(self, observations: Tensor, masks: Tensor) -> Any:
        return observations if self.transform is None else call_with_masks(self.transform, observations, masks)


def call_with_masks(function: Callable[..., Any], observations: object, masks: Tensor) -> Any:
    """The masks are given to a function that needs a second argument, or has one that is named for them."""
    function = _uncompiled(function)
    try:
        parameters = list(inspect.signature(getattr(function, "forward", function)).parameters.values())[1:2]
    except ValueError:  # one of torch's own
        parameters = []
    plain = [each for each in parameters if each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD)]
    wants = any(each.default is each.empty or "mask" in each.name for each in plain)
    return function(observations, masks) if wants else function(observations)


def preprocessing_of(
    trained: Trained, listed: Sequence[Rules], transform: Transform | None, normalize: Normalizer | None,
    frames: int | None,
) -> Preprocessing:  # fmt: skip
    """What the caller gives, and what the model's env shows."""
    if transform is not None and not callable(transform):
        raise AgentError(f"transform must be a function or a torch module, not a {type(transform).__name__}")
    if not isinstance(normalize, VecNormalize | NormalizeObservation | None):
        raise AgentError(f"normalize must be a VecNormalize or NormalizeObservation, not a {type(normalize).__name__}")
    if isinstance(trained.net, Scorer):
        if transform is not None or frames not in (None, 1) or (normalize and getattr(normalize, "norm_obs", True)):
            raise _advice(
                "{net} rebuilds the game from our observations as they are, so it takes no "
                "{transform}, {normalize} or {frames}",
                net=type(trained.net).__name__,
            )
        return Preprocessing()
    wrappers = _vec_wrappers(trained.env)
    normalizer = normalize or _only(wrappers, VecNormalize)
    normalizer = normalizer or (_lone_gym_normalizer(trained.env) if transform is None else None)
    stacker = _only(wrappers, VecFrameStack)
    if frames is None:
        frames = stacker.stacked_obs.n_stack if stacker else 1
    else:
        frames = as_int(frames, "frames", 1, MAX_FRAMES)
    result = Preprocessing(transform, _in_order(trained, normalizer, frames))
    if isinstance(trained.net, BasePolicy):
        _check_nothing_is_missing(trained, listed, result, normalizer)
    return result


def _advice(template: str, **fields: object) -> AgentError:
    """An error that may name the arguments of `save`, which are flags to `sorry convert`."""
    arguments = {name: Setting(name, "") for name in ("transform", "normalize", "frames")}
    return with_fields(AgentError, template, **arguments | fields)


def _vec_wrappers(env: VecEnv | None) -> list[VecEnvWrapper]:
    """Outermost first."""
    return [env, *_vec_wrappers(env.venv)] if isinstance(env, VecEnvWrapper) else []


def _only(wrappers: list[VecEnvWrapper], kind: type) -> Any:
    found = [each for each in wrappers if isinstance(each, kind)]
    if len(found) > 1:
        raise AgentError(f"the model's env is wrapped in {kind.__name__} twice, which a checkpoint cannot hold")
    return found[0] if found else None


def _gym_envs(env: VecEnv | None) -> list[gymnasium.Env[Any, Any]]:
    """Those that live in this process."""
    return env.unwrapped.envs if env and isinstance(env.unwrapped, DummyVecEnv) else []


def _lone_gym_normalizer(env: VecEnv | None) -> GymNormalizer | None:
    """Several envs have several sets of statistics, and none is the model's."""
    envs, changing = _gym_envs(env), []
    layer = envs[0] if len(envs) == 1 else None
    while isinstance(layer, gymnasium.Wrapper):
        changing += [layer] if isinstance(layer, gymnasium.ObservationWrapper) else []
        layer = layer.env
    return changing[0] if len(changing) == 1 and type(changing[0]) is NormalizeObservation else None


def _in_order(trained: Trained, normalizer: Normalizer | None, frames: int) -> tuple[Normalizer | int, ...]:
    stacking = (frames,) if frames > 1 else ()
    if normalizer is None or not getattr(normalizer, "norm_obs", True):
        return stacking
    statistics: Any = normalizer.obs_rms
    counts = [each.count for each in (statistics.values() if isinstance(statistics, dict) else [statistics])]
    if min(counts) < 1 and getattr(trained.model, "num_timesteps", 0):
        raise _advice(f"the model has learned, but its normalizer has seen nothing; {_PASS_NORMALIZE}")
    # Statistics of the shape that the net takes were gathered after the stacking.
    last = normalizer.observation_space.shape == getattr(getattr(trained.net, "observation_space", None), "shape", None)
    return (*stacking, normalizer) if last else (normalizer, *stacking)


def _check_nothing_is_missing(
    trained: Trained, listed: Sequence[Rules], found: Preprocessing, normalizer: Normalizer | None
) -> None:
    env, space = trained.env, trained.net.observation_space
    if env and any(env.env_is_wrapped(gymnasium.ActionWrapper)):
        raise AgentError("the model's env changes its actions, so they are not ours; play it as an object with `act`")
    rules, possible = listed[0], (*listed, *trained.rules)
    untouched = _are_ours(_newest_frame(trained.last_seen, rules, found), possible)
    # A VecNormalize that scaled only the rewards has left our own observations in the model.
    if trained.last_unnormalized is not None and normalizer is None and not untouched:
        raise _advice(f"the model was trained behind VecNormalize, whose statistics it lacks; {_PASS_NORMALIZE}")
    if found.normalizes and untouched:
        raise AgentError(
            "the model last saw our observations as they are, so it was not trained behind this normalizer"
        )
    entered = _newest_frame(trained.last_unnormalized if found.normalizes else trained.last_seen, rules, found)
    if found.transform is not None:
        _check_transform(None if isinstance(normalizer, NormalizeObservation) else env, found)
    elif not isinstance(normalizer, NormalizeObservation):
        if trained.orphaned and not found.steps:
            raise _advice(
                "a policy without its model does not tell what was done to its observations; save the model, or "
                "pass {normalize} or {transform} ({transform}lambda seen: seen says that nothing was done)"
            )
        _check_wrappers(env, found)
        _check_space(space, rules, found, trust_bounds=entered is not None)
        if entered is not None and not _are_ours(entered, possible):
            raise _advice(
                "the model's last observations are not those of {rules}; give the rules that it was trained on or, "
                "if the observations were changed, " + _PASS_TRANSFORM,
                rules=rules_words(listed),
            )


def _check_wrappers(env: VecEnv | None, found: Preprocessing) -> None:
    if env and any(env.env_is_wrapped(NormalizeObservation)):
        raise _advice(f"each of the model's envs normalises in its own way; {_PASS_NORMALIZE} of one of them")
    if env and any(env.env_is_wrapped(gymnasium.ObservationWrapper)):
        raise _advice(f"a wrapper of the model's env changes the observations; {_PASS_TRANSFORM}")
    # With no other step, the model's last observations show whether a wrapper changed them.
    for wrapper in _vec_wrappers(env) if found.steps else ():
        if type(wrapper) not in (*_HARMLESS, VecFrameStack, VecNormalize):
            raise _advice("{wrapper} may change the observations; " + _PASS_TRANSFORM, wrapper=type(wrapper).__name__)


def _check_space(space: gymnasium.Space[Any], rules: Rules, found: Preprocessing, trust_bounds: bool) -> None:
    size = rules.layout.observation_size
    if space.shape != (found.frames * size,):
        stacked, rest = divmod(space.shape[0], size) if space.shape and len(space.shape) == 1 else (0, 1)
        advice = _PASS_TRANSFORM if rest else "if it stacked frames, pass {frames}"
        raise _advice(
            "the model takes observations of shape {shape}, but {rules} has ({size},); " + advice,
            shape=space.shape, rules=rules, size=size, frames=Setting("frames", stacked),
        )  # fmt: skip
    if not (trust_bounds or found.steps or np.array_equal(getattr(space, "high", ()), rules.layout.high)):
        raise _advice("the model's observation space is not that of {rules}; " + _PASS_TRANSFORM, rules=rules)


def _newest_frame(seen: Any, rules: Rules, found: Preprocessing) -> Any:
    return seen[..., -rules.layout.observation_size :] if found.frames > 1 and isinstance(seen, np.ndarray) else seen


def _are_ours(observations: Any, listed: Sequence[Rules]) -> bool:
    return isinstance(observations, np.ndarray) and all(
        any(_is_observation(row, rules) for rules in listed) for row in observations[:64]
    )


def _is_observation(row: Array, rules: Rules) -> bool:
    try:
        return bool(Game.from_observation(rules, row))
    except SorryError:
        return False


def _check_transform(env: VecEnv | None, found: Preprocessing) -> None:
    """Against what the wrappers of an env in this process last made of the same observation."""
    try:
        game = _gym_envs(env)[0].get_wrapper_attr("game")
    except (IndexError, AttributeError, SorryError):  # It is elsewhere, not ours, or was never reset.
        return
    made = found.transformed(
        torch.from_numpy(game.observation()[None]), torch.from_numpy(game.action_mask()[None] != 0)
    )
    wanted: dict[str | None, Array] = env.unwrapped.buf_obs  # type: ignore[union-attr]
    for key, part in (made if isinstance(made, dict) else {None: made}).items():
        own = torch.as_tensor(part).detach().cpu().numpy()[0]
        if key not in wanted or own.shape != wanted[key][0].shape or not np.allclose(own, wanted[key][0], atol=1e-4):
            raise AgentError("the transform does not give what the wrappers of the model's env gave")
