"""Imports run one way: a module may import its own layer and those before it."""

import ast
import importlib.util
from pathlib import Path

import pytest

from sorry_env import Classic, Game

ROOT = Path(__file__).parent.parent
PACKAGES = {"sorry_env": ROOT / "sorry_env", "sorry_agents": ROOT / "agents"}


def under(package, names):
    return [f"{package}.{name}" for name in names.split()]


LAYERS = [
    under("sorry_env", "errors _files _extras _inputs _threads _past moves"),
    under("sorry_env", "core"),
    under("sorry_env", "board revenge"),
    under("sorry_env", "engine _seeds"),
    under("sorry_env", "games"),
    under("sorry_env", "rules"),
    under("sorry_env", "_buffers _positions _saved _starts _choices _agents game batch accuracy"),
    under("sorry_env", "_story _view"),
    under("sorry_env", "_episodes seated"),
    under("sorry_env", "replay"),
    under("sorry_env", "drawing"),
    under("sorry_env", "lowlevel adapters sb3 openspiel rllib torchrl jax"),
    ["sorry_env"],
    under("sorry_agents", "checkpoints compiled workers shipped"),
    under("sorry_agents", "players nets solver exact_reply loading baselines search"),
    under("sorry_agents", "arena coach plots"),
    under("sorry_agents", "training saving"),
    under("sorry_agents", "warm_up exploiting"),
    ["sorry_agents"],
    under("sorry_agents", "cli web __main__"),
]
# A game draws itself when a notebook asks, by an import inside that method.
# And `load` turns to saving, which loads torch, only for a model.
LATE_IMPORTS = {
    ("sorry_agents.loading", "sorry_agents.saving.checkpoint_of"),
    ("sorry_env.game", "sorry_env.drawing.picture"),
    ("sorry_env.game", "sorry_env.drawing.png"),
}
BEHIND_THE_DOOR = tuple(f"{name}." for name in under("sorry_env", "core board revenge engine games seated adapters"))
BEHIND_THE_DOOR += tuple(f"{name}." for name in under("sorry_env", "_buffers _choices _positions _saved _seeds"))
MODULES = {
    ".".join([package, *path.relative_to(folder).with_suffix("").parts]): path
    for package, folder in PACKAGES.items()
    for path in folder.rglob("*.py")
}


def layer_of(module):
    """By the longest prefix that is listed; -1 for another project's module."""
    listed = [
        (len(name), layer)
        for layer, names in enumerate(LAYERS)
        for name in names
        if f"{module}.".startswith(f"{name}.")
    ]
    return max(listed, default=(0, -1))[1]


def imports_of(module):
    for node in ast.walk(ast.parse(MODULES[module].read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            source = importlib.util.resolve_name("." * node.level + (node.module or ""), module.rpartition(".")[0])
            yield from (f"{source}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("layer", range(len(LAYERS)), ids=lambda layer: LAYERS[layer][0])
def test_no_module_imports_a_later_layer(layer):
    modules = [module for module in MODULES if layer_of(module) == layer]
    assert modules
    upwards = {(module, name) for module in modules for name in imports_of(module) if layer_of(name) > layer}
    assert upwards - LATE_IMPORTS == set()


def test_every_module_is_given_a_layer():
    packages = {layer_of(package) for package in PACKAGES}
    assert [module for module in MODULES if layer_of(module) in packages and not module.endswith("__init__")] == []


AGENTS = [module for module in MODULES if module.startswith("sorry_agents")]


def nodes_of(module):
    return ast.walk(ast.parse(MODULES[module].read_text()))


def test_agents_reach_the_kernels_through_lowlevel_alone():
    assert [
        (each, name) for each in AGENTS for name in imports_of(each) if f"{name}.".startswith(BEHIND_THE_DOOR)
    ] == []


def test_agents_touch_nothing_private_of_games_and_rules():
    private = {name for thing in (Game(Classic()), Classic()) for name in dir(thing) if name.startswith("_")}
    private -= {name for name in private if name.endswith("__")}
    touched = [
        (module, node.attr)
        for module in AGENTS
        for node in nodes_of(module)
        if isinstance(node, ast.Attribute) and node.attr in private and ast.unparse(node.value) not in ("self", "cls")
    ]
    assert {"_state", "_record", "_spec"} <= private
    assert touched == []


def test_compiled_functions_take_six_arguments_at_most():
    compiled = [
        node
        for module in MODULES
        for node in nodes_of(module)
        if isinstance(node, ast.FunctionDef)
        and any(ast.unparse(each).startswith("jit") for each in node.decorator_list)
    ]
    assert len(compiled) > 100
    assert [node.name for node in compiled if len(node.args.args) > 6] == []
