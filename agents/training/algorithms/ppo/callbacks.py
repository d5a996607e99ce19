"""Stable-Baselines3 callbacks in a run, which calls `learn` once for each update."""

import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np
from stable_baselines3.common.callbacks import BaseCallback, CallbackList
from stable_baselines3.common.logger import KVWriter

from sorry_env.lowlevel import Array


class CallbackRelay(BaseCallback, KVWriter):
    """Shows a user's callbacks one long `learn`, and collects what happens in each update.

    Attributes:
        games: For each that ended, who was met and whether the learner won.
        recorded: The numbers that the callbacks gave the logger.
        stopped: Whether one of them returned False.
    """

    def __init__(self, callbacks: Sequence[BaseCallback], total_steps: int) -> None:
        super().__init__()
        self._users, self._total_steps, self._begun = CallbackList(list(callbacks)), total_steps, False
        self.games: list[tuple[Array, bool]] = []
        self.recorded: dict[str, float] = {}
        self.stopped = False

    def finish(self) -> None:
        if self._begun:
            self._users.on_training_end()

    def write(self, key_values: dict[str, Any], key_excluded: dict[str, tuple[str, ...]], step: int = 0) -> None:
        for name, value in key_values.items():
            if isinstance(value, numbers.Real) and not name.startswith("train/"):
                self.recorded[name if "/" in name else f"custom/{name}"] = float(value)

    def _on_training_start(self) -> None:
        self.games, self.recorded = [], {}
        self.model._total_timesteps = self._total_steps
        if not self._begun:
            self._begun = True
            self._users.init_callback(self.model)
            self._users.on_training_start(self.locals | {"total_timesteps": self._total_steps}, self.globals)

    def _on_rollout_start(self) -> None:
        self._users.on_rollout_start()

    def update_child_locals(self, locals_: dict[str, Any]) -> None:
        self._users.update_locals(locals_)

    def _on_step(self) -> bool:
        ended = (self.locals["infos"][row] for row in np.flatnonzero(self.locals["dones"]))
        self.games += [(info["opponents"], info["is_success"]) for info in ended]
        self.stopped = not self._users.on_step()
        return not self.stopped

    def _on_rollout_end(self) -> None:
        self._users.on_rollout_end()
