import os
import re
import runpy
from pathlib import Path

import pytest

import sorry_agents
import sorry_env

# Before anything can import Ray: no test may start a cluster.
os.environ["RAY_ENABLE_AUTO_CONNECT"] = "0"

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def example(tmp_path, monkeypatch):
    """Loads an example by its name, without running it. What it writes goes to a temporary folder."""
    monkeypatch.chdir(tmp_path)
    return lambda name: runpy.run_path(str(EXAMPLES / f"{name}.py"))


@pytest.fixture
def win_rates(example, capsys):
    """Runs an example, and gives the win rates that it printed, by opponent. Any illegal move would raise."""

    def run(name, **lengths):
        example(name)["main"](**lengths)
        lines = re.findall(r"against (\w+): ([\d.]+)%", capsys.readouterr().out)
        return {opponent: float(rate) / 100 for opponent, rate in lines}

    return run


@pytest.fixture
def saved_agent_moves():
    """Whether the checkpoint that an example has left loads, and makes a legal move."""

    def check(name):
        game = sorry_env.Game(sorry_env.Classic(players=2))
        while len(game.legal_actions()) < 2:
            game.step(*game.legal_actions())
        return sorry_agents.load(f"runs/{name}.safetensors", game.rules).move(game) in game.legal_actions()

    return check
