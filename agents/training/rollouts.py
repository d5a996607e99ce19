"""MaskablePPO as it is, except that an AfterstatePolicy's features are made once and not again in each epoch."""

from typing import Any

import numpy as np
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.buffers import MaskableRolloutBuffer, MaskableRolloutBufferSamples
from stable_baselines3.common.buffers import RolloutBuffer

from sorry_env.lowlevel import Array

from .listing import Listing, joined
from .policy import AfterstatePolicy

MAX_KEPT_STEPS = 2**16  # of a rollout. A step's features take 2 KB in Classic, and ten times that with team hands.


class _ListingBuffer(MaskableRolloutBuffer):
    """Holds each step's Listing in place of its observations and masks."""

    def reset(self) -> None:
        self.obs_shape, self.action_masks = (0,), np.empty((self.buffer_size, self.n_envs, 0))
        self._latest: Listing | None = None
        self._listings: list[Listing] = []
        RolloutBuffer.reset(self)

    def note(self, listing: Listing) -> None:
        """The step's is the first since the last step was added: a callback may ask the policy too."""
        self._latest = self._latest or listing

    def add(self, obs: Array, *arguments: Any, action_masks: Array | None = None) -> None:  # type: ignore[override]
        assert self._latest
        self._listings.append(self._latest)
        self._latest = None
        RolloutBuffer.add(self, obs[:, :0], *arguments)
        if self.full:
            self._listings = [joined(self._listings)]

    @staticmethod
    def swap_and_flatten(arr: Array) -> Array:
        return MaskableRolloutBuffer.swap_and_flatten(arr) if arr.size else arr

    def _get_samples(self, batch_inds: Array, env: object = None) -> MaskableRolloutBufferSamples:  # type: ignore[override]
        game, step = np.divmod(batch_inds, self.buffer_size)
        listing: Any = self._listings[0].take(step * self.n_envs + game)
        columns = (self.actions, self.values, self.log_probs, self.advantages, self.returns)
        actions, values, log_probs, advantages, returns = (self.to_torch(each[batch_inds, 0]) for each in columns)
        return MaskableRolloutBufferSamples(listing, actions, values, log_probs, advantages, returns, listing)


class AfterstatePPO(MaskablePPO):
    policy: AfterstatePolicy

    def _setup_model(self) -> None:
        super()._setup_model()
        if self.n_steps * self.n_envs <= MAX_KEPT_STEPS:
            self._use(_ListingBuffer)

    def keep_observations(self) -> None:
        """Go back to the stock buffer. It gives the same weights, later."""
        self._use(MaskableRolloutBuffer)

    def _use(self, buffer: type[MaskableRolloutBuffer]) -> None:
        self.rollout_buffer = buffer(
            self.n_steps, self.observation_space, self.action_space, self.device,
            gamma=self.gamma, gae_lambda=self.gae_lambda, n_envs=self.n_envs,
        )  # fmt: skip

    def collect_rollouts(self, *arguments: Any, **options: Any) -> bool:
        buffer = self.rollout_buffer
        if isinstance(buffer, _ListingBuffer):
            self.policy._on_listing = buffer.note
        try:
            with self.policy.net.not_learning():
                return super().collect_rollouts(*arguments, **options)
        finally:
            self.policy._on_listing = None
