"""numba's internals lie in one package, behind one check of the version."""

import ast
import importlib
import os
import pkgutil
import subprocess
import sys
import tomllib
from pathlib import Path

import numba
import pytest
from packaging.requirements import Requirement

from sorry_agents import compiled
from sorry_env._jit import REQUIREMENT, TESTED
from sorry_env.internal import board, revenge

from support.games import LAYOUTS

ROOT = Path(__file__).parents[3]


def packages_imported_by(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield node.module.partition(".")[0]


def test_only_one_package_imports_numba():
    paths = [*ROOT.glob("sorry_env/**/*.py"), *ROOT.glob("agents/**/*.py")]
    importers = {path.relative_to(ROOT) for path in paths if {"numba", "llvmlite"} & set(packages_imported_by(path))}
    folders = {path.parent.as_posix() for path in importers}
    assert folders == {"sorry_env/_jit"}


def test_what_is_installed_is_what_is_tested():
    assert TESTED
    assert REQUIREMENT in tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    assert REQUIREMENT in (ROOT / "requirements-env.txt").read_text().splitlines()
    (pin,) = [line for line in (ROOT / "constraints.txt").read_text().splitlines() if line.startswith("numba==")]
    assert REQUIREMENT.endswith(f"<0.{int(pin.split('.')[1]) + 1}")


def run_with_numba(version, script, **environment):
    command = [sys.executable, "-W", "always", "-c", f"import numba; numba.__version__ = {version!r}\n{script}"]
    done = subprocess.run(command, cwd=ROOT / "tests", env=os.environ | environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip(), done.stderr


@pytest.mark.slow
@pytest.mark.parametrize("version", ["0.61.0", "0.61.2", "0.68.9", "0.69.0rc1", "0+unknown"])
def test_the_check_agrees_with_the_requirement(version):
    required = Requirement(REQUIREMENT).specifier.contains(version, prereleases=True)
    printed, warned = run_with_numba(version, "from sorry_env._jit import TESTED; print(TESTED)")
    assert (printed, warned.count("UserWarning")) == (str(required), 0 if required else 1)


# Only such names as numba can itself do without, once it is loaded.
WITHOUT_INTERNALS = """
numba.njit(lambda: 0)()
from numba.core import caching, codegen, compiler, cpu
del caching.NullCache, codegen.JITCodeLibrary, compiler.CompileResult._reduce, compiler.CompileResult._rebuild
del cpu._options_mixin._nrt, codegen.CPUCodegen.magic_tuple

import os, sys
from env.test_golden import test_a_playthrough_repeats
from sorry_env._jit import jit, vectors
for layout in os.environ["LAYOUTS"].split():
    test_a_playthrough_repeats(layout)
zeros = vectors.zeros_maker(3)
print(jit(lambda: zeros().size)(), "sorry_env._jit.compiler" in sys.modules, hasattr(vectors, "ir"))
"""


# Plain numba does not widen arguments to int64, so only this would show a kernel that needs it to.
@pytest.mark.slow
def test_on_another_version_plain_numba_plays_golden_games_with_one_warning(tmp_path):
    layouts = [*LAYOUTS]
    environment = {"LAYOUTS": " ".join(layouts), "SORRY_CACHE_DIR": str(tmp_path), "NUMBA_OPT": "0"}
    printed, warned = run_with_numba("0.99.0", WITHOUT_INTERNALS, **environment)
    assert printed == "3 False False"
    assert warned.count("Warning") == 1
    assert all(words in warned for words in ("numba 0.99.0", "every run compiles", f'pip install "{REQUIREMENT}"'))
    assert list(tmp_path.iterdir()) == []


def test_the_cache_can_follow_all_our_own_functions():
    for module in pkgutil.iter_modules(compiled.__path__):
        importlib.import_module(f"{compiled.__name__}.{module.name}")
    ours = [module for name, module in sys.modules.items() if name.startswith(("sorry_env.", "sorry_agents."))]
    functions = {each for module in ours for each in vars(module).values() if numba.extending.is_jitted(each)}
    records = numba.from_dtype(board.STATE), numba.from_dtype(revenge.STATE)
    assert len(functions) > 100
    assert [function for function in functions if not function._source.entry(records, None)] == []


LISTENING = """
from sorry_env._jit import jit, on_compiling
heard = []
on_compiling(heard.append)
inner = jit(lambda x: x + 1)
outer = jit(lambda x: 2 * inner(x))
print(outer(1), heard)
heard.clear()
print(outer(2), heard)
"""


@pytest.mark.parametrize("version", [numba.__version__, "0.99.0"])
def test_a_listener_hears_when_compiling_begins_and_ends(version):
    assert run_with_numba(version, LISTENING)[0] == "4 [True, False]\n6 []"
