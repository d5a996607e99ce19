"""Any other net, as an ONNX graph.

"graph" takes `observations`, boolean `masks` and, if the net remembers, `memory`, which is zeros when an episode
begins. It gives a score for each action, and then the next memory. An optional "value_graph" gives the values.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax

from sorry_env import AgentError
from sorry_env.internal import NO_ROW, Episodes, check_row, has_partners
from sorry_env.lowlevel import Array, action_buffer

from ..compiled.choices import Choices, select
from ..players.base import choices_from
from ..store.checkpoints import Checkpoint
from .base import NetAgent, register_architecture
from .graph import Graph

MAX_MEMORY = 10**6  # numbers for one seat


@register_architecture
class OnnxAgent(NetAgent):
    """A side has one memory, because a learner plays both seats of its team in one episode."""

    architecture = "onnx"

    def _build(self, checkpoint: Checkpoint) -> None:
        self._graph = self._read_graph(checkpoint, "graph")
        self._critic = self._read_graph(checkpoint, "value_graph") if "value_graph" in checkpoint.tensors else None
        self.has_memory = "memory" in self._graph.inputs
        self._memory_size = (self._graph.inputs.get("memory") or [0])[-1]
        if not (isinstance(self._memory_size, int) and 0 <= self._memory_size <= MAX_MEMORY):
            raise AgentError(f"{self.name} cannot be used: its memory must have a fixed size of {MAX_MEMORY:,} at most")
        self._memories: dict[int, dict[int, Array]] = {}  # by episode, and by each seat that has chosen

    def _read_graph(self, checkpoint: Checkpoint, name: str) -> Graph:
        try:
            return Graph(checkpoint.tensors.get(name, np.empty(0)).tobytes())
        except AgentError as error:
            raise AgentError(f"{self.name} cannot be used: {error}") from None

    def probabilities(self, observations: ArrayLike, masks: ArrayLike, episodes: Episodes | None = None) -> Array:
        """A net with memory needs the `episodes`. Asking leaves its memory as it is."""
        if not self.has_memory:
            return super().probabilities(observations, masks)
        choices = choices_from(self.rules, observations, masks)
        memory = self._recall(self._needed(self._checked_episodes(episodes, choices)))
        return softmax(np.where(choices.masks != 0, self._run(choices, memory=memory)[0], -np.inf), axis=1)

    def values(self, observations: ArrayLike, masks: ArrayLike) -> Array:
        if not self._critic:
            return super().values(observations, masks)
        choices = choices_from(self.rules, observations, masks)
        return self._critic.run(observations=choices.observations, masks=choices.masks != 0)[0]

    def forget(self, episode_id: int) -> None:
        self._memories.pop(episode_id, None)

    def _score(self, choices: Choices, scores: Array) -> int:
        if len(scores):
            scores[:] = self._run(choices)[0]
        return NO_ROW

    def _choose_remembering(self, choices: Choices, episodes: Episodes | None) -> Array:
        episodes, actions = self._needed(episodes), np.empty(len(choices.masks), np.int64)
        if not len(actions):
            return actions
        scores, memories = self._run(choices, memory=self._recall(episodes))
        legal = action_buffer(self.rules)
        check_row(
            self.rules, select(scores.astype(float), choices.masks, choices.seeds, self._temperature, legal, actions)
        )
        has_teams = has_partners(self.rules)
        for episode, seat, memory in zip(episodes.ids.tolist(), episodes.seats.tolist(), memories, strict=True):
            seats = self._memories.setdefault(episode, {})
            seats[seat] = memory.copy()
            if has_teams:
                seats.update(dict.fromkeys(self._teammates(seats, seat), seats[seat]))
        return actions

    def _teammates(self, seats: dict[int, Array], seat: int) -> list[int]:
        sides = self.rules.side_of_seat
        return [other for other in seats if other != seat and sides[other] == sides[seat]]

    def _recall(self, episodes: Episodes) -> Array:
        memories = np.zeros((len(episodes.ids), self._memory_size), np.float32)
        rows = zip(episodes.ids.tolist(), episodes.seats.tolist(), episodes.new.tolist(), strict=True)
        for row, (episode, seat, new) in enumerate(rows):
            seats = self._memories.get(episode, {})
            if not new and seat not in seats:
                raise AgentError(f"{self.name} was asked in the middle of a game whose beginning it has not seen")
            if not new:
                memories[row] = seats[seat]
            elif seat not in seats and (teammates := self._teammates(seats, seat)):
                memories[row] = seats[teammates[0]]
        return memories

    def _run(self, choices: Choices, **memory: Array) -> list[Array]:
        masks = choices.masks != 0
        outputs = self._graph.run(observations=choices.observations, masks=masks, **memory)
        shapes = [masks.shape, *(each.shape for each in memory.values())]
        if [getattr(each, "shape", None) for each in outputs] != shapes or any(each.dtype != "f4" for each in outputs):
            raise AgentError(
                f"{self.name} cannot be used: its graph does not give 32-bit floats of the shapes {shapes}"
            )
        if np.isnan(outputs[0].max()) and np.isnan(outputs[0][masks]).any():
            raise AgentError(f"{self.name} gives a legal action a score that is not a number")
        return outputs
