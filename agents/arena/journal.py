"""A folder of finished chunks, from which an interrupted tournament goes on."""

import dataclasses
import json
from pathlib import Path
from typing import Any

from sorry_env import AgentError, SorryError
from sorry_env._inputs import parse_json, read_text
from sorry_env.core.files import write_atomically

from ..checkpoints import SUFFIX, read_tensors, write_tensors
from .play import Outcomes

_PLAN, _CHUNK = "sorry-arena-journal", "sorry-arena-chunk"


class Journal:
    """`identity` is all that decides the games. A folder that holds another tournament is refused."""

    def __init__(self, folder: Path, identity: dict[str, Any]) -> None:
        self._folder = folder
        plan = folder / "plan.json"
        identity = json.loads(json.dumps(identity))
        if plan.exists():
            found = parse_json(read_text(plan, SorryError), str(plan), _PLAN, 1, SorryError)
            for name, value in identity.items():
                if found.get(name) != value:
                    raise SorryError(f"{folder} holds another tournament: its {name} is {found.get(name)}, not {value}")
        elif folder.exists() and not (folder.is_dir() and all(path.suffix == ".draft" for path in folder.iterdir())):
            raise SorryError(f"{folder} exists and is not a tournament's journal")
        else:
            folder.mkdir(parents=True, exist_ok=True)
            write_atomically(plan, json.dumps({"format": _PLAN, "version": 1, **identity}, indent=2))

    def read(self, first: int) -> Outcomes | None:
        """None if the chunk was never finished, or is damaged: then it is played again."""
        try:
            header, tensors = read_tensors(self._path(first), _CHUNK)
            return Outcomes(**tensors) if header.get("first") == first else None
        except (AgentError, TypeError):
            return None

    def write(self, first: int, outcomes: Outcomes) -> None:
        write_tensors(self._path(first), _CHUNK, {"first": first}, dataclasses.asdict(outcomes))

    def _path(self, first: int) -> Path:
        return self._folder / f"block-{first:09}{SUFFIX}"
