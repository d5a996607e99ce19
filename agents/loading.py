"""The one way from anything that can choose to an agent."""

import copy
import functools
import inspect
import os
import re
import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

from sorry_env import AgentError, Rules, SorryError
from sorry_env.internal import (
    AgentLike,
    as_agent,
    as_count,
    as_path,
    as_rules,
    can_act,
    explained,
    shown,
    suggest,
    tidy,
)

from .nets import NetAgent, ValueAgent, agent_from
from .players.base import BaseAgent, Wrapper
from .players.baselines import Greedy, Random
from .players.bots import Bot, BotAgent
from .players.program import Program
from .players.search import Expectimax, Rollouts
from .solver import Perfect
from .spec import CodeName, code_name, import_named
from .store import shipped
from .store.checkpoints import SUFFIX, Checkpoint

BEST = f"best{SUFFIX}"
BUILT_IN = {
    "random": "any legal action",
    "greedy": "the most progress now; the yardstick",
    "expert": "a value net that learned by self-play",
    "master": "a stronger net that learned from search; under rules that it was not made for, expert",
    "perfect": "exact play in Classic(players=2, pawns=1 or 2, replace=True)",
}
_SEARCH = re.compile(r"\s*search:(?:(\d[\d.,_]{0,20}(?:e\+?\d{1,2})?):)?(.*)", re.IGNORECASE | re.DOTALL)
PROGRAM_NAME = re.compile(r"\s*cmd:(.*)", re.IGNORECASE | re.DOTALL)


def load(
    name: AgentLike, rules: Rules, seed: int | None = 0, *, deterministic: bool = True, trust: bool = True
) -> BaseAgent:
    """An agent, ready to play.

    Args:
        name: "random", "greedy", "expert", "master" or "perfect"; the path of a checkpoint, or of a run folder for its
            best; "file.py:Name" or "module:name"; "search:NAME" or "search:NODES:NAME" over any of these. Or an
            object: a `Bot` or its class, anything with an `act`, a Stable-Baselines3 model, or a torch module from
            observations to scores.
            A model or module is taken as `save` would store it now, so later training does not change the agent.
            Code may name any such object, or a class or function that makes one from the rules.
        rules: The game that it is to play.
        seed: Serves when `act` is given no seeds.
        deterministic: Whether a policy plays its best action, or samples.
        trust: Whether a name may run code. Pass False for a name that comes from a file or from someone else.

    Raises:
        AgentError: It cannot be found, loaded, or played under these rules.
    """
    rules = as_rules(rules)
    if isinstance(name, os.PathLike):
        return _from_checkpoint(os.fspath(name), rules, seed, deterministic)
    if not isinstance(name, str):
        return _from_object(name, rules, seed, deterministic)
    if names_code(name) and not trust:
        raise AgentError(
            f"{shown(name)} is neither a file nor a built-in agent, but code, which is not run from a file"
        )
    if search := _SEARCH.fullmatch(name):
        if is_search(search[2]):
            raise AgentError(f"{shown(name)} searches over a search; give one search more nodes instead")
        budget = [as_count(search[1], "a search's nodes")] if search[1] else []
        inner = load(search[2], rules, seed, deterministic=deterministic)
        net = inner.inner if isinstance(inner, Wrapper) else inner
        return (
            Expectimax(net, rules, seed, *budget)
            if isinstance(net, ValueAgent)
            else Rollouts(inner, rules, seed, *budget)
        )
    if program := PROGRAM_NAME.fullmatch(name):
        return Program(program[1], rules, seed)
    if is_built_in(name):
        return _built_in(name, rules, seed, deterministic)
    if tidy(name) in BUILT_IN:
        warnings.warn(f"{name} is the run or file of that name here, not the built-in agent", stacklevel=2)
    if code := code_name(name):
        return _FromCode(code, rules, seed, deterministic)
    return _from_checkpoint(name, rules, seed, deterministic)


def _built_in(name: str, rules: Rules, seed: int | None, deterministic: bool) -> BaseAgent:
    if _holds_checkpoint(Path(name.strip())):
        warnings.warn(f"{name} is the built-in agent; for the run or file of that name, write ./{name}", stacklevel=3)
    match tidy(name):
        case "random":
            return Random(rules, "random", seed)
        case "greedy":
            return Greedy(rules, "greedy", seed)
        case "perfect":
            return Perfect(rules, seed)
    return load_shipped(tidy(name), rules, seed, deterministic)


def is_built_in(name: str) -> bool:
    """A run called master kept its name when the built-in agent of that name came."""
    return tidy(name) in BUILT_IN and not (tidy(name) == "master" and _holds_checkpoint(Path(name.strip())))


def load_shipped(name: str, rules: Rules, seed: int | None = 0, deterministic: bool = True) -> NetAgent:
    """One of `shipped.NETS`, whatever lies in the working folder. Its name tells which net plays."""
    name = shipped.best_name(rules) if name == "master" else name
    return agent_from(Checkpoint.read(shipped.net_path(name, rules)), name, rules, seed, deterministic)


def _from_checkpoint(name: str, rules: Rules, seed: int | None, deterministic: bool) -> BaseAgent:
    return _playing(Checkpoint.read(find_checkpoint(name)), name, rules, seed, deterministic)


def _playing(checkpoint: Checkpoint, name: str, rules: Rules, seed: int | None, deterministic: bool) -> BaseAgent:
    agent = agent_from(checkpoint, name, rules, seed, deterministic)
    if checkpoint.rules != rules:
        warnings.warn(f"{name} was trained on {checkpoint.rules}, not on {rules}", stacklevel=4)
    return agent


