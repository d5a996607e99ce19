"""Imports run one way: a module may import its own layer and those before it."""

import ast
import graphlib
import importlib.util
from pathlib import Path

import pytest

import sorry_env
from sorry_env import Classic, Game

ROOT = Path(__file__).parent.parent
PACKAGES = {"sorry_env": ROOT / "sorry_env", "sorry_agents": ROOT / "agents"}


def under(package, names):
    return [f"{package}.{name}" for name in names.split()]


LAYERS = [
    under("sorry_env", "errors moves _moved _util"),
    under("sorry_env", "_jit"),
    under("sorry_env", "engine"),
    under("sorry_env", "games.board.kernel games.revenge.kernel"),
    under("sorry_env", "games"),
    under("sorry_env", "_state"),
    under("sorry_env", "game"),
    under("sorry_env", "_play batch accuracy"),
    under("sorry_env", "replay"),
    under("sorry_env", "drawing"),
    under("sorry_env", "lowlevel internal adapters text sb3 openspiel rllib torchrl jax"),
    ["sorry_env"],
    under("sorry_agents", "errors frames store compiled runtime user_code spec"),
    under("sorry_agents", "players nets solver"),
    under("sorry_agents", "models"),
    under("sorry_agents", "loading players.isolated_host players.protocol_server"),
    under("sorry_agents", "arena decisions coach"),
    under("sorry_agents", "training"),
    under("sorry_agents", "warm_up exploiting"),
    ["sorry_agents"],
    under("sorry_agents", "cli web __main__"),
]
UPWARD_ON_CALL = ("sorry_env.game", "sorry_env._play.view")  # `Game.view` imports it when it is called.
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
    for node in ast.walk(ast.parse(MODULES[module].read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            source = importlib.util.resolve_name("." * node.level + (node.module or ""), module.rpartition(".")[0])
            if (module, source) != UPWARD_ON_CALL:
                yield from (f"{source}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("layer", range(len(LAYERS)), ids=lambda layer: LAYERS[layer][0])
def test_no_module_imports_a_later_layer(layer):
    modules = [module for module in MODULES if layer_of(module) == layer]
    assert modules
    upwards = {(module, name) for module in modules for name in imports_of(module) if layer_of(name) > layer}
    assert upwards == set()


def test_no_modules_import_each_other_in_a_circle():
    def module_of(name):
        return name if name in graph else name.rpartition(".")[0]

    graph = {module.removesuffix(".__init__"): set(imports_of(module)) for module in MODULES}
    graph = {module: set(map(module_of, names)) & graph.keys() - {module} for module, names in graph.items()}
    assert "sorry_env.game" in graph["sorry_env.batch"]
    graphlib.TopologicalSorter(graph).prepare()


def test_every_module_is_given_a_layer():
    packages = {layer_of(package) for package in PACKAGES}
    assert [module for module in MODULES if layer_of(module) in packages and not module.endswith("__init__")] == []


AGENTS = [module for module in MODULES if module.startswith("sorry_agents")]


def nodes_of(module):
    return ast.walk(ast.parse(MODULES[module].read_text("utf-8")))


def test_agents_take_only_public_names_of_sorry_env_and_those_of_the_door():
    public = {"sorry_env.accuracy", "sorry_env.drawing"}
    for module in (sorry_env, sorry_env.lowlevel, sorry_env.sb3):
        public |= {f"{module.__name__}.{name}" for name in module.__all__}
    taken = {name for module in AGENTS for name in imports_of(module) if name.startswith("sorry_env.")}
    assert len(taken) > 50
    assert {
        name for name in taken - public if not name.startswith(("sorry_env.internal.", "sorry_env.drawing."))
    } == set()


def test_the_door_holds_nothing_that_the_agents_do_not_take():
    taken = {name.rpartition(".")[2] for module in AGENTS for name in imports_of(module) if ".internal." in name}
    door = list(nodes_of("sorry_env.internal"))
    handed_on = {
        alias.asname or alias.name for node in door if isinstance(node, ast.ImportFrom) for alias in node.names
    }
    assert handed_on - taken - {node.id for node in door if isinstance(node, ast.Name)} == set()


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
