"""help() is all that pip installs of the manual, so each public docstring must stand alone and give every parameter.

ruff's pydocstyle rules cannot do this: they take every module without an underscore as public, see no docstring that
is completed at import, and ask for parameters only where an `Args:` section exists already.
"""

import ast
import dataclasses
import doctest
import functools
import importlib
import inspect
import pydoc
import re
from pathlib import Path
from typing import NamedTuple

import pytest
from test_public_api import MODULES, NEVER_MADE_BY_USERS, handed_out

import sorry_env
from sorry_env.adapters.gym import SorryGymEnv, SorryVectorEnv
from sorry_env.adapters.learner import LearnerGames
from sorry_env.sb3 import SorryVecEnv

ROOT = Path(__file__).parent.parent
PACKAGES = {"sorry_env": ROOT / "sorry_env", "sorry_agents": ROOT / "agents"}
# Their libraries may be absent, so their sources are read.
OPTIONAL = ["jax/__init__.py", "openspiel.py", "rllib.py", "torchrl.py"]
NOT_INSTALLED = re.compile(r"\b(docs|examples|tests|benchmarks)/\w|\w\.md\b|\bREADME\b|sorry-env folder")


class Entry(NamedTuple):
    name: str
    doc: str | None
    parameters: list[str] | None = None  # None where nobody passes any
    is_property: bool = False


def section(doc, title):
    found = re.search(rf"^{title}:\n((?: {{4}}.*\n?|\n)+)", doc, re.MULTILINE)
    return found[1] if found else ""


def named_in(doc, title):
    return re.findall(r"^ {4}\*{0,2}(\w+)(?: \(.*?\))?: +\S", section(doc, title), re.MULTILINE)


def faults_of(entry):
    if not entry.doc:
        yield f"{entry.name} has no docstring"
        return
    if entry.parameters is not None:
        wanted = [name for name in entry.parameters if name not in ("self", "cls") and not name.startswith("_")]
        given = named_in(entry.doc, "Args")
        if missing := [name for name in wanted if name not in given + named_in(entry.doc, "Attributes")]:
            yield f"{entry.name} does not explain {', '.join(missing)}"
        if unknown := [name for name in given if name not in wanted]:
            yield f"{entry.name} explains {', '.join(unknown)}, which it does not take"
    # The reference would show all that comes before a colon there as a type.
    for text in (section(entry.doc, "Returns"), section(entry.doc, "Yields"), entry.doc * entry.is_property):
        if re.search(r":(\s|$)", re.sub(r"`.*?`", "", text.partition("\n")[0])):
            yield f"{entry.name} has a colon in the first line of its result"


def parameters_of(function):
    return list(inspect.signature(function).parameters)


def entries_of_class(name, kind, only=None):
    doc = inspect.cleandoc(vars(kind).get("__doc__") or "")
    doc = "" if doc.startswith(f"{kind.__name__}(") else doc  # Python makes that up for a dataclass.
    ours = [base for base in kind.__mro__ if base.__module__.startswith("sorry_")]
    made = kind.__name__ not in NEVER_MADE_BY_USERS and any({"__init__", "__new__"} & set(vars(base)) for base in ours)
    if only is None:
        yield Entry(name, doc, parameters_of(kind) if made else None)
    for member in only or sorted({member for base in ours for member in vars(base) if not member.startswith("_")}):
        value = getattr(kind, member, None)
        if isinstance(value, property | functools.cached_property):
            yield Entry(f"{name}.{member}", inspect.getdoc(value), is_property=True)
        elif inspect.isfunction(value) or inspect.ismethod(value):
            yield Entry(f"{name}.{member}", inspect.getdoc(value), parameters_of(value))


def entries_of(name, value):
    if inspect.ismodule(value):
        yield Entry(name, inspect.getdoc(value))
        own = [member for member, each in vars(value).items() if getattr(each, "__module__", None) == value.__name__]
        for member in getattr(value, "__all__", [member for member in own if not member.startswith("_")]):
            yield from entries_of(f"{name}.{member}", getattr(value, member))
    elif not str(getattr(value, "__module__", None)).startswith("sorry_"):
        return  # a constant, which its module explains
    elif inspect.isclass(value):
        yield from entries_of_class(name, value)
    elif callable(value):
        yield Entry(name, inspect.getdoc(value), parameters_of(getattr(value, "py_func", value)))