def _from_object(thing: Any, rules: Rules, seed: int | None, deterministic: bool) -> BaseAgent:
    if can_act(thing):
        agent = as_agent(thing, rules)
        return agent if isinstance(agent, BaseAgent) else Wrapper(agent, rules, seed=seed)
    if _is_bot(thing):
        name = getattr(thing, "name", None) or (thing if isinstance(thing, type) else type(thing)).__name__
        return BotAgent(_bot_maker(thing, rules), rules, str(name), seed)
    if is_model(thing):
        from .models.saving import checkpoint_of  # It loads torch.

        return _playing(checkpoint_of(thing, rules), type(thing).__name__, rules, seed, deterministic)
    if isinstance(thing, type) and hasattr(thing, "act"):
        return _from_object(_made_by(thing, rules), rules, seed, deterministic)
    raise AgentError(
        "an agent is a name, a path, a Bot, a Stable-Baselines3 model, a torch module or an object with an act "
        f"method, not {shown(thing)}"
    )


def _is_bot(thing: object) -> bool:
    return isinstance(thing, Bot) or (isinstance(thing, type) and issubclass(thing, Bot))


def is_model(thing: object) -> bool:
    """Without loading torch: whoever has a model has loaded it."""
    torch = sys.modules.get("torch")
    return bool(torch and any(isinstance(each, torch.nn.Module) for each in (thing, getattr(thing, "policy", None))))


def _bot_maker(bot: Any, rules: Rules) -> Callable[[], Bot]:
    maker = functools.partial(copy.deepcopy, bot)
    if isinstance(bot, type):
        maker = functools.partial(bot) if _takes(bot) else functools.partial(bot, rules)
    try:
        maker()
    except (Exception, SystemExit) as error:
        raise AgentError(f"cannot make a bot for each seat from {shown(bot)}: {explained(error)}") from error
    return maker


def _takes(function: Callable[..., object], *arguments: object) -> bool:
    try:
        inspect.signature(function).bind(*arguments)
    except TypeError:
        return False
    return True


def _made_by(factory: Callable[..., Any], rules: Rules) -> Any:
    return factory(rules) if _takes(factory, rules) else factory()


class _FromCode(Wrapper):
    """It travels to a worker as its name, so what it holds need not be picklable."""

    def __init__(self, code: CodeName, rules: Rules, seed: int | None, deterministic: bool, name: str = "") -> None:
        thing, self.source_digest = import_named(code)
        try:
            is_factory = callable(thing) and not (can_act(thing) or _is_bot(thing) or is_model(thing))
            inner = load(_made_by(thing, rules) if is_factory else thing, rules, seed, deterministic=deterministic)
        except (Exception, SystemExit) as error:
            raise AgentError(f"cannot make the agent {code}: {explained(error)}") from error
        super().__init__(inner, rules, name or str(code), seed)
        self._recipe = code.absolute(), rules, self._seed, deterministic, self.name

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self._recipe


def names_code(name: str) -> bool:
    """Whether loading this name would run code or a program."""
    inner = without_search(name)
    return bool(PROGRAM_NAME.fullmatch(inner) or code_name(inner))


def is_search(name: str) -> bool:
    return bool(_SEARCH.fullmatch(name))


def checkpoints_in(folder: Path) -> list[Path]:
    """A run folder's checkpoints, oldest first."""
    return sorted((folder / "checkpoints").glob(f"*{SUFFIX}"))


def trained_rules(name: str) -> Rules | None:
    """The rules of the checkpoint that a name leads to, if it leads to one."""
    path = path_in(name)
    return Checkpoint.read(find_checkpoint(path)).rules if path else None


def absolute_name(name: str) -> str:
    """The same agent, from any working folder."""
    inner = without_search(name)
    if path_in(name):
        return name.removesuffix(inner) + os.path.abspath(as_path(inner))
    code = None if PROGRAM_NAME.fullmatch(inner) else code_name(inner)
    return name.removesuffix(inner) + str(code.absolute()) if code else name


def without_search(name: str) -> str:
    """The name without any "search:"."""
    while search := _SEARCH.fullmatch(name):
        name = search[2]
    return name


def _exists(name: str) -> bool:
    try:
        return os.path.exists(as_path(name))
    except SorryError:
        return False


def path_in(name: str) -> str | None:
    path = without_search(name)
    return path if not is_built_in(path) and _exists(path) else None


def _checkpoints_of(folder: Path) -> list[Path]:
    best = folder / BEST
    return [best] if best.exists() else checkpoints_in(folder) or sorted(folder.glob(f"step-*{SUFFIX}"))


def _holds_checkpoint(path: Path) -> bool:
    return bool(_checkpoints_of(path)) if path.is_dir() else path.is_file()


def find_checkpoint(name: str) -> Path:
    if not _exists(name):
        raise AgentError(f"{shown(name)} is neither a file nor a built-in agent; {suggest(name, BUILT_IN)}")
    path = as_path(name)
    if path.suffix.lower() == ".py":
        raise AgentError(f"say which bot in {name} is meant, as in {name}:MyBot")
    if not path.is_dir():
        return path
    if not (found := _checkpoints_of(path)):
        advice = "".join(f"; name one of its runs, as in {run}" for run in sorted(path.glob("seed-*"))[:1])
        raise AgentError(f"the folder {path} holds no checkpoint of a training run{advice}")
    return found[-1]
