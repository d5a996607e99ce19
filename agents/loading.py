"""The one way from anything that can choose to an agent."""

from __future__ import annotations

import copy
import functools
import os
import sys
import warnings
from collections.abc import Callable
from typing import Any

from sorry_env import AgentError, Rules
from sorry_env.internal import AgentLike, as_agent, as_rules, can_act, explained, members_of, rules_words, shown, tidy

from .errors import OtherRulesWarning
from .nets import NetAgent, ValueAgent, agent_from
from .players.base import BaseAgent, Wrapper, given_name, unwrapped
from .players.baselines import Greedy, Random
from .players.bots import Bot, BotAgent, takes
from .players.program import Program
from .players.search import Expectimax, Rollouts
from .players.team import Team, TeamAgent, check_has_partners
from .solver import Perfect
from .spec import BUILT_IN, AgentSpec, Kind, find_checkpoint, holds_checkpoint, parse
from .store import shipped
from .store.checkpoints import Checkpoint
from .user_code import CodeName, import_named


def load(
    name: AgentLike, rules: Rules, seed: int | None = 0, *, deterministic: bool = True, trust: bool = True
) -> BaseAgent:
    """An agent, ready to play.

    Args:
        name: "random", "greedy", "expert", "master" or "perfect"; the path of a checkpoint, or of a run folder for its
            best; "file.py:Name" or "module:name"; "search:NAME" or "search:NODES:NAME" over any of these;
            "team:NAME+NAME". Or an object: a `Bot` or its class, a `Team`, anything with an `act`, a Stable-Baselines3
            model, or a torch module from observations to scores.
            A model or module is copied as `save` would store it now, so later training does not change the agent.
            "file.py:Name" and "module:name" may name any such object, or a class or function that makes one from the
            rules.
        rules: The game that it is to play.
        seed: Seeds the agent's random choices when `act` is called without seeds.
        deterministic: Whether a policy plays its best action, or samples.
        trust: Whether a name may run code. Pass False for a name that comes from a file or from someone else.

    Raises:
        AgentError: It cannot be found, loaded, or played under these rules.
    """
    rules = as_rules(rules)
    if isinstance(name, os.PathLike):
        return _from_checkpoint(os.fspath(name), rules, seed, deterministic)
    if isinstance(name, Team):
        check_has_partners(rules, name.name)
        first, second = (load(each, rules, seed, deterministic=deterministic, trust=trust) for each in name.members)
        return TeamAgent(first, second, rules, seed)
    if not isinstance(name, str):
        return _from_object(name, rules, seed, deterministic)
    spec = parse(name)
    if spec.runs_code and not trust:
        raise AgentError(
            f"{shown(name)} is neither a file nor a built-in agent, but code, which is not run from a file"
        )
    return load_spec(spec, rules, seed, deterministic)


def load_spec(spec: AgentSpec, rules: Rules, seed: int | None = 0, deterministic: bool = True) -> BaseAgent:
    if spec.search:
        budget = [] if (nodes := spec.nodes()) is None else [nodes]
        inner = load_spec(spec.without_search(), rules, seed, deterministic)
        if isinstance(net := unwrapped(inner), ValueAgent):
            return Expectimax(net, rules, seed, *budget)
        return Rollouts(inner, rules, seed, *budget)
    if spec.members:
        check_has_partners(rules, str(spec))
        first, second = (load_spec(member, rules, seed, deterministic) for member in spec.members)
        return TeamAgent(first, second, rules, seed)
    if spec.kind is Kind.PROGRAM:
        return Program(spec.command, rules, seed)
    if spec.code:
        return _FromCode(spec.code, rules, seed, deterministic)
    if spec.built_in:
        if holds_checkpoint(spec.name):
            warnings.warn(
                f"{spec} is the built-in agent; for the run or file of that name, write ./{spec}", stacklevel=3
            )
        return _built_in(spec.built_in, rules, seed, deterministic)
    if tidy(spec.name) in BUILT_IN:
        warnings.warn(f"{spec} is the run or file of that name here, not the built-in agent", stacklevel=3)
    return _playing(Checkpoint.read(find_checkpoint(spec.name)), spec.name, rules, seed, deterministic)


def _built_in(name: str, rules: Rules, seed: int | None, deterministic: bool) -> BaseAgent:
    match name:
        case "random":
            return Random(rules, "random", seed)
        case "greedy":
            return Greedy(rules, "greedy", seed)
        case "perfect":
            return Perfect(rules, seed)
    assert name in shipped.NETS, f"{name} is listed as built in, but nothing here makes it"
    return load_shipped(name, rules, seed, deterministic)


def load_shipped(name: str, rules: Rules, seed: int | None = 0, deterministic: bool = True) -> NetAgent:
    """One of `shipped.NETS`, whatever lies in the working folder. Its name tells which net plays."""
    name = shipped.best_name(rules) if name == "master" else name
    return agent_from(Checkpoint.read(shipped.net_path(name, rules)), name, rules, seed, deterministic)


def _from_checkpoint(name: str, rules: Rules, seed: int | None, deterministic: bool) -> BaseAgent:
    return _playing(Checkpoint.read(find_checkpoint(name)), name, rules, seed, deterministic)


def _playing(checkpoint: Checkpoint, name: str, rules: Rules, seed: int | None, deterministic: bool) -> BaseAgent:
    agent = agent_from(checkpoint, name, rules, seed, deterministic)
    warn_of_other_rules(checkpoint, name, rules)
    return agent


def warn_of_other_rules(checkpoint: Checkpoint, name: str, rules: Rules) -> None:
    if rules not in checkpoint.all_rules:
        trained_on = rules_words(checkpoint.all_rules)
        warnings.warn(f"{name} was trained on {trained_on}, not on {rules}", OtherRulesWarning, stacklevel=5)


def _from_object(thing: Any, rules: Rules, seed: int | None, deterministic: bool) -> BaseAgent:
    if can_act(thing):
        agent = as_agent(thing, rules)
        return agent if isinstance(agent, BaseAgent) else Wrapper(agent, rules, seed=seed)
    if _is_bot(thing):
        return BotAgent(_bot_maker(thing, rules), rules, given_name(thing), seed)
    if is_model(thing):
        from .models.saving import checkpoint_of  # It loads torch.

        return _playing(checkpoint_of(thing, rules), type(thing).__name__, rules, seed, deterministic)
    if isinstance(thing, type) and hasattr(thing, "act"):
        return _from_object(_made_by(thing, rules), rules, seed, deterministic)
    raise AgentError(
        "an agent is a name, a path, a Bot, a Team, a Stable-Baselines3 model, a torch module or an object with an "
        f"act method, not {shown(thing)}"
    )


def _is_bot(thing: object) -> bool:
    return isinstance(thing, Bot) or (isinstance(thing, type) and issubclass(thing, Bot))


def is_model(thing: object) -> bool:
    """Without loading torch: whoever has a model has loaded it."""
    torch = sys.modules.get("torch")
    return bool(torch and any(isinstance(each, torch.nn.Module) for each in (thing, getattr(thing, "policy", None))))


def _bot_maker(bot: Any, rules: Rules) -> Callable[[], Bot]:
    if isinstance(bot, type):
        return functools.partial(bot) if takes(bot) else functools.partial(bot, rules)
    return functools.partial(copy.deepcopy, bot)


def _made_by(factory: Callable[..., Any], rules: Rules) -> Any:
    return factory(rules) if takes(factory, rules) else factory()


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
        self._team_members = members_of(inner)
        self._recipe = code.absolute(), rules, self._seed, deterministic, self.name

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self._recipe
