"""The batched env for TorchRL. It needs the extra `torchrl`, and importing this module loads torch."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from ._play.agents import AgentLike
from ._util.inputs import as_actions, check_keywords, needs_extra
from .adapters.common import checked_options
from .adapters.learner import LearnerGames
from .adapters.learner_env import DEFAULT_SEED, SETTINGS, SeededAtReset, documents_settings
from .engine.records import Array
from .errors import SorryError
from .games.rules import MixedRules

with needs_extra("torchrl"):
    from tensordict import TensorDict
    from torchrl.data import Binary, Bounded, Categorical, Composite, Unbounded
    from torchrl.envs import EnvBase

__all__ = ["SorryTorchEnv"]


class _LegalActions(Categorical):  # type: ignore[misc]
    """Draws legal actions only. A Collector without a policy draws from a clone of the spec, so clones do too."""

    legal: Array | None = None  # the env's masks, which it keeps up to date

    def rand(self, shape: Any = None) -> torch.Tensor:
        if self.legal is None or shape or self.mask is not None:
            return super().rand(shape)
        return (torch.rand(self.legal.shape) + 2 * torch.from_numpy(self.legal)).argmax(dim=1).to(self.device)

    def clone(self) -> Any:
        return self._linked(super().clone())

    def to(self, dest: Any) -> Any:
        return self._linked(super().to(dest))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Categorical) and _plain(self) == _plain(other)

    def _linked(self, spec: Any) -> Any:
        spec.legal = self.legal
        return spec


def _plain(spec: Any) -> Any:
    return Categorical(spec.n, spec.shape, spec.device, spec.dtype, spec.mask)


def _refuse_counts(games: LearnerGames) -> None:
    if games.counts:
        raise SorryError("this env has no infos to put counts in; bonuses work without them")


@documents_settings
class SorryTorchEnv(SeededAtReset, EnvBase):  # type: ignore[misc]
    """Many games of one learner against fixed opponents, as an `EnvBase` with the batch size (num_envs,), on the CPU.

    It gives "observation", float32 of shape (num_envs, observation_size), and "action_mask", bool of shape (num_envs,
    action_count). It takes "action", int64 of shape (num_envs,), and its random actions are legal. "reward",
    "terminated", "truncated" and "done" have the shape (num_envs, 1).

    A step runs from one of the learner's choices to its next. Its seat is drawn anew for each episode, and its reward
    comes at the end. An episode that has ended stays done until it is reset. `reset(options=...)` takes "game", "first"
    and "seat" as the Gymnasium env does, each as one value for all games or as a list.

    Args:
        rules: `Classic`, `TimesTable` or `CardRevenge`; or a list of rules with the same `layout`, from which each
            episode samples one.
        num_envs: How many games, from 1 to 1,000,000.
        opponents: Anything that `sorry_agents.load` takes, such as a name, a path or a model. Given a list, each
            opposing side samples one entry per episode.
        seed: Two envs with the same seed play the same games. They warn about it if either uses the default seed. None
            picks a random seed.
        **options: The settings below. `opponents` and the settings are also attributes that may be changed at any time,
            except for `max_episode_steps` and `threads`. This env has no infos, so it refuses `counts`.

    Raises:
        AgentError: An opponent cannot be loaded.
        SorryError: Another argument is not valid.
    """

    _legal: Array | None = None  # as in a pickle of the first release

    def __init__(
        self, rules: MixedRules, num_envs: int = 512, opponents: AgentLike | Sequence[AgentLike] = "greedy",
        seed: int | None = DEFAULT_SEED, **options: Any,
    ) -> None:  # fmt: skip
        check_keywords(SorryTorchEnv, options, SETTINGS)
        games = LearnerGames(rules, num_envs, opponents, **options)
        _refuse_counts(games)
        super().__init__(device="cpu", batch_size=[games.size])
        self.rules, self._games, layout = games.rules, games, games.table.rules.layout
        size, actions = games.size, layout.action_count
        high = torch.from_numpy(layout.high).repeat(size, 1)
        self.observation_spec = Composite(
            observation=Bounded(torch.zeros_like(high), high, high.shape, dtype=torch.float32),
            action_mask=Binary(actions, (size, actions), dtype=torch.bool),
            shape=(size,),
        )
        self._set_action_spec()
        self.reward_spec = Unbounded((size, 1))
        flags = {name: Categorical(2, (size, 1), dtype=torch.bool) for name in ("done", "terminated", "truncated")}
        self.full_done_spec = Composite(flags, shape=(size,))
        self._keep_seed(seed)

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if self._legal is None:
            self._set_action_spec()

    def close(self, **options: Any) -> None:
        """Close the env. Another may then take its seed without a warning.

        Args:
            **options: Those of `EnvBase.close`.
        """
        super().close(**options)
        self._games.close()
        self._forget_seed()

    def _set_action_spec(self) -> None:
        spec = _LegalActions(self._games.table.rules.layout.action_count, self.batch_size)
        spec.legal = self._legal = self._games.masks().view(np.bool_)
        self.action_spec = spec

    def _set_seed(self, seed: int | None) -> None:
        """Takes effect when all games are next reset."""
        self._keep_seed(seed)

    def _reset(self, tensordict: Any = None, options: dict[str, Any] | None = None, **others: Any) -> Any:
        if others:
            raise SorryError(f"reset takes no {next(iter(others))}; for a seed, call set_seed first")
        size, chosen = self._games.size, None if tensordict is None else tensordict.get("_reset", None)
        rows = np.arange(size) if chosen is None else np.flatnonzero(chosen.cpu().numpy())
        self._reset_games(rows, checked_options(options))
        return self._show()

    def _step(self, tensordict: Any) -> Any:
        games, chosen = self._games, tensordict.get("_step", None)
        _refuse_counts(games)
        rows = np.arange(games.size) if chosen is None else np.flatnonzero(chosen.cpu().numpy())
        games.step(as_actions(tensordict["action"].cpu().numpy(), games.size)[rows], rows)
        rewards = np.zeros(games.size, np.float32)
        rewards[rows] = games.episodes["reward"][rows]
        return self._show(reward=rewards)

    def _show(self, **columns: Array) -> Any:
        """A game that has ended stays done until it is reset."""
        terminated, truncated = map(self._games.field, ("terminated", "truncated"))
        columns |= {"done": terminated | truncated, "terminated": terminated, "truncated": truncated}
        masks = self._games.masks().view(np.bool_)
        if self._legal is not None:
            self._legal[:] = masks
        arrays = {name: column[:, None] for name, column in columns.items()}
        arrays |= {"observation": self._games.observe(), "action_mask": masks}
        return TensorDict({name: torch.from_numpy(array) for name, array in arrays.items()}, self.batch_size, "cpu")
