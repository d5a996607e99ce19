"""The learner's opponents: those that the recipe names, and snapshots of the learner itself."""

import numpy as np

from sorry_env import Agent
from sorry_env.lowlevel import Array

from ..settings import League as Settings

_MEMORY = 0.9  # of the record, at each update, because the learner changes
_PRIOR_GAMES = 20


class League:
    """Snapshots get the share `self_play` of the seats. Within each group, those that win more are met more."""

    def __init__(self, named: list[Agent], settings: Settings, sides: int) -> None:
        self._named, self._settings, self._par = len(named), settings, 1 / sides
        self.agents = list(named)
        self.snapshot_steps: list[int] = []
        self.record = np.zeros((len(named), 2))  # games against each, and the learner's wins in them

    def admit(self, snapshot: Agent, steps: int) -> None:
        """A full league drops the snapshot that troubles the learner least."""
        if not self._settings.self_play:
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

    def _win_rates(self) -> Array:
        games, wins = self.record.T
        return (wins + _PRIOR_GAMES * self._par) / (games + _PRIOR_GAMES)
