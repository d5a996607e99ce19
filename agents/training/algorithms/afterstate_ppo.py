"""MaskablePPO for an AfterstatePolicy. Its features are made once, not in each epoch, and its scores can learn to
foresee the return."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.buffers import MaskableRolloutBuffer, MaskableRolloutBufferSamples
from stable_baselines3.common.buffers import RolloutBuffer
from stable_baselines3.common.callbacks import BaseCallback, CallbackList
from stable_baselines3.common.vec_env import VecEnv

from sorry_env.lowlevel import Array

from ...models.features import Listing, joined
from ...models.policy import AfterstatePolicy

MAX_KEPT_STEPS = 2**16  # of a rollout. A step's features take 2 KB in Classic, and ten times that with team hands.


class _Buffer(MaskableRolloutBuffer):
    """Given `unshaping`, a minibatch's returns come twice: for the critic, and without shaping for the scores.

    Shaping takes off the lead before the move, which the position after it does not show.
    """

    unshaping: Array | None = None  # by step and game

    def _get_samples(self, batch_inds: Array, env: object = None) -> MaskableRolloutBufferSamples:  # type: ignore[override]
        samples = self._samples(batch_inds)
        if self.unshaping is None:
            return samples
        game, step = np.divmod(batch_inds, self.buffer_size)
        unshaped = samples.returns + self.to_torch(self.unshaping[step, game])
        return samples._replace(returns=torch.cat([samples.returns, unshaped]))

    def _samples(self, batch_inds: Array) -> MaskableRolloutBufferSamples:
        return super()._get_samples(batch_inds)


class _ListingBuffer(_Buffer):
    """Holds each step's Listing in place of its observations and masks."""

    def reset(self) -> None:
        self.obs_shape, self.action_masks = (0,), np.empty((self.buffer_size, self.n_envs, 0))
        self._listings: list[Listing] = []
        RolloutBuffer.reset(self)

    def keep(self, listing: Listing) -> Listing:
        """That of the step that is added next."""
        self._listings.append(listing)
        return listing

    def add(self, obs: Array, *arguments: Any, action_masks: Array | None = None) -> None:  # type: ignore[override]
        assert len(self._listings) == self.pos + 1
        RolloutBuffer.add(self, obs[:, :0], *arguments)
        if self.full:
            self._listings = [joined(self._listings)]

    @staticmethod
    def swap_and_flatten(arr: Array) -> Array:
        return MaskableRolloutBuffer.swap_and_flatten(arr) if arr.size else arr

    def _samples(self, batch_inds: Array) -> MaskableRolloutBufferSamples:
        game, step = np.divmod(batch_inds, self.buffer_size)
        listing: Any = self._listings[0].take(step * self.n_envs + game)
        columns = (self.actions, self.values, self.log_probs, self.advantages, self.returns)
        actions, values, log_probs, advantages, returns = (self.to_torch(each[batch_inds, 0]) for each in columns)
        return MaskableRolloutBufferSamples(listing, actions, values, log_probs, advantages, returns, listing)


class _Potentials(BaseCallback):
    """Notes the env's potentials before each step of a rollout."""

    def _on_rollout_start(self) -> None:
        self.by_step: list[Array] = []
        self._on_step()

    def _on_step(self) -> bool:
        self.by_step.append(self.training_env.unwrapped._games.potentials())  # type: ignore[attr-defined]
        return True


class AfterstatePPO(MaskablePPO):
    policy: AfterstatePolicy
    rollout_buffer: _Buffer
    foresight = 0.0

    def _setup_model(self) -> None:
        super()._setup_model()
        self._use(_ListingBuffer if self.n_steps * self.n_envs <= MAX_KEPT_STEPS else _Buffer)

    def keep_observations(self) -> None:
        """Go back to the stock buffer's contents. They give the same weights, later."""
        self._use(_Buffer)

    def _use(self, buffer: type[_Buffer]) -> None:
        self.rollout_buffer = buffer(
            self.n_steps, self.observation_space, self.action_space, self.device,
            gamma=self.gamma, gae_lambda=self.gae_lambda, n_envs=self.n_envs,
        )  # fmt: skip

    def collect_rollouts(
        self, env: VecEnv, callback: BaseCallback, rollout_buffer: RolloutBuffer, n_rollout_steps: int,
        use_masking: bool = True,
    ) -> bool:  # fmt: skip
        buffer, policy, potentials = self.rollout_buffer, self.policy, _Potentials()
        fixed_weights: AbstractContextManager[None] = nullcontext()
        if isinstance(buffer, _ListingBuffer):  # So no callback of a user is there to change or copy the net.
            # The policy fetches the masks itself, for SB3 would stack them row by row.
            masks = env.unwrapped.action_masks  # type: ignore[attr-defined]
            policy._list_unmasked = lambda obs: buffer.keep(policy._listing(obs, masks()))
            use_masking, fixed_weights = False, policy.net.not_learning()
        if self.foresight:
            callback = CallbackList([callback, potentials])
            callback.init_callback(self)
        try:
            with fixed_weights:
                whole = super().collect_rollouts(env, callback, rollout_buffer, n_rollout_steps, use_masking)
        finally:
            policy._list_unmasked = None
        buffer.unshaping = np.array(potentials.by_step, np.float32) if self.foresight else None
        return whole

    def _update_info_buffer(self, infos: list[dict[str, Any]], dones: Array | None = None) -> None:
        """Only a game that ended has any, and SB3 would look through all."""
        ended = np.flatnonzero(np.asarray(dones))
        super()._update_info_buffer([infos[row] for row in ended], np.ones(len(ended), np.bool_))

    def train(self) -> None:
        """`vf_coef` is put back, for a model that a callback saves is loaded as plain MaskablePPO."""
        plain = self.vf_coef
        self.vf_coef, self.policy._foreseeing = plain + self.foresight, self.foresight > 0
        try:
            super().train()
        finally:
            self.vf_coef, self.policy._foreseeing = plain, False
