"""How a result shows itself."""

import dataclasses
import json
import pickle
from importlib.metadata import version
from pathlib import Path

import pytest

from sorry_agents import arena, load
from sorry_agents.arena.output import report
from sorry_agents.store.checkpoints import Checkpoint
from sorry_env import AgentError, Game

from agents.arena.common import MLP, SMALL, rows_of
from support import GOLDEN
from support.agents import FirstLegal


def test_names_stay_text(tmp_path):
    names = {"=1+1": "greedy", "<script>$\\x$": "random", "[bold]": "greedy"}
    result = arena.run(names, SMALL, 20, csv=tmp_path / "games.csv")
    arena.write_report(result, tmp_path / "report.html")
    page, row = (tmp_path / "report.html").read_text(), rows_of(tmp_path / "games.csv")[0]
    assert "<script>" not in page
    assert "&lt;script&gt;" in page
    assert page.count('src="data:image/png') == page.count("src=") == 2
    assert row["agent_0"] == "'=1+1"
    assert isinstance(arena.play_again(row, names)[-1], Game)
    code = "support.agents:FirstLegal"
    for cells in {"agent_0": code, "played_0": ""}, {"played_0": code}:
        with pytest.raises(AgentError, match="but code"):
            arena.play_again(row | cells)


def test_a_result_shows_itself_and_says_what_played():
    result = arena.run({"<b>\x1b[2J": "expert", "_b": FirstLegal()}, SMALL, 8)
    assert f"{result.agents[0].win_rate:.1%}" in str(result)
    assert "\x1b" not in str(result) + result._repr_html_()
    assert "<td>&lt;b&gt;" in result._repr_html_()
    assert result.to_dict()["package_version"] == version("sorry-env")
    assert [len(agent.digest) for agent in result.agents] == [64, 64]
    assert result.agents[0].digest == load("expert", SMALL).digest
    axes = report.new_axes()
    axes.plot([0], label=report.label_of("_b"))
    assert len(axes.legend().get_texts()) == 1
    assert arena.run({"a #2": "greedy"}, SMALL, 1).names == ["a #2"]


def test_a_result_that_the_first_release_pickled_has_its_figures():
    folder = GOLDEN.parent / "released/70250b5/results"
    result, expected = pickle.loads((folder / "result.pickle").read_bytes()), (folder / "result.json").read_text()

    def has_all(found, stored):
        if isinstance(stored, dict | list):
            keys = stored if isinstance(stored, dict) else range(len(stored))
            return all(has_all(found[key], stored[key]) for key in keys)
        return found == pytest.approx(stored, abs=1e-4)

    assert has_all(result.to_dict(), json.loads(expected))
    assert "62.5% (39.5-85.5)" in str(pickle.loads(pickle.dumps(result)))
    assert pickle.loads((folder / "standings.pickle").read_bytes()) == result.agents


def test_only_the_checkpoints_of_one_run_make_a_curve():
    for run, steps in ("a", 10), ("a", 9), ("b", 5):
        checkpoint = dataclasses.replace(Checkpoint.read(MLP), notes={"steps": steps})
        Path(run, "checkpoints").mkdir(parents=True, exist_ok=True)
        checkpoint.write(Path(run, f"checkpoints/step-{steps}.safetensors"))
    result = arena.run(["a/checkpoints", "b/checkpoints", "expert"], checkpoint.rules, 1)
    assert report.checkpoints_by_run(result) == {"a": [1, 0]}
    assert report.training_plot(result).startswith(b"\x89PNG")
    assert report.training_plot(arena.run(["b", "expert"], checkpoint.rules, 1)) is None
