"""MaskablePPO against a league."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import Logger

from sorry_env import Agent
from sorry_env.lowlevel import Array
from sorry_env.sb3 import SorryVecEnv

from ..checkpoints import Checkpoint, Tensors
from ..nets import agent_from
from .export import checkpoint_of
from .league import League
from .learner import Learner
from .policy import AfterstatePolicy
from .recipe import Recipe


class _Outcomes(BaseCallback):
    """Collects who was met in each game that ends, and whether the learner won."""

    def __init__(self) -> None:
        super().__init__()
        self.games: list[tuple[Array, bool]] = []

    def _on_step(self) -> bool:
        ended = (self.locals["infos"][row] for row in np.flatnonzero(self.locals["dones"]))
        self.games += [(info["opponents"], info["is_success"]) for info in ended]
        return True


class PPOLearner(Learner):
    def __init__(self, recipe: Recipe, named: list[Agent]) -> None:
        super().__init__(recipe)
        rules, ppo = recipe.rules, recipe.ppo
        self.league = League(named, recipe.league, rules.sides)
        self.env = SorryVecEnv(
            rules, ppo.games, named, on_illegal="raise", shaping=ppo.shaping, gamma=ppo.gamma,
            miss_penalty=ppo.miss_penalty,
        )  # fmt: skip
        stock = recipe.net.policy == "mlp"
        options = {"net_arch": list(recipe.net.hidden)} if stock else {"rules": rules, "hidden": recipe.net.hidden}
        self.model = MaskablePPO(
            "MlpPolicy" if stock else AfterstatePolicy,
            self.env,
            learning_rate=lambda _: ppo.learning_rate * self._remaining(),
            n_steps=ppo.horizon,
            batch_size=ppo.minibatch,
            n_epochs=ppo.epochs,
            gamma=ppo.gamma,
            gae_lambda=ppo.gae_lambda,
            clip_range=ppo.clip_range,
            ent_coef=ppo.entropy,
            policy_kwargs={**options, "optimizer_kwargs": {"eps": 1e-5, "fused": True}},
            device=recipe.device,
        )
        self.model.set_logger(Logger(None, []))
        self.module, self.optimizer = self.model.policy, self.model.policy.optimizer

    def reseed(self) -> None:
        seed = self._seed_now()
        torch.manual_seed(seed)
        np.random.seed(seed % 2**32)  # SB3 shuffles with the global generator.
        self.env.seed(seed)
        self.env.set_opponents(self.league.agents, self.league.weights())
        self.model._last_obs = None  # makes it begin new games

    def update(self) -> dict[str, float]:
        outcomes, before = _Outcomes(), self.model.num_timesteps
        self.model.learn(1, outcomes, log_interval=None, reset_num_timesteps=False)  # type: ignore[arg-type]
        self.steps += self.model.num_timesteps - before
        self.league.note(outcomes.games)
        self.env.set_opponents(self.league.agents, self.league.weights())
        logged = self.model.logger.name_to_value
        return {
            "games": len(outcomes.games),
            "wins": sum(won for _, won in outcomes.games),
            "loss": float(logged["train/value_loss"]),
            "entropy": -float(logged["train/entropy_loss"]),
        }

    def checkpoint(self) -> Checkpoint:
        return checkpoint_of(self.model.policy, self.recipe.rules)

    def admit(self, snapshot: Checkpoint) -> None:
        self.league.admit(agent_from(snapshot, f"snapshot {self.steps}", self.recipe.rules), self.steps)

    def state(self) -> tuple[dict[str, Any], Tensors]:
        header, tensors = super().state()
        return {**header, "snapshots": self.league.snapshot_steps}, {**tensors, "league": self.league.record}

    def restore(self, header: dict[str, Any], tensors: Tensors, snapshot_at: Callable[[int], Checkpoint]) -> None:
        super().restore(header, tensors, snapshot_at)
        for steps in header["snapshots"]:
            self.league.admit(agent_from(snapshot_at(steps), f"snapshot {steps}", self.recipe.rules), steps)
        record = tensors["league"]
        sound = record.shape == self.league.record.shape and 0 <= record.min() <= record.max() < 2**53
        if not sound or (record[:, 1] > record[:, 0]).any():
            raise ValueError("the league's record does not fit its opponents")
        self.league.record[:] = record
