"""Programs written against a release keep working: every name, argument and flag in the golden list stays.

`python tests/test_public_api.py > tests/golden/public-api.txt` lists today's, once more have been added.
"""

import argparse
import dataclasses
import importlib
import inspect
from pathlib import Path

from sorry_agents import cli, load
from sorry_env import Classic

GOLDEN = Path(__file__).parent / "golden" / "public-api.txt"
MODULES = [
    "sorry_env",
    "sorry_env.accuracy",
    "sorry_env.drawing",
    "sorry_env.lowlevel",
    "sorry_env.sb3",
    "sorry_env.text",
    "sorry_agents",
    "sorry_agents.arena",
    "sorry_agents.coach",
    "sorry_agents.solver",
    "sorry_agents.training.policy",
]
NEVER_MADE_BY_USERS = [
    "Agent",
    "BaseRules",
    "BaseState",
    "CrossPlay",
    "Event",
    "Profile",
    "Result",
    "Review",
    "Rules",
    "Solution",
    "Standing",
    "View",
]


def arguments_of(name, function):
    """A line for each, with its default, and its position if it has one."""
    for position, parameter in enumerate(inspect.signature(function).parameters.values()):
        if parameter.name != "self":
            where = f"{position}: " if parameter.kind == parameter.POSITIONAL_OR_KEYWORD else ""
            yield f"{name}({where}{parameter.replace(annotation=parameter.empty)})"


def members_of(name, kind):
    """Without those that it has from another project's class."""
    ours = [base for base in kind.__mro__ if base.__module__.startswith("sorry_")]
    fields = [field.name for field in dataclasses.fields(kind)] if dataclasses.is_dataclass(kind) else []
    for member in {*fields, *(member for base in ours for member in vars(base))}:
        value = getattr(kind, member, None)
        if not member.startswith("_") or (member == "__init__" and kind.__name__ not in NEVER_MADE_BY_USERS):
            yield f"{name}.{member}"
            if inspect.isfunction(value) or inspect.ismethod(value):
                yield from arguments_of(f"{name}.{member}", value)


def handed_out():
    """The classes that users get objects of without ever naming them, and the members that the manual names."""
    rules = Classic()
    yield "agent", type(load("greedy", rules)), ["act", "move"]
    yield "rollouts", type(load("search:greedy", rules)), ["win_chances"]
    yield "layout", type(rules.layout), ["action_count", "high", "observation_size", "part"]


def public_api():
    for name, kind, members in handed_out():
        wanted = [f"{name}.{member}" for member in members]
        yield from (line for line in members_of(name, kind) if line.partition("(")[0] in wanted)
    for module in map(importlib.import_module, MODULES):
        for member in module.__all__:
            name, value = f"{module.__name__}.{member}", getattr(module, member)
            yield name
            if inspect.isclass(value):
                yield from members_of(name, value)
            elif inspect.isfunction(value):
                yield from arguments_of(name, value)
    for command in cli._COMMANDS:
        parser = argparse.ArgumentParser(add_help=False)
        importlib.import_module(f"sorry_agents.cli.{command}").configure(parser)
        yield from (f"sorry {command} {flag}" for action in parser._actions for flag in action.option_strings)


def test_nothing_public_is_lost():
    assert set(GOLDEN.read_text().splitlines()) - set(public_api()) == set()


def test_nothing_becomes_public_unnoticed():
    assert set(public_api()) - set(GOLDEN.read_text().splitlines()) == set()


if __name__ == "__main__":
    print(*sorted(set(public_api())), sep="\n")
