"""Imports run one way: a module may import its own layer and those before it."""

import ast
import importlib.util
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PACKAGES = {"sorry_env": ROOT / "sorry_env", "sorry_agents": ROOT / "agents"}
LAYERS = [
    ["sorry_env.core"],
    ["sorry_env.board", "sorry_env.revenge"],
    ["sorry_env.engine"],
    ["sorry_env"],
    [f"sorry_env.{name}" for name in ("__init__", "adapters", "sb3", "openspiel", "rllib", "torchrl")],
    ["sorry_agents"],
    ["sorry_agents.cli", "sorry_agents.web", "sorry_agents.__main__"],
]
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
    assert [(module, name) for module in modules for name in imports_of(module) if layer_of(name) > layer] == []
