"""The runs, matches and games that were left off under a release go on today as they did then."""

import shutil
import tomllib

import pytest

import sorry_agents

from released import journals, runs, tables
from released.objects import TWO
from released.records import differences, each_in, folders_of, read_record


@each_in("runs")
def test_a_run_goes_on_as_it_did(folder, name, expected, tmp_path):
    copy = shutil.copytree(folder / name, tmp_path / "run")
    earlier = runs.logs_in(copy)
    assert runs.resume(copy) == 0
    logs = runs.logs_in(copy)
    assert logs.keys() == expected.keys()
    for run, log in logs.items():
        before, columns = earlier.get(run, []), expected[run]["columns"]
        assert list(log[0])[: len(columns)] == columns
        assert differences(log[: len(before)], before) == []
        # It rests on the stored weights, optimiser, opponents and positions. Rounding would build up in later rows.
        next_rows = [runs.figures_in(row) for row in log[len(before) :][:1]]
        assert differences(next_rows, expected[run]["next rows"], tolerance=1e-3) == []
        assert int(log[-1]["steps"]) >= tomllib.loads((copy / run / "recipe.toml").read_text())["steps"]
        assert sorry_agents.load(copy / run / "best.safetensors", TWO).rules == TWO


@each_in("journals")
def test_a_match_goes_on_to_the_same_result(folder, name, expected, tmp_path, monkeypatch):
    def stamps():
        return {path: (path.stat().st_ino, path.stat().st_mtime_ns) for path in (copy / "journal").iterdir()}

    monkeypatch.chdir(copy := shutil.copytree(folder / name, tmp_path / name))
    before = stamps()
    assert differences(journals.figures_of(journals.play(name)), expected["result"]) == []
    assert before.items() < stamps().items()
    # A quarter was left, and as many are played again to see that they repeat.
    assert expected["marks"] / 5 <= journals.marks() <= expected["marks"] * 3 / 5


@pytest.mark.parametrize("folder", folders_of("tables"), ids=lambda folder: folder.parent.name)
def test_saved_tables_open_and_go_on_as_they_did(folder, tmp_path):
    stored = read_record(folder)
    with tables.serving(shutil.copytree(folder / "saved", tmp_path / "tables")) as ask:
        found = {name: tables.behaviour_of(ask, each["key"]) for name, each in stored.items()}
    assert differences(found, {name: each["behaviour"] for name, each in stored.items()}) == []
