"""PPO's update, written out. Stable-Baselines3 collects the rollouts, so its callbacks see what they know."""

import contextlib
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.buffers import MaskableRolloutBuffer
from stable_baselines3.common.buffers import RolloutBuffer
from stable_baselines3.common.callbacks import BaseCallback, CallbackList
from stable_baselines3.common.utils import explained_variance, update_learning_rate
from stable_baselines3.common.vec_env import VecEnv
from torch import Tensor
from torch.nn.functional import mse_loss

from sorry_env.internal import games_of
from sorry_env.lowlevel import Array

from ....models.features import MoveFeatures, features_of, joined
from ....models.policy import AfterstatePolicy, evaluate_moves
from ....models.torch_state import DrawingFrom

MAX_KEPT_STEPS = 2**16  # of a rollout. A step's features take 2 KB in Classic, and ten times that with team hands.
_LOGITS_FOR_RETURN = 50.0  # With foresight, a move whose return is 0.02 better is e times as likely.


class _Minibatch(NamedTuple):
    observations: Any  # or their features
    masks: Any
    actions: Tensor
    old_values: Tensor
    old_log_probs: Tensor
    advantages: Tensor
    returns: Tensor
    unshaped_returns: Tensor  # Shaping takes off the lead before the move, which the position after it does not show.


class ForesightPPO(MaskablePPO):
    """MaskablePPO in which the score of the move that was played can also learn to foresee the return."""

    policy: Any  # an AfterstatePolicy, or a stock one
    rollout_buffer: MaskableRolloutBuffer
    batch_size: int
    foresight = 0.0

    def _setup_model(self) -> None:
        super()._setup_model()
        self._sampler, self._shuffler = torch.Generator(self.device), np.random.RandomState()

    def _excluded_save_params(self) -> list[str]:
        return [*super()._excluded_save_params(), "_sampler", "_shuffler"]

    def reseed(self, seed: int) -> None:
        """Actions and minibatches come from generators of the model's own, so no other code can change them."""
        self._sampler.manual_seed(seed)
        self._shuffler.seed(seed % 2**32)

    def act_as_one_learn(self, start_time: float, start_steps: int, total_steps: int) -> None:
        """Take up the counters of a `learn` that began then and there, in place of those of the present call."""
        self.start_time, self._num_timesteps_at_start, self._total_timesteps = start_time, start_steps, total_steps
        self._n_updates = self._n_updates or start_steps // (self.n_steps * self.n_envs) * self.n_epochs
        self.note_progress()

    def note_progress(self) -> None:
        self._update_current_progress_remaining(self.num_timesteps, self._total_timesteps)

    def loss(self, batch: _Minibatch, clip_range: float) -> tuple[Tensor, dict[str, Tensor]]:
        """And its parts, by their names in the log."""
        played = batch.observations, batch.actions.long(), batch.masks
        if self.foresight:
            values, log_probs, entropies, scores = evaluate_moves(self.policy, *played)
        else:
            values, log_probs, entropies = self.policy.evaluate_actions(*played)

        advantages = batch.advantages
        if self.normalize_advantage:
            advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
        log_ratios = log_probs - batch.old_log_probs
        ratios = log_ratios.exp()
        policy_loss = -torch.min(advantages * ratios, advantages * ratios.clamp(1 - clip_range, 1 + clip_range)).mean()

        values = values.flatten()
        if callable(self.clip_range_vf):
            limit = self.clip_range_vf(self._current_progress_remaining)
            values = batch.old_values + (values - batch.old_values).clamp(-limit, limit)
        value_loss = mse_loss(batch.returns, values)
        if self.foresight:  # The critic and the scores share the value loss, whose weight grows by `foresight`.
            value_loss = (value_loss + mse_loss(batch.unshaped_returns, scores / _LOGITS_FOR_RETURN)) / 2

        entropy_loss = -entropies.mean()
        loss = policy_loss + self.ent_coef * entropy_loss + (self.vf_coef + self.foresight) * value_loss

        with torch.no_grad():
            return loss, {
                "policy_gradient_loss": policy_loss,
                "value_loss": value_loss,
                "entropy_loss": entropy_loss,
                "approx_kl": (ratios - 1 - log_ratios).mean(),
                "clip_fraction": ((ratios - 1).abs() > clip_range).float().mean(),
            }

    def train(self) -> None:
        self.note_progress()
        policy, buffer, remaining = self.policy, self.rollout_buffer, self._current_progress_remaining
        rate, clip_range = self.lr_schedule(remaining), self.clip_range(remaining)  # type: ignore[operator]
        policy.set_training_mode(True)
        update_learning_rate(policy.optimizer, rate)
        logged, strayed = defaultdict[str, list[float]](list), False
        for _ in range(self.n_epochs):
            logged["approx_kl"].clear()  # As in SB3, the log has the last epoch's.
            self._n_updates += 1
            for batch in self._minibatches():
                loss, parts = self.loss(batch, clip_range)
                for name, part in parts.items():
                    logged[name].append(part.item())
                if strayed := self.target_kl is not None and logged["approx_kl"][-1] > 1.5 * self.target_kl:
                    break
                policy.optimizer.zero_grad()
                loss.backward()
                torch.nn.utils.clip_grad_norm_(policy.parameters(), self.max_grad_norm)
                policy.optimizer.step()
            if strayed:
                break
        figures = {name: np.mean(values) for name, values in logged.items()} | {
            "loss": loss.item(), "learning_rate": rate, "clip_range": clip_range, "n_updates": self._n_updates,
            "explained_variance": explained_variance(buffer.values.flatten(), buffer.returns.flatten()),
        }  # fmt: skip
        for name, figure in figures.items():
            self.logger.record(f"train/{name}", figure)
        if callable(self.clip_range_vf):
            self.logger.record("train/clip_range_vf", self.clip_range_vf(remaining))

    def _minibatches(self) -> Iterator[_Minibatch]:
        """Of one epoch, shuffled as Stable-Baselines3 does it."""
        buffer, order = self.rollout_buffer, self._shuffler.permutation(self.n_steps * self.n_envs)
        unshaped = buffer.returns + self._potentials
        columns = buffer.actions[..., 0], buffer.values, buffer.log_probs, buffer.advantages, buffer.returns, unshaped
        games, steps = np.divmod(order, self.n_steps)
        shuffled = buffer.to_torch(np.stack(columns, dtype=np.float32)[:, steps, games].copy(order="C"), copy=False)
        for first in range(0, len(order), self.batch_size):
            rows = slice(first, first + self.batch_size)
            game, step = games[rows], steps[rows]
            if isinstance(buffer, _FeatureBuffer):
                seen: Any = buffer.features.take(step * self.n_envs + game), None
            else:
                seen = (buffer.to_torch(each[step, game]) for each in (buffer.observations, buffer.action_masks))
            yield _Minibatch(*seen, *shuffled[:, rows])

    def keep_features(self, wanted: bool = True) -> None:
        """Whether to make an afterstate policy's features once, not in each epoch. The weights come out the same."""
        keeps = wanted and isinstance(self.policy, AfterstatePolicy) and self.n_steps * self.n_envs <= MAX_KEPT_STEPS
        self.rollout_buffer = (_FeatureBuffer if keeps else MaskableRolloutBuffer)(
            self.n_steps, self.observation_space, self.action_space, self.device,
            gamma=self.gamma, gae_lambda=self.gae_lambda, n_envs=self.n_envs,
        )  # fmt: skip

    def collect_rollouts(
        self, env: VecEnv, callback: BaseCallback, rollout_buffer: RolloutBuffer, n_rollout_steps: int,
        use_masking: bool = True,
    ) -> bool:  # fmt: skip
        potentials = _Potentials()
        with contextlib.ExitStack() as stack:
            sampling = stack.enter_context(contextlib.closing(_OwnSampling(self._sampler)))
            callback = CallbackList([callback, *[potentials] * bool(self.foresight), sampling])
            callback.init_callback(self)
            if isinstance(rollout_buffer, _FeatureBuffer):
                stack.enter_context(rollout_buffer.fed_by(self.policy, env))
                use_masking = False  # SB3 would stack the masks row by row.
            whole = super().collect_rollouts(env, callback, rollout_buffer, n_rollout_steps, use_masking)
        self._potentials = np.array(potentials.by_step[:-1] if self.foresight else 0, np.float32)
        return whole


