"""The module paths of earlier releases. tests/released has the files that name them."""

import importlib
import pkgutil
import subprocess
import sys

import pytest

import sorry_env
from sorry_env._moved import MOVED


@pytest.mark.parametrize("old", MOVED)
def test_every_old_path_leads_somewhere(old):
    new = pkgutil.resolve_name(MOVED[old])
    if ":" in old:
        assert pkgutil.resolve_name(old) is new
    else:
        names = [
            name for name in vars(new) if not (name.startswith("__") or {f"{old}:{name}", f"{old}.{name}"} & set(MOVED))
        ]
        assert names and all(getattr(importlib.import_module(old), name) is vars(new)[name] for name in names)


def test_an_old_path_is_an_attribute_too_and_an_unknown_one_is_refused():
    assert sorry_env.rules.Classic is sorry_env.Classic
    for name in "sorry_env.rules.nothing", "sorry_agents.nothing":
        with pytest.raises(ModuleNotFoundError):
            importlib.import_module(name)


def test_an_old_path_of_the_agents_needs_nothing_imported_before():
    code = "import sys, sorry_agents; assert 'sorry_env' not in sys.modules; from sorry_agents.baselines import Greedy"
    subprocess.run([sys.executable, "-c", code], check=True)
