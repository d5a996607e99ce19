"""An agent that stands for another."""

from typing import Any

from numpy.typing import ArrayLike

from sorry_env import Agent, Rules
from sorry_env._agents import name_of
from sorry_env._episodes import Episodes
from sorry_env._inputs import as_actions
from sorry_env.lowlevel import NO_ROW, Array, has_memory

from ..compiled.choices import Choices
from .base import BaseAgent, episodes_keyword

_PASSED_ON = ("deterministic", "digest", "notes")


class Wrapper(BaseAgent):
    """Passes all on to `inner`, which needs no more than an `act`."""

    def __init__(self, inner: Agent, rules: Rules, name: str | None = None, seed: int | None = 0) -> None:
        super().__init__(rules, name or name_of(inner), seed)
        self.inner: Any = inner
        self.has_memory = has_memory(inner)
        vars(self).update({each: getattr(inner, each) for each in _PASSED_ON if hasattr(inner, each)})

    def probabilities(self, observations: ArrayLike, masks: ArrayLike) -> Array:
        return getattr(self.inner, "probabilities", super().probabilities)(observations, masks)

    def values(self, observations: ArrayLike, masks: ArrayLike) -> Array:
        return getattr(self.inner, "values", super().values)(observations, masks)

    def forget(self, episode_id: int) -> None:
        getattr(self.inner, "forget", super().forget)(episode_id)

    def _choose(self, choices: Choices, out: Array) -> int:
        out[:] = as_actions(self.inner.act(choices.observations, choices.masks, choices.seeds), len(out))
        return NO_ROW

    def _choose_remembering(self, choices: Choices, episodes: Episodes | None) -> ArrayLike:
        episodes = episodes if isinstance(self.inner, BaseAgent) else self._needed(episodes)
        return self.inner.act(choices.observations, choices.masks, choices.seeds, **episodes_keyword(episodes))