class _OwnSampling(BaseCallback):
    """Makes the rollout's calls of the policy draw from a generator. It comes after any callback that calls it too."""

    def __init__(self, generator: torch.Generator) -> None:
        super().__init__()
        self._drawing, self._until_answered = DrawingFrom(generator), contextlib.ExitStack()

    def close(self) -> None:
        self._until_answered.close()

    def _on_rollout_start(self) -> None:
        self._draw_until_answered()

    def _on_step(self) -> bool:
        if self.n_calls < self.locals["n_rollout_steps"]:
            self._draw_until_answered()
        return True

    def _draw_until_answered(self) -> None:
        """The rollout's next deed is to call the policy."""
        self._until_answered.enter_context(self.model.policy.register_forward_hook(lambda *_: self.close()))
        self._until_answered.enter_context(self._drawing)


class _Potentials(BaseCallback):
    """Notes the env's potentials before each step of a rollout."""

    def _on_rollout_start(self) -> None:
        self.by_step: list[Array] = []
        self._on_step()

    def _on_step(self) -> bool:
        self.by_step.append(games_of(self.training_env).potentials())
        return True


class _FeatureBuffer(MaskableRolloutBuffer):
    """Holds the features of each step in place of its observations and masks."""

    features: MoveFeatures

    def reset(self) -> None:
        self.obs_shape = (0,)
        RolloutBuffer.reset(self)

    def add(self, obs: Array, *arguments: Any, action_masks: Array | None = None) -> None:  # type: ignore[override]
        RolloutBuffer.add(self, obs[:, :0], *arguments)

    @contextlib.contextmanager
    def fed_by(self, policy: Any, env: Any) -> Iterator[None]:
        """Within this, the policy is given features for the env's observations, and they are kept."""
        by_step: list[MoveFeatures] = []

        def to_features(_: object, arguments: tuple[Tensor]) -> tuple[MoveFeatures]:
            by_step.append(features_of(policy.rules, arguments[0].cpu(), env.action_masks(), policy.net.threads))
            return (by_step[-1],)

        with policy.register_forward_pre_hook(to_features), policy.net.not_learning():
            yield
        self.features = joined(by_step)
