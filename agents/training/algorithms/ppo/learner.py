"""MaskablePPO against a league: the opponents that the recipe names, and snapshots of the learner itself."""

import contextlib
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import torch
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.utils import ConstantSchedule

from sorry_env.internal import AgentLike, StartPositions, for_each
from sorry_env.lowlevel import Array
from sorry_env.sb3 import SorryVecEnv

from ....errors import RecipeError
from ....models.policy import AfterstatePolicy
from ....models.weights import compiled_checkpoint, load_policy
from ....nets import agent_from
from ....store.checkpoints import Checkpoint, Tensors
from ...demonstrations import Demonstrations
from ...learner import Learner, UpdateAbandoned
from ...recipe import Recipe
from . import SB3_COLUMNS, LeagueSettings, PPOSettings, can_foresee
from .callbacks import CallbackRelay
from .model import ForesightPPO

_CRITIC_WEIGHT = 0.25  # in imitation, where a game's result is a noisy target that would drown the choices
_MEMORY = 0.9  # of the record, at each update, because the learner changes
_PRIOR_GAMES = 20


class League:
    """Snapshots get the share `self_play` of the seats. Within each group, those that win more are met more."""

    def __init__(self, named: Sequence[AgentLike], settings: LeagueSettings, par: float) -> None:
        self._named, self._settings, self._par = len(named), settings, par
        self.agents = list(named)
        self.snapshot_steps: list[int] = []
        self.record = np.zeros((len(named), 2))  # games against each, and the learner's wins in them

    def admit(self, snapshot: AgentLike, steps: int) -> None:
        """A full league drops the snapshot that troubles the learner least."""
        if not self._settings.keeps_snapshots:
            return
        if len(self.snapshot_steps) == self._settings.snapshots:
            easiest = int(self._win_rates()[self._named :].argmax())
            del self.snapshot_steps[easiest], self.agents[self._named + easiest]
            self.record = np.delete(self.record, self._named + easiest, axis=0)
        self.agents.append(snapshot)
        self.snapshot_steps.append(steps)
        self.record = np.vstack([self.record, [0, 0]])

    def note(self, games: list[tuple[Array, bool]]) -> None:
        """Each game is its seats' positions in `agents` (negative for the learner), and whether the learner won."""
        self.record *= _MEMORY
        if games:
            owners, won = map(np.array, zip(*games, strict=True))
            met = (owners[:, :, None] == np.arange(len(self.record))).any(axis=1)
            self.record += np.stack([met.sum(axis=0), met[won].sum(axis=0)], axis=1)

    def weights(self) -> Array:
        weights = (1 - self._win_rates()) ** self._settings.focus
        named, snapshots = weights[: self._named], weights[self._named :]
        if not len(snapshots):
            return named / named.sum()
        share = self._settings.self_play
        return np.concatenate([named / named.sum() * (1 - share), snapshots / snapshots.sum() * share])

    def partners(self, named: Sequence[AgentLike]) -> tuple[list[AgentLike | None], list[float]]:
        """With their weights. Snapshots get their share, and the rest goes to the `named` or to the learner itself."""
        others: list[AgentLike | None] = [*named] or [None]
        snapshots = self.agents[self._named :] if self._settings.snapshot_partners else []
        share = self._settings.snapshot_partners if snapshots else 0.0
        weights = [(1 - share) / len(others) for _ in others] + [share / len(snapshots) for _ in snapshots]
        return others + snapshots, weights

    def _win_rates(self) -> Array:
        games, wins = self.record.T
        return (wins + _PRIOR_GAMES * self._par) / (games + _PRIOR_GAMES)


