"""Stable-Baselines3 callbacks in a run, which calls `learn` once for each update."""

import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np
from stable_baselines3.common.callbacks import BaseCallback, CallbackList
from stable_baselines3.common.logger import KVWriter

from sorry_env.lowlevel import Array

from ...tensorboard import tag_of
from .model import ForesightPPO

_ROLLOUT_NAMES = ("rollout/ep_rew_mean", "rollout/ep_len_mean", "rollout/success_rate")
_TIME_NAMES = ("time/iterations", "time/fps", "time/time_elapsed", "time/total_timesteps")


class CallbackRelay(BaseCallback, KVWriter):
    """Shows a user's callbacks one long `learn`, and collects what happens in each update.

    Attributes:
        games: For each that ended, who was met and whether the learner won.
        recorded: The numbers that the callbacks gave the logger.
        stopped: Whether one of them returned False.
    """

    model: ForesightPPO

    def __init__(self, callbacks: Sequence[BaseCallback], total_steps: int) -> None:
        super().__init__()
        self._users, self._total_steps = CallbackList(list(callbacks)), total_steps
        self._start: tuple[float, int] | None = None  # the time and the count of steps
        self._iterations = 0
        self._dumped: dict[str, float] = {}
        self._not_theirs: set[str] = set()
        self.games: list[tuple[Array, bool]] = []
        self.recorded: dict[str, float] = {}
        self.stopped = False

    def finish(self) -> None:
        if self._start:
            self._users.on_training_end()

    def write(self, key_values: dict[str, Any], key_excluded: dict[str, tuple[str, ...]], step: int = 0) -> None:
        self._dumped = {name: float(value) for name, value in key_values.items() if isinstance(value, numbers.Real)}
        self.recorded |= {tag_of(name): value for name, value in self._dumped.items() if name not in self._not_theirs}

    def _on_training_start(self) -> None:
        first = self._start is None
        self._start = self._start or (self.model.start_time, self.num_timesteps)
        self.model.act_as_one_learn(*self._start, self._total_steps)
        self.games, self.recorded = [], {}
        self._not_theirs = {*self.logger.name_to_value, *_ROLLOUT_NAMES, *_TIME_NAMES}
        if first:
            self._users.init_callback(self.model)
            whole = {"total_timesteps": self._total_steps, "log_interval": 1, "callback": self._users}
            self._users.on_training_start(self.locals | whole, self.globals)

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
        self._iterations += 1
        self.model.note_progress()
        self.model.dump_logs(self._iterations)
        # A dump empties the logger, so in a plain `learn` no callback ever sees these.
        for name in self._dumped.keys() & _ROLLOUT_NAMES:
            self.logger.record(name, self._dumped[name], exclude="tensorboard")
