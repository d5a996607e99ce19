"""A journal keeps finished work, and only that of its own match."""

import json
import operator
import os
import shutil
from pathlib import Path

import pytest

from sorry_agents import arena
from sorry_env import AgentError, SorryError

from agents.arena.common import SMALL, Counting, figures, rows_of
from support import GOLDEN
from support.agents import FirstLegal, files_in


def test_a_tournament_resumes_without_losing_or_repeating_a_block(tmp_path):
    whole, resumed, failing = Counting(), Counting(), Counting(limit=5000)
    expected = arena.run([whole, "greedy"], SMALL, 1000, csv=tmp_path / "whole.csv")
    options = {"journal": tmp_path / "journal", "csv": tmp_path / "resumed.csv"}
    with pytest.raises(AgentError, match="worn out"):
        arena.run([failing, "greedy"], SMALL, 1000, **options)
    assert not (tmp_path / "resumed.csv").exists()
    finished = rows_of(tmp_path / "resumed.partial.csv")
    assert len(finished) > 100
    assert finished == rows_of(tmp_path / "whole.csv")[: len(finished)]
    os.truncate(min(tmp_path.glob("journal/block*")), 50)
    assert figures(arena.run([resumed, "greedy"], SMALL, 1000, **options)) == figures(expected)
    assert (tmp_path / "resumed.csv").read_text() == (tmp_path / "whole.csv").read_text()
    checked = whole.choices * 36 / 1000  # Three chunks of twelve games are played again, to notice a changed agent.
    assert resumed.choices == pytest.approx(whole.choices - 5000 + checked, abs=500)
    before = files_in(tmp_path / "journal")
    with pytest.raises(SorryError, match="its setting for seed is 0, not 1"):
        arena.run([resumed, "greedy"], SMALL, 1000, seed=1, **options)
    assert files_in(tmp_path / "journal") == before


def test_old_journals_rows_and_results_still_hold(tmp_path):
    journal = shutil.copytree(GOLDEN / "journal", tmp_path / "journal")
    result = arena.run({"a": FirstLegal(), "b": "greedy"}, SMALL, 8, journal=journal, csv=tmp_path / "games.csv")
    assert files_in(journal) == files_in(GOLDEN / "journal")  # A chunk that had not served would have new times.
    played = [{"played_0": "FirstLegal", "played_1": "greedy"}, {"played_0": "greedy", "played_1": "FirstLegal"}] * 4
    assert rows_of(tmp_path / "games.csv") == list(map(operator.or_, rows_of(GOLDEN / "games.csv"), played))
    assert arena.play_again(rows_of(GOLDEN / "games.csv")[0], {"a": FirstLegal(), "b": "greedy"})[-1].turns == int(
        rows_of(GOLDEN / "games.csv")[0]["turns"]
    )
    old = json.loads((GOLDEN / "arena.json").read_text())
    assert old.keys() <= result.to_dict().keys()
    assert old["agents"][0].keys() <= result.to_dict()["agents"][0].keys()
    assert result.agents[0].win_rate == old["agents"][0]["win_rate"]


def test_a_journal_notices_swapped_agents_changed_code_and_changed_behaviour():
    arena.run({"a": "greedy", "b": "random"}, SMALL, 40, journal="swapped")
    with pytest.raises(SorryError, match="the digests of 'a', 'b' have changed"):
        arena.run({"a": "random", "b": "greedy"}, SMALL, 40, journal="swapped")
    Path("mine.py").write_text("def make(rules): return open('choice').read()")
    Path("choice").write_text("random")
    field = ["greedy", "random", "greedy", "mine.py:make"]
    arena.run(field, SMALL, 200, journal="journal")
    Path("choice").write_text("greedy")
    with pytest.raises(SorryError, match=r"do not repeat, so .*mine\.py:make has changed"):
        arena.run(field, SMALL, 200, journal="journal")
    Path("mine.py").write_text("def make(rules): return 'random'")
    with pytest.raises(SorryError, match=r"digests of 'mine\.py:make'"):
        arena.run(field, SMALL, 200, journal="journal")
    with pytest.raises(SorryError, match="do not repeat"):
        arena.run({"a": "random", "b": "greedy"}, SMALL, 8, journal=shutil.copytree(GOLDEN / "journal", "released"))
