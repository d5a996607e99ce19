"""A user's net and a user's bot go through every command that takes an agent."""

import json
import sys
from pathlib import Path

import pytest
from torch import nn

import sorry_agents
from sorry_agents.cli import main

from support.agents import ONE_PAWN, TINY
from support.models import ACTIONS, SIZE, randomized

pytestmark = pytest.mark.slow  # They run every command.

FLAGS = ["--players", "2", "--pawns", "1", "--replace"]
BOT = """
import sorry_agents

class Hunter(sorry_agents.Bot):
    def choose(self, view, moves):
        return max(moves, key=lambda move: len(move.bumped))
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("own")
    (folder / "hunters.py").write_text(BOT)
    net = randomized(nn.Sequential(nn.Linear(SIZE, 8), nn.LayerNorm(8), nn.Linear(8, ACTIONS)))
    sorry_agents.save(net, folder / "net.safetensors", ONE_PAWN)
    return folder


@pytest.fixture(params=["hunters.py:Hunter", "net.safetensors"])
def agent(request, folder, monkeypatch):
    monkeypatch.chdir(folder)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    return request.param


def printed(capsys, *arguments):
    assert main(list(map(str, arguments))) == 0
    return capsys.readouterr().out


def test_the_arena_and_search(agent, capsys):
    result = json.loads(printed(capsys, "arena", agent, f"search:50:{agent}", "--games", 4, "--json", *FLAGS))
    assert [each["name"] for each in result["agents"]] == [agent, f"search:50:{agent}"]


def test_watch_and_review(agent, capsys, tmp_path):
    replay = tmp_path / "game.json"
    assert f"{agent} (red)" in printed(capsys, "watch", agent, "greedy", "--replay", replay, "--max-turns", 30, *FLAGS)
    assert f"rollouts by {agent}" in printed(capsys, "review", replay, "--coach", agent)


def test_solve(agent, capsys):
    assert agent in printed(capsys, "solve", agent, "--pawns", 1, "--games", 20)


def test_train(agent, capsys, tmp_path):
    settings = [f"{name}={value}" for name, value in (TINY | {"steps": 256, "rules.pawns": 1}).items()]
    printed(capsys, "train", "quick", *settings, "--out", tmp_path / "run", "--opponents", agent, *FLAGS)
    assert str(Path(agent).absolute()) in (tmp_path / "run" / "recipe.toml").read_text()
