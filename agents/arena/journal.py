"""A folder of finished chunks, from which an interrupted tournament goes on."""

import dataclasses
import json
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from sorry_env import AgentError, SorryError
from sorry_env.internal import check_writable, listed, parse_json, printable, read_text, shown, write_atomically

from ..store.checkpoints import SUFFIX, read_tensors, write_tensors
from .outcomes import Incident, Outcomes, array_kinds
from .plan import Plan

_PLAN, _CHUNK = "sorry-arena-journal", "sorry-arena-chunk"
# An older journal's identity lacks these.
_NEWER_NAMES = ("agents' digests", "time limit for checkpoints", "limit of failures for checkpoints")
_CHECKED_GAMES = 32  # of each agent's
_FORFEIT_ARRAYS = {"forfeits", "moves"}  # A chunk without a forfeit leaves these out.


class _Header(msgspec.Struct):
    first: int
    withdrawn: list[int] = []
    incidents: list[Incident] = []
    actions: list[list[int]] = []


def _plan_in(folder: Path) -> dict[str, Any] | None:
    file = folder / "plan.json"
    return parse_json(read_text(file, SorryError), str(file), _PLAN, 1, SorryError) if file.exists() else None


def seed_in(folder: Path) -> Any:
    """That of the tournament in the folder; None if there is none."""
    return (_plan_in(folder) or {}).get("seed")


class Journal:
    """`identity` is what is known to decide the games. A folder that holds another tournament is refused."""

    def __init__(self, folder: Path, plan: Plan, identity: dict[str, Any]) -> None:
        self._folder, self._plan, self._names = folder, plan, identity["list of agents"]
        identity = json.loads(json.dumps(identity))
        if found := _plan_in(folder):
            self._check_identity({name: identity[name] for name in _NEWER_NAMES} | found, identity)
            check_writable(folder / "plan.json")
        elif folder.exists() and (not folder.is_dir() or listed(folder)):
            raise SorryError(f"{folder} exists and is not a tournament's journal")
        else:
            folder.mkdir(parents=True, exist_ok=True)
            write_atomically(folder / "plan.json", json.dumps({"format": _PLAN, "version": 1, **identity}, indent=2))

    def read(self, first: int) -> Outcomes | None:
        """None if the chunk was never finished, or is damaged: then it is played again."""
        plan = self._plan
        games = len(plan.chunk_at(first)) * plan.block_games
        blank = Outcomes.blank(plan.rules, games, plan.agents, plan.counts, plan.random_moves)
        try:
            content, tensors = read_tensors(self._path(first), _CHUNK)
            header = msgspec.convert(content, _Header)
        except (AgentError, msgspec.ValidationError):
            return None
        if header.first != first or tensors.keys() ^ blank.arrays() not in (set(), _FORFEIT_ARRAYS):
            return None
        lists = {"withdrawn": header.withdrawn, "incidents": header.incidents, "actions": header.actions}
        outcomes = dataclasses.replace(blank, **tensors, **lists)  # type: ignore[arg-type]
        return outcomes if self._fits(outcomes, games) else None

    def write(self, first: int, outcomes: Outcomes) -> None:
        header = msgspec.to_builtins(_Header(first, outcomes.withdrawn, outcomes.incidents, outcomes.actions))
        left_out = set() if outcomes.forfeits.any() else _FORFEIT_ARRAYS
        arrays = {name: values for name, values in outcomes.arrays().items() if name not in left_out}
        write_tensors(self._path(first), _CHUNK, header, arrays)

    def samples(self) -> list[tuple[int, Outcomes]]:
        """Enough of the stored chunks to have some games of every agent that has any."""
        plan, samples = self._plan, []
        wanted = np.full(plan.agents, _CHECKED_GAMES)
        stems = (path.stem.removeprefix("block-") for path in self._folder.glob(f"block-*{SUFFIX}"))
        for first in sorted(int(stem) for stem in stems if stem.isdecimal() and int(stem) in plan.chunks):
            playing = plan.members[plan.lineups_of(plan.chunk_at(first))]
            if (wanted[playing] > 0).any() and (stored := self.read(first)):
                samples.append((first, stored))
                played = ~stored.by_the_clock()
                np.subtract.at(wanted, playing, played.reshape(len(playing), -1).sum(axis=1, keepdims=True))
                wanted[stored.withdrawn] = 0
        return samples

    def compare(self, first: int, stored: Outcomes, again: Outcomes) -> None:
        """Refuse the journal if its games do not repeat. Those that the clock decided need not."""
        differs = (stored.winners != again.winners) | (stored.turns != again.turns)
        differs |= ((stored.scores != again.scores) | (stored.forfeits != again.forfeits)).any(axis=1)
        differs &= ~(stored.by_the_clock() | again.by_the_clock())
        if differs.any():
            agents = np.unique(self._plan.seating(self._plan.chunk_at(first)).owners[differs.argmax()])
            raise SorryError(
                f"{self._folder} holds another tournament: its games do not repeat, so "
                f"{' or '.join(printable(self._names[agent]) for agent in agents)} has changed, or does not take its "
                "randomness from its seeds; use a new journal"
            )

    def _check_identity(self, found: dict[str, Any], identity: dict[str, Any]) -> None:
        for name, value in identity.items():
            if (old := found.get(name)) == value:
                continue
            reason = f"its setting for {name} is {old}, not {value}"
            if name.startswith("agents'") and isinstance(old, list) and len(old) == len(value):
                changed = [agent for agent, was, now in zip(self._names, old, value, strict=True) if was != now]
                reason = f"the {name.split()[1]} of {shown(changed)[1:].removesuffix(']')} have changed"
            raise SorryError(printable(f"{self._folder} holds another tournament: {reason}"))

    def _fits(self, outcomes: Outcomes, games: int) -> bool:
        agents, rules = self._plan.agents, self._plan.rules
        for name, kind in array_kinds(rules, games, agents, self._plan.counts, self._plan.random_moves).items():
            values = getattr(outcomes, name)
            if (values.dtype.kind, values.shape) != (np.dtype(kind.dtype).kind, kind.shape):
                return False
            if not kind.lowest <= values.min() <= values.max() <= kind.highest:
                return False
        forfeited = outcomes.forfeits.any(axis=1)
        return (
            bool(np.all(outcomes.turns[(outcomes.winners < 0) & ~forfeited] == rules.max_turns))
            and bool(np.all(outcomes.winners[forfeited] < 0))
            and all(0 <= agent < agents for agent in outcomes.withdrawn)
            and all(0 <= each.agent < agents and 0 <= each.row < games for each in outcomes.incidents)
        )

    def _path(self, first: int) -> Path:
        return self._folder / f"block-{first:09}{SUFFIX}"
