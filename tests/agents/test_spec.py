"""An agent's name, parsed."""

import shutil
from pathlib import Path

import pytest

from sorry_agents.spec import Kind, parse
from sorry_env import AgentError

from support import GOLDEN


@pytest.fixture(autouse=True)
def in_a_project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(GOLDEN / "mlp-classic.safetensors", "net.safetensors")


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        (" Greedy ", Kind.BUILT_IN),
        ("net.safetensors", Kind.PATH),
        ("bots.py:Hunter", Kind.CODE),
        ("my.bots:Hunter", Kind.CODE),
        ("CMD:node bot.js", Kind.PROGRAM),
        ("cmd:python bots.py:Hunter", Kind.PROGRAM),
        ("runs/gone", Kind.UNKNOWN),
        (r"C:\runs\a", Kind.UNKNOWN),
    ],
)
@pytest.mark.parametrize(("search", "nodes"), [("", None), ("search:", None), ("Search:10,000:", 10_000)])
def test_a_name_tells_its_kind_under_any_search(name, kind, search, nodes):
    spec = parse(search + name)
    assert (spec.kind, spec.search, spec.name, str(spec)) == (kind, search, name, search + name)
    assert spec.runs_code == (kind in (Kind.CODE, Kind.PROGRAM))
    assert not search or spec.nodes() == nodes


def test_a_search_over_a_search_hides_no_code_and_is_refused():
    spec = parse("search:search:5:bots.py:Hunter")
    assert spec.runs_code
    with pytest.raises(AgentError, match="searches over a search"):
        spec.nodes()


def test_only_paths_and_files_of_code_become_absolute():
    for name in "net.safetensors", "bots.py:Hunter":
        assert str(parse(f"search:9:{name}").absolute()) == f"search:9:{Path.cwd() / name}"
    for name in "expert", "my.bots:Hunter", "cmd:node bot.js", "<Hunter>", "runs/gone":
        assert str(parse(name).absolute()) == name
