"""Train, save, load and play a match. `make test-versions` runs this with the lowest versions, and on Python 3.13."""

from pathlib import Path

import numpy as np
import pytest
import torch

import sorry_agents
from sorry_agents.cli import main
from sorry_env import Batch, Classic

RULES = Classic(players=2)


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_run_trains_to_its_end_and_enters_the_arena(capsys):
    short = ["steps=1", "evaluation.games=100", "evaluation.final_games=100"]
    assert main(["train", "quick", "--players", "2", "--out", "run", *short]) == 0
    assert list(Path("run").glob("*.png"))
    assert main(["arena", "run", "greedy", "random", "--games", "100", "--html", "match.html"]) == 0
    assert "data:image/png" in Path("match.html").read_text()
    assert "greedy" in capsys.readouterr().out


def test_any_module_becomes_a_checkpoint():
    torch.manual_seed(0)
    sizes = RULES.layout.observation_size, RULES.layout.action_count
    net = torch.nn.Sequential(torch.nn.Linear(*sizes), torch.nn.LayerNorm(sizes[1]), torch.nn.GELU())
    sorry_agents.save(net, "net.safetensors", RULES)
    batch = Batch(Classic(players=2), 64, skip_forced=True)
    scores = net(torch.tensor(batch.observations)).detach().numpy()
    chosen = sorry_agents.load("net.safetensors", RULES).act(batch.observations, batch.masks)
    assert np.array_equal(chosen, np.where(batch.masks, scores, -np.inf).argmax(axis=1))
    assert sorry_agents.arena.run(["net.safetensors", "greedy"], RULES, games=24, time_limit=60).games == 24
