"""MaskablePPO against a league."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.utils import ConstantSchedule

from sorry_env import Agent
from sorry_env.sb3 import SorryVecEnv

from ...models.policy import AfterstatePolicy
from ...models.weights import checkpoint_of, load_policy
from ...nets import agent_from
from ...store.checkpoints import Checkpoint, Tensors
from ..callbacks import Relay
from ..folder import SB3_COLUMNS
from ..imitation import Lessons
from ..recipe import Recipe, RecipeError
from ..settings import PPO
from ..starts import StartPositions
from .afterstate_ppo import AfterstatePPO
from .league import League
from .learner import Learner, UpdateAbandoned

_CRITIC_WEIGHT = 0.25  # in imitation, where a game's result is a noisy target that would drown the choices


def sb3_options(ppo: PPO) -> dict[str, Any]:
    return {
        "n_steps": ppo.horizon, "batch_size": ppo.minibatch, "n_epochs": ppo.epochs, "gamma": ppo.gamma,
        "gae_lambda": ppo.gae_lambda, "clip_range": ppo.clip_range, "ent_coef": ppo.entropy,
    }  # fmt: skip


class PPOLearner(Learner):
    def __init__(self, recipe: Recipe, named: list[Agent]) -> None:
        super().__init__(recipe)
        rules, ppo = recipe.rules, recipe.ppo
        self.league = League(named, recipe.league, rules.sides)
        self.env = SorryVecEnv(
            rules, ppo.games, named, on_illegal="raise", shaping=ppo.shaping, gamma=ppo.gamma,
            miss_penalty=ppo.miss_penalty, threads=recipe.threads,
        )  # fmt: skip
        stock = recipe.net.policy == "mlp"
        options = {"net_arch": list(recipe.net.hidden)} if stock else {"rules": rules, "hidden": recipe.net.hidden}
        self.model = (MaskablePPO if stock else AfterstatePPO)(
            "MlpPolicy" if stock else AfterstatePolicy,
            self.env,
            policy_kwargs={**options, "optimizer_kwargs": {"eps": 1e-5, "fused": True}},
            device=recipe.device,
            **sb3_options(ppo),
        )
        if isinstance(self.model, AfterstatePPO):
            self.model.policy.net.threads = recipe.threads
            self.model.foresight = ppo.foresight * recipe.can_foresee
        self._relay = Relay([], recipe.steps)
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
        model, relay, rate = self.model, self._relay, self.recipe.ppo.learning_rate * self._remaining()
        model.num_timesteps, model.learning_rate, model.lr_schedule = self.steps, rate, ConstantSchedule(rate)
        model.learn(1, relay, log_interval=None, reset_num_timesteps=False)  # type: ignore[arg-type]
        if relay.stopped:
            raise UpdateAbandoned
        if list(map(id, self.env._games.opponents)) != list(map(id, self.league.agents)):
            raise RecipeError("a callback changed the opponents, which the run's league decides; use to_sb3 for that")
        self.steps = model.num_timesteps
        self.league.note(relay.games)
        self.env.set_opponents(self.league.agents, self.league.weights())
        logged = {name.removeprefix("train/"): value for name, value in model.logger.name_to_value.items()}
        model.logger.dump(self.steps)
        return {
            **relay.recorded,
            **{name: float(logged[name]) for name in SB3_COLUMNS},
            "games": len(relay.games),
            "wins": sum(won for _, won in relay.games),
            "loss": float(logged["value_loss"]),
            "entropy": -float(logged["entropy_loss"]),
            "total_loss": float(logged["loss"]),
            "learning_rate": rate,
        }

    @contextlib.contextmanager
    def calling(self, callbacks: Sequence[BaseCallback]) -> Iterator[None]:
        if callbacks and isinstance(self.model, AfterstatePPO):  # They may read the buffer.
            self.model.keep_observations()
        self._relay = Relay(callbacks, self.recipe.steps)
        self.model.set_logger(Logger(None, [self._relay]))
        yield
        self._relay.finish()

    def start_games_from(self, positions: StartPositions) -> None:
        SorryVecEnv(self.recipe.rules, 1, "random", 0, start_positions=positions).reset()  # Faults show now.
        self.env.start_positions = positions

    def take_weights(self, checkpoint: Checkpoint) -> None:
        load_policy(self.model.policy, checkpoint)

    def imitation_loss(self, lessons: Lessons) -> torch.Tensor:
        ppo, device = self.recipe.ppo, self.model.device
        returns = ppo.gamma**lessons.choices_left * lessons.returns - ppo.shaping * lessons.leads
        observations, actions = (
            torch.as_tensor(each, device=device) for each in (lessons.observations, lessons.actions)
        )
        masks: Any = lessons.masks.view(np.bool_)
        values, log_probs, _ = self.model.policy.evaluate_actions(observations, actions, masks)
        errors = values.flatten() - torch.as_tensor(returns, dtype=torch.float32, device=device)
        return _CRITIC_WEIGHT * errors.square().mean() - log_probs.mean()

    def checkpoint(self) -> Checkpoint:
        return checkpoint_of(self.model.policy, self.recipe.rules)

    def admit(self, snapshot: Checkpoint) -> None:
        self._admit(snapshot, self.steps)

    def _admit(self, snapshot: Checkpoint, steps: int) -> None:
        rules, deterministic = self.recipe.rules, self.recipe.league.deterministic
        self.league.admit(agent_from(snapshot, f"snapshot {steps}", rules, deterministic=deterministic), steps)

    def state(self) -> tuple[dict[str, Any], Tensors]:
        header, tensors = super().state()
        return {**header, "snapshots": self.league.snapshot_steps}, {**tensors, "league": self.league.record}

    def restore(self, header: dict[str, Any], tensors: Tensors, snapshot_at: Callable[[int], Checkpoint]) -> None:
        super().restore(header, tensors, snapshot_at)
        for steps in header["snapshots"]:
            self._admit(snapshot_at(steps), steps)
        record = tensors["league"]
        sound = record.shape == self.league.record.shape and 0 <= record.min() <= record.max() < 2**53
        if not sound or (record[:, 1] > record[:, 0]).any():
            raise ValueError("the league's record does not fit its opponents")
        self.league.record[:] = record
