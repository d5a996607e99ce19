"""A folder of finished chunks, from which an interrupted tournament goes on."""

import dataclasses
import json
from pathlib import Path
from typing import Any

import numpy as np

from sorry_env import AgentError, SorryError
from sorry_env._files import write_atomically
from sorry_env._inputs import parse_json, read_text

from ..checkpoints import SUFFIX, read_tensors, write_tensors
from .plan import Plan
from .play import Outcomes

_PLAN, _CHUNK = "sorry-arena-journal", "sorry-arena-chunk"


class Journal:
    """`identity` is all that decides the games. A folder that holds another tournament is refused."""

    def __init__(self, folder: Path, plan: Plan, identity: dict[str, Any]) -> None:
        self._folder, self._plan = folder, plan
        file = folder / "plan.json"
        identity = json.loads(json.dumps(identity))
        if file.exists():
            found = parse_json(read_text(file, SorryError), str(file), _PLAN, 1, SorryError)
            for name, value in identity.items():
                if found.get(name) != value:
                    raise SorryError(f"{folder} holds another tournament: its {name} is {found.get(name)}, not {value}")
        elif folder.exists() and not (folder.is_dir() and all(path.suffix == ".draft" for path in folder.iterdir())):
            raise SorryError(f"{folder} exists and is not a tournament's journal")
        else:
            folder.mkdir(parents=True, exist_ok=True)
            write_atomically(file, json.dumps({"format": _PLAN, "version": 1, **identity}, indent=2))

    def read(self, first: int) -> Outcomes | None:
        """None if the chunk was never finished, or is damaged: then it is played again."""
        try:
            header, tensors = read_tensors(self._path(first), _CHUNK)
            outcomes = Outcomes(**tensors)
        except (AgentError, TypeError):
            return None
        return outcomes if header.get("first") == first and self._fits(outcomes, first) else None

    def write(self, first: int, outcomes: Outcomes) -> None:
        write_tensors(self._path(first), _CHUNK, {"first": first}, dataclasses.asdict(outcomes))

    def _fits(self, outcomes: Outcomes, first: int) -> bool:
        plan, rules = self._plan, self._plan.rules
        games, most = len(plan.chunk_at(first)) * plan.block_games, 2**53
        allowed = [  # kind of number, shape, lowest and highest
            (outcomes.winners, "i", (games,), -1, rules.sides - 1),
            (outcomes.turns, "i", (games,), 0, rules.max_turns),
            (outcomes.scores, "i", (games, rules.sides), 0, most),
            (outcomes.luck, "f", (games, rules.sides), -most, most),
            (outcomes.decisions, "i", (plan.agents,), 0, most),
            (outcomes.seconds, "f", (plan.agents,), 0, most),
        ]
        return all(
            (values.dtype.kind, values.shape) == (kind, shape) and low <= values.min() and values.max() <= high
            for values, kind, shape, low, high in allowed
        ) and bool(np.all(outcomes.turns[outcomes.winners < 0] == rules.max_turns))

    def _path(self, first: int) -> Path:
        return self._folder / f"block-{first:09}{SUFFIX}"
