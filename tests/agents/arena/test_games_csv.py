"""The CSV holds the games that were counted, and each row plays again."""

import csv
import dataclasses
import io
import shutil
from pathlib import Path

import numpy as np
import pytest

from sorry_agents import arena
from sorry_agents.store.checkpoints import Checkpoint
from sorry_env import Classic, SorryError

from agents.arena.common import MLP, SMALL, rows_of
from support import GOLDEN
from support.agents import LAYOUTS


@pytest.mark.parametrize("rules", LAYOUTS.values(), ids=LAYOUTS)
def test_the_figures_are_those_of_the_rows_and_each_row_plays_again(rules, tmp_path):
    result = arena.run(["greedy", "random"], rules, 40, csv=tmp_path / "games.csv")
    rows = rows_of(tmp_path / "games.csv")
    won = [row for row in rows if row["winner"] and row[f"agent_{row['winner']}"] == "greedy"]
    greedy = result.agents[0]
    assert greedy.win_rate == len(won) / len(rows)
    assert list(greedy.by_seat.values())[1] == sum(row["winner"] == "1" for row in won) * rules.sides / len(rows)
    assert result.truncated == sum(not row["winner"] for row in rows)
    assert result.mean_turns == pytest.approx(np.mean([int(row["turns"]) for row in rows]))
    for row in rows[::13]:
        end = arena.play_again(row)[-1]
        assert end.turns == int(row["turns"])
        assert [str(seat) for seat in end.winners[:1]] == [row["winner"]] * bool(row["winner"])
        assert end.scores[1] == int(row["score_1"])


def test_rows_play_again_after_sampling_and_never_as_another_game():
    net, saved = shutil.copy(MLP, "net.safetensors"), Checkpoint.read(MLP)
    arena.run([net, "greedy"], saved.rules, 8, deterministic=False, csv="games.csv")
    rows = rows_of(Path("games.csv"))[:3]
    released = [dict(list(row.items())[: list(row).index("rules") + 1]) for row in rows]
    for row in rows + released:
        assert arena.play_again(row)[-1].turns == int(row["turns"])
    dataclasses.replace(saved, tensors={name: -each for name, each in saved.tensors.items()}).write(Path(net))
    with pytest.raises(SorryError, match="other weights"):
        arena.play_again(rows[0])
    with pytest.raises(SorryError, match="do not play the row's game"):
        arena.play_again(released[0])


def test_a_csv_with_semicolons_gets_a_hint():
    text = io.StringIO()
    csv.writer(text, delimiter=";").writerows(csv.reader((GOLDEN / "games.csv").read_text().splitlines()))
    with pytest.raises(SorryError, match="delimiter=';'"):
        arena.play_again(next(csv.DictReader(text.getvalue().splitlines())))


@pytest.mark.parametrize("rules", [Classic(players=3, pawns=1), Classic(teams=True, pawns=1)], ids=str)
def test_rates_by_turn_order_are_those_of_the_rows(rules):
    result = arena.run(["greedy", "random"], rules, 200, csv="games.csv")
    wins = np.zeros(rules.sides)
    for row in rows_of(Path("games.csv")):
        wins[(int(row["winner"]) - int(row["first"])) % rules.sides] += row[f"agent_{row['winner']}"] == "greedy"
    assert result.agents[0].by_turn_order == pytest.approx(wins * rules.sides / result.games)


def test_ctrl_c_keeps_the_rows_that_were_counted():
    def stop(result):
        if result.games >= 24:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        arena.run(["greedy", "random"], SMALL, 1000, csv="games.csv", on_progress=stop)
    assert len(rows_of(Path("games.csv"))) == 24
    assert [path.name for path in Path().iterdir()] == ["games.csv"]


def test_an_empty_row_is_called_so():
    with pytest.raises(SorryError, match="row is empty"):
        arena.play_again({"version": " ", "game": "", "seed": None})