class PPOLearner(Learner):
    def __init__(self, recipe: Recipe, opponents: list[Any]) -> None:
        super().__init__(recipe, opponents)
        rules, ppo = recipe.mixed_rules, recipe.section(PPOSettings)
        self._settings, self._partners = ppo, list[AgentLike]()
        self.league = League(opponents, recipe.section(LeagueSettings), recipe.par)
        self.env = SorryVecEnv(
            rules, ppo.games, opponents, on_illegal="raise", shaping=ppo.shaping, gamma=ppo.gamma,
            miss_penalty=ppo.miss_penalty_in(recipe.rules), threads=recipe.threads,
        )  # fmt: skip
        stock = recipe.net.policy == "mlp"
        options = {"net_arch": list(recipe.net.hidden)} if stock else {"rules": rules, "hidden": recipe.net.hidden}
        self.model = ForesightPPO(
            "MlpPolicy" if stock else AfterstatePolicy,
            self.env,
            policy_kwargs={**options, "optimizer_kwargs": {"eps": 1e-5, "fused": True}},
            device=recipe.device,
            **ppo.sb3_options(),
        )
        self.model.foresight = ppo.foresight * can_foresee(recipe)
        self.model.keep_features()
        if isinstance(self.model.policy, AfterstatePolicy):
            self.model.policy.net.threads = recipe.threads
        self._relay = CallbackRelay([], recipe.steps)
        self.model.set_logger(Logger(None, [self._relay]))
        self.module, self.optimizer = self.model.policy, self.model.policy.optimizer

    def reseed(self) -> None:
        seed = self._seed_now()
        self.model.reseed(seed)
        self.env.seed(seed)
        self.env.set_opponents(self.league.agents, self.league.weights())
        self.env.set_partners(*self.league.partners(self._partners))
        self.model.set_env(self.env, force_reset=True)

    def update(self) -> dict[str, float]:
        model, relay, rate = self.model, self._relay, self._settings.learning_rate * self._remaining()
        model.num_timesteps, model.learning_rate, model.lr_schedule = self.steps, rate, ConstantSchedule(rate)
        model.learn(1, relay, log_interval=None, reset_num_timesteps=False)  # type: ignore[arg-type]
        if relay.stopped:
            raise UpdateAbandoned
        decided: dict[str, Any] = {"opponents": self.league.agents, "partners": self.league.partners(self._partners)[0]}
        for pool, agents in decided.items():
            if list(map(id, getattr(self.env, pool) or [None])) != list(map(id, agents)):
                raise RecipeError(f"a callback changed the {pool}, which the run's league decides; use to_sb3 for that")
        self.steps = model.num_timesteps
        self.league.note(relay.games)
        self.env.set_opponents(self.league.agents, self.league.weights())
        logged = {name.removeprefix("train/"): value for name, value in model.logger.name_to_value.items()}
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
    def calling(self, callbacks: Sequence[BaseCallback], logger: Logger) -> Iterator[None]:
        self.model.keep_features(not callbacks)  # They may read the buffer, and change or copy the net.
        self._relay = CallbackRelay(callbacks, self.recipe.steps)
        logger.output_formats.append(self._relay)
        self.model.set_logger(logger)
        with contextlib.closing(self.env):
            yield
            self._relay.finish()

    def start_games_from(self, positions: StartPositions) -> None:
        SorryVecEnv(self.recipe.mixed_rules, 1, "random", 0, start_positions=positions).reset()  # Faults show now.
        self.env.start_positions = positions

    def play_with(self, partners: Sequence[AgentLike]) -> None:
        self._partners = list(partners)
        self.env.set_partners(partners)  # Faults show now.

    def take_weights(self, checkpoint: Checkpoint) -> None:
        load_policy(self.model.policy, checkpoint)

    def imitation_loss(self, demonstrations: Demonstrations) -> torch.Tensor:
        ppo, device = self._settings, self.model.device
        returns = ppo.gamma**demonstrations.choices_left * demonstrations.returns - ppo.shaping * demonstrations.leads
        observations, actions = (
            torch.as_tensor(each, device=device) for each in (demonstrations.observations, demonstrations.actions)
        )
        masks: Any = demonstrations.masks.view(np.bool_)
        values, log_probs, _ = self.model.policy.evaluate_actions(observations, actions, masks)
        errors = values.flatten() - torch.as_tensor(returns, dtype=torch.float32, device=device)
        return _CRITIC_WEIGHT * errors.square().mean() - log_probs.mean()

    def checkpoint(self) -> Checkpoint:
        return compiled_checkpoint(self.model.policy, self.recipe.rules).trained_on(self.recipe.all_rules)

    def admit(self, snapshot: Checkpoint) -> None:
        self._admit(snapshot, self.steps)

    def _admit(self, snapshot: Checkpoint, steps: int) -> None:
        deterministic = self.recipe.section(LeagueSettings).deterministic
        load = functools.partial(agent_from, snapshot, f"snapshot {steps}", deterministic=deterministic)
        self.league.admit(for_each(self.recipe.all_rules, load), steps)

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
