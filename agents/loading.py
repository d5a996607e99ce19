"""From a name or a path to an agent."""

import os
import re
import warnings
from pathlib import Path

from sorry_env import AgentError, Rules
from sorry_env._inputs import shown, suggest, tidy
from sorry_env.rules import as_rules

from .checkpoints import SUFFIX, Checkpoint
from .nets import ValueAgent, agent_from
from .players.base import BaseAgent
from .players.baselines import Greedy, Random
from .players.search import Expectimax, Rollouts
from .shipped import expert_path
from .solver import Perfect

BEST = f"best{SUFFIX}"
BUILT_IN = {
    "random": "any legal action",
    "greedy": "the most progress now; the yardstick",
    "expert": "a value net that learned by self-play",
    "perfect": "exact play in Classic(players=2, pawns=1 or 2, replace=True)",
}
_SEARCH = re.compile(r"\s*search:(?:(\d{1,12}):)?(.*)", re.IGNORECASE | re.DOTALL)


def load(name: str | os.PathLike[str], rules: Rules, seed: int | None = 0, *, deterministic: bool = True) -> BaseAgent:
    """A built-in agent, a checkpoint, or a run folder's best checkpoint, ready to play under `rules`.

    "search:NAME" and "search:NODES:NAME" look ahead with any of these. A policy plays its best action, unless
    `deterministic` is false. `seed` serves when `act` is given no seeds.
    """
    rules = as_rules(rules)
    if not isinstance(name, str | os.PathLike):
        raise AgentError(f"an agent's name or path is text, not {shown(name)}")
    if isinstance(name, str) and (search := _SEARCH.fullmatch(name)):
        if is_search(search[2]):
            raise AgentError(f"{shown(name)} searches over a search; give one search more nodes instead")
        inner = load(search[2], rules, seed, deterministic=deterministic)
        budget = [int(search[1])] if search[1] else []
        return (
            Expectimax(inner, rules, seed, *budget)
            if isinstance(inner, ValueAgent)
            else Rollouts(inner, rules, seed, *budget)
        )
    match tidy(name) if isinstance(name, str) else None:
        case "random":
            return Random("random", rules, seed)
        case "greedy":
            return Greedy("greedy", rules, seed)
        case "perfect":
            return Perfect(rules, seed)
        case "expert":
            return agent_from(Checkpoint.read(expert_path(rules)), "expert", rules, seed, deterministic)
    checkpoint = Checkpoint.read(_find(os.fspath(name)))
    agent = agent_from(checkpoint, os.fspath(name), rules, seed, deterministic)
    if checkpoint.rules != rules:
        warnings.warn(f"{name} was trained on {checkpoint.rules}, not on {rules}", stacklevel=2)
    return agent


def is_search(name: str) -> bool:
    return bool(_SEARCH.fullmatch(name))


def checkpoints_in(folder: Path) -> list[Path]:
    """A run folder's checkpoints, oldest first."""
    return sorted((folder / "checkpoints").glob(f"*{SUFFIX}"))


def trained_rules(name: str) -> Rules | None:
    """The rules of the checkpoint that a name leads to, if it leads to one."""
    path = _path_in(name)
    return Checkpoint.read(_find(path)).rules if path else None


def absolute_name(name: str) -> str:
    """The same agent, from any working folder."""
    path = _path_in(name)
    return name.removesuffix(path) + os.path.abspath(_expanded(path)) if path else name


def _expanded(name: str) -> str:
    return os.path.expanduser(name.strip())


def _path_in(name: str) -> str | None:
    search = _SEARCH.fullmatch(name)
    path = search[2] if search else name
    return path if tidy(path) not in BUILT_IN and os.path.exists(_expanded(path)) else None


def _find(name: str) -> Path:
    if not os.path.exists(_expanded(name)):
        raise AgentError(f"{shown(name)} is neither a file nor a built-in agent; {suggest(name, BUILT_IN)}")
    path = Path(_expanded(name))
    if not path.is_dir():
        return path
    found = [path / BEST] if (path / BEST).exists() else checkpoints_in(path) or sorted(path.glob(f"step-*{SUFFIX}"))
    if not found:
        raise AgentError(f"the folder {path} holds no checkpoint of a training run")
    return found[-1]