def entries_in_source(name, node):
    doc = ast.get_docstring(node)
    if isinstance(node, ast.FunctionDef):
        is_property = any("property" in ast.unparse(each) for each in node.decorator_list)
        yield Entry(name, doc, [each.arg for each in ast.walk(node.args) if isinstance(each, ast.arg)], is_property)
        return
    yield Entry(name, doc)
    members = {each.name: each for each in node.body if isinstance(each, ast.FunctionDef | ast.ClassDef)}
    for member, each in members.items():
        if member == "__init__":
            yield next(entries_in_source(name, each))._replace(doc=doc)
        elif not member.startswith("_"):
            yield from entries_in_source(f"{name}.{member}", each)


def public_entries(package):
    for module in MODULES:
        if module.partition(".")[0] == package:
            yield from entries_of(module, importlib.import_module(module))
    for name, kind, members in handed_out():
        if kind.__module__.startswith(package):
            yield from entries_of_class(name, kind, members)
    if package == "sorry_env":
        for kind in (SorryGymEnv, SorryVectorEnv):
            yield from entries_of_class(kind.__name__, kind)
        for file in OPTIONAL:
            yield from entries_in_source(file, ast.parse((PACKAGES[package] / file).read_text()))


@pytest.mark.parametrize("package", PACKAGES)
def test_every_public_name_explains_its_parameters_and_no_others(package):
    entries = list(public_entries(package))
    assert len(entries) > 50
    assert sorted({fault for entry in entries for fault in faults_of(entry)}) == []


@pytest.mark.parametrize(
    ("doc", "fault"),
    [
        (None, "has no docstring"),
        ("Add.", "does not explain first"),
        ("Add.\n\nArgs:\n    first: One.\n    second: Another.", "explains second, which it does not take"),
        ("Add.\n\nArgs:\n    first: One.\n\nReturns:\n    The sum: a number.", "has a colon"),
    ],
)
def test_a_poor_docstring_is_noticed(doc, fault):
    (found,) = faults_of(Entry("add", doc, ["self", "first"]))
    assert fault in found


@pytest.mark.parametrize("package", PACKAGES)
def test_no_docstring_or_message_points_to_a_file_that_pip_leaves_out(package):
    sources = {path: path.read_text() for path in PACKAGES[package].rglob("*.py")}
    assert [
        f"{path.relative_to(ROOT)}, line {node.lineno}"
        for path, source in sources.items()
        for node in (ast.walk(ast.parse(source)) if NOT_INSTALLED.search(source) else ())
        if isinstance(node, ast.Constant) and NOT_INSTALLED.search(str(node.value))
    ] == []


@pytest.mark.parametrize("kind", [sorry_env.Classic, sorry_env.TimesTable, sorry_env.CardRevenge])
def test_help_gives_each_field_of_the_rules_with_its_meaning_and_default(kind):
    shown = " ".join(pydoc.plaintext.document(kind).replace("|", " ").split()).lower()
    for field in dataclasses.fields(kind):
        meaning, default = re.escape(field.metadata["help"].lower()), re.escape(repr(field.default).lower())
        assert re.search(rf"{field.name}: {meaning}\.( one of [^.]*\.)? default {default}\.", shown)


@pytest.mark.parametrize("kind", [SorryGymEnv, SorryVectorEnv, SorryVecEnv])
def test_help_gives_each_setting_of_a_learners_env(kind):
    assert named_in(kind.__doc__, "Keyword Args") == parameters_of(LearnerGames)[3:]


def test_the_examples_in_docstrings_run():
    names = {name: getattr(sorry_env, name) for name in sorry_env.__all__}
    names |= {"sorry_env": sorry_env, "SorryVecEnv": SorryVecEnv}
    runner, parser = doctest.DocTestRunner(), doctest.DocTestParser()
    for entry in public_entries("sorry_env"):
        runner.run(parser.get_doctest(entry.doc or "", names, entry.name, None, 0))
    assert runner.tries > 15
    assert runner.failures == 0


@pytest.mark.parametrize("module", MODULES)
def test_signatures_show_short_public_names(module):
    public = importlib.import_module(module)
    things = [getattr(public, name) for name in public.__all__]
    methods = [
        pair for kind in things if inspect.isclass(kind) for pair in inspect.getmembers(kind, inspect.isfunction)
    ]
    functions = [
        *filter(inspect.isfunction, things),
        *(each for name, each in methods if not re.match("_(?!_init)", name)),
    ]
    signatures = [f"{each.__name__}{inspect.signature(each)}" for each in functions if "sorry_" in each.__module__]
    private = r"sorry_(env|agents)\.|numpy\._|\b_(?!Function|State|RulesClass)[A-Z]"  # Those three are type variables.
    assert [each for each in signatures if re.search(private, each)] == []
