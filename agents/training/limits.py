"""What a recipe asks of the machine, and settings that would not do what they say. All is checked before any work."""

import contextlib
import itertools
import os
import warnings
from collections.abc import Collection, Iterator
from pathlib import Path

import numpy as np
import torch

from sorry_env.internal import answer_count, board

from ..compiled.net import feature_shape
from ..errors import RecipeError
from ..spec import holds_decisions
from ..store.checkpoints import MAX_BYTES
from .recipe import ALGORITHMS, Recipe, flat, former_defaults

_FLOAT = 4
_SAVED_COPIES = 3  # of each weight: itself and Adam's two moments
_LIVE_COPIES = 10  # those, the gradient, and two more of the three while they are written
_LOG_BYTES = 10**8  # left in the resume file for the log, which grows
_CGROUP_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def check_file_size(recipe: Recipe) -> None:
    size = _weight_count(recipe) * _FLOAT * _SAVED_COPIES
    if size > MAX_BYTES - _LOG_BYTES:
        raise RecipeError(
            f"net.hidden = {list(recipe.net.hidden)} would need {size / 1e9:.2f} GB to resume from, and the limit "
            f"is {(MAX_BYTES - _LOG_BYTES) / 1e9:g} GB; choose a smaller net"
        )


def check_memory(recipe: Recipe) -> None:
    needs = _memory_needs(recipe)
    if not has_room(sum(needs.values())):
        raise RecipeError(
            f"this recipe needs about {sum(needs.values()) / 1e9:.1f} GB of memory, which is more than this process "
            f"may have; lower {max(needs, key=needs.__getitem__)}"
        )


@contextlib.contextmanager
def explaining_memory(recipe: Recipe) -> Iterator[None]:
    """For what the estimate missed."""
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        if not isinstance(error, MemoryError | torch.OutOfMemoryError) and "allocate memory" not in str(error):
            raise
        needs = _memory_needs(recipe)
        raise RecipeError(f"memory ran out; free some, or lower {max(needs, key=needs.__getitem__)}") from None


def check_device(device: str) -> None:
    try:
        torch.zeros(1, device=device).cpu()
    except (RuntimeError, AssertionError, ImportError) as error:
        raise RecipeError(f"the device {device!r} cannot be used: {str(error).splitlines()[0][:200]}") from None


def warn_of_settings(recipe: Recipe, given: Collection[str]) -> None:
    """About each that was `given`, or is not at its default, and has no effect; and about those that are risky."""
    defaults, former, settings = flat(Recipe().to_dict()), former_defaults(), flat(recipe.to_dict()).items()
    changed = [key for key, value in settings if key in given or value not in (defaults.get(key), former.get(key))]
    for reason, ignored in _ignored(recipe).items():
        if keys := [key for key in changed if key in ignored or key.partition(".")[0] in ignored]:
            warnings.warn(f"{', '.join(keys)} {'is' if len(keys) == 1 else 'are'} ignored: {reason}", stacklevel=4)
    for risk in recipe.method.risks(recipe):
        warnings.warn(risk, stacklevel=4)


def _ignored(recipe: Recipe) -> dict[str, list[str]]:
    """Settings and sections that do nothing in this recipe, by the reason."""
    own, reason = recipe.method, f"the algorithm is {recipe.algorithm}"
    others = [kind.heading() for each in ALGORITHMS.values() for kind in each.sections if kind not in own.sections]
    ignored = {reason: [], **own.ignored_settings(recipe)}
    ignored[reason] += others + ["opponents", "start_positions"] * (not own.plays_opponents)
    return ignored | {
        "there is no init": ["imitation"] * (not recipe.init),
        "all choices in the file are imitated": ["imitation.choices"] * holds_decisions(recipe.init),
        "evaluation.challengers is 0": ["evaluation.challenge_games"] * (not recipe.evaluation.challengers),
        "evaluation.games is 0": ["evaluation.challengers"] * (not recipe.evaluation.games),
    }


def _weight_count(recipe: Recipe) -> int:
    layout, hidden = recipe.rules.layout, recipe.net.hidden
    if recipe.net.policy == "mlp":  # an actor and a critic
        nets = [(layout.observation_size, *hidden, outputs) for outputs in (layout.action_count, 1)]
    else:
        features, ways = feature_shape(recipe.rules, recipe.net.policy == "tactical")
        nets = [(features + ways * board.geometry.PLACES, *hidden, 4 + answer_count(recipe.rules))]
    return sum((inputs + 1) * outputs for net in nets for inputs, outputs in itertools.pairwise(net))


def _memory_needs(recipe: Recipe) -> dict[str, int]:
    """In bytes, by the settings that decide each part."""
    layout, units = recipe.rules.layout, sum(recipe.net.hidden)
    # Each unit is held before and after its activation, and has a gradient.
    position = 3 * _FLOAT * (2 * units + 2 * layout.action_count if recipe.net.policy == "mlp" else units)
    needs = {"net.hidden": _weight_count(recipe) * _FLOAT * _LIVE_COPIES} | recipe.method.memory_needs(recipe, position)
    if recipe.init and not holds_decisions(recipe.init):
        needs["imitation.choices"] = imitation_bytes(recipe, recipe.imitation.choices)
    return needs


def imitation_bytes(recipe: Recipe, choices: int) -> int:
    """The memory to imitate this many choices. Observations and masks are held twice while the parts are joined."""
    layout = recipe.rules.layout
    return 2 * choices * (layout.observation_size * _FLOAT + layout.action_count)


def has_room(size: int) -> bool:
    limits = []
    with contextlib.suppress(AttributeError, ValueError, OSError):  # Windows has no sysconf.
        limits.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    for file in _CGROUP_LIMITS:
        with contextlib.suppress(ValueError, OSError):
            limits.append(int(Path(file).read_text()))
    try:
        np.empty(size, np.uint8)  # Never touched, so this only asks whether a ulimit allows it.
    except MemoryError:
        return False
    return all(size <= limit for limit in limits if limit > 0)
