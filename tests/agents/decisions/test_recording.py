"""`record`: every row is a choice of the game that was played."""

import dataclasses
import json
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest

from sorry_agents import Bot, arena, record
from sorry_agents.cli import main
from sorry_agents.decisions import sources
from sorry_agents.decisions.table import COLUMNS
from sorry_env import AgentError, Classic, Game, Replay, SorryError

from support import GOLDEN
from support.games import RULE_SETS

SMALL = Classic(players=2, pawns=2)


def choices_in(start, events):
    """The plain way: each game in which there was a choice with the action, and the game at the end."""
    game, found = start.copy(), []
    for event in events:
        if len(game.legal_actions()) > 1:
            found.append((game.copy(), event))
        game.apply_chance(event) if isinstance(event, str) else game.step(event, resolve_chance=False)
    return found, game


def assert_rows_are(rows, start, events, names):
    choices, end = choices_in(start, events)
    assert rows["step"].tolist() == list(range(len(choices)))
    seats = [game.player for game, _ in choices]
    winner = end.rules.side_of_seat[end.winners[0]] if end.winners else -1
    for row, (game, action) in zip(rows.to_dict("records"), choices, strict=True):
        move, seat = next(move for move in game.legal_moves() if move.action == action), game.player
        expected = {
            "seat": seat, "agent": names[seat], "position": game.to_text(), "action": action, "move": str(move),
            "kind": move.kind, "return": end.returns[seat], "winner": winner, "turn": game.turns + 1,
            "game_turns": end.turns, "choices_left": seats[row["step"] + 1 :].count(seat),
        }  # fmt: skip
        assert {name: row[name] for name in expected} == expected
        assert (None if pd.isna(row["card"]) else row["card"]) == move.card
        assert (row["observation"] == game.observation()).all()
        assert (row["action_mask"] == game.action_mask()).all()
        if row["step"] % 10 == 0:
            assert Game.from_text(row["position"]).describe(action) == row["move"]


QUICK = ["classic-two", "classic-everything", "times_table-sums", "times_table-short", "card_revenge-short"]


@pytest.mark.parametrize(
    "name", [name if name in QUICK else pytest.param(name, marks=pytest.mark.slow) for name in RULE_SETS]
)
def test_the_rows_are_the_choices_of_the_arenas_games(name, tmp_path):
    rules, agents = RULE_SETS[name], ["greedy", "random"]
    rules = dataclasses.replace(rules, max_turns=min(rules.max_turns, 150))
    count = record(agents, rules, 1, seed=5, out=tmp_path / "games.parquet")
    frame = pd.read_parquet(tmp_path / "games.parquet")
    assert len(frame) == count
    assert list(frame) == list(COLUMNS)
    arena.run(agents, rules, 1, seed=5, replays=tmp_path, replay_count=3)
    for number in range(3):
        replay = Replay.load(tmp_path / f"game-{number:05}.json")
        assert_rows_are(frame[frame["game"] == number], replay.game(0), replay.events, replay.names)


def test_the_file_depends_neither_on_workers_nor_on_the_size_of_the_pieces(tmp_path, monkeypatch):
    record(["greedy", "random"], SMALL, 200, out=tmp_path / "a.parquet")
    monkeypatch.setattr(sources, "ROWS_AT_ONCE", 50)
    with ThreadPoolExecutor(2) as executor:
        record(["greedy", "random"], SMALL, 200, out=tmp_path / "b.parquet", executor=executor)
    table = pq.read_table(tmp_path / "a.parquet")
    assert table.equals(pq.read_table(tmp_path / "b.parquet"))
    assert (table["deal"].to_numpy() == table["game"].to_numpy() // 2 * 2).all()
    head = json.loads(table.schema.metadata[b"sorry"])
    assert (head["format"], head["version"], head["rules"], head["seed"]) == ("sorry-decisions", 1, SMALL.to_dict(), 0)


def test_an_agent_that_is_named_twice_plays_no_game_twice(tmp_path):
    record(["greedy", "greedy"], SMALL, 20, out=tmp_path / "a.parquet")
    games = pd.read_parquet(tmp_path / "a.parquet").groupby("game")["position"].sum()
    assert games.is_unique
    assert len(games) == 20


def test_the_golden_file_has_the_rows_that_are_written_today(tmp_path):
    record(["greedy", "random"], SMALL, 8, out=tmp_path / "games.parquet")
    golden = pq.read_table(GOLDEN / "games.parquet")
    assert pq.read_table(tmp_path / "games.parquet", columns=golden.column_names).equals(golden)


def test_peoples_games_are_read_from_tables_and_replays(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("SORRY_DATA_DIR", str(tmp_path))
    (tmp_path / "tables").mkdir()
    shutil.copy(GOLDEN / "table.json", tmp_path / "tables")
    assert main(["record", "--saved", "--out", str(tmp_path / "a.parquet")]) == 0
    table, frame = json.loads((GOLDEN / "table.json").read_text()), pd.read_parquet(tmp_path / "a.parquet")
    assert f"Wrote {len(frame)} choices" in capsys.readouterr().out
    assert_rows_are(frame, Game.from_json(json.dumps(table["start"])), table["events"], ["Ann", "greedy"])

    replay = Replay.load(GOLDEN / "replay.json")
    unplayed = Replay(replay.rules, 0, ())
    record(saved=[GOLDEN / "replay.json", unplayed, replay], out=tmp_path / "b.parquet")
    frame = pd.read_parquet(tmp_path / "b.parquet")
    assert set(frame["game"]) == {0, 2}
    assert_rows_are(frame[frame["game"] == 2], replay.game(0), replay.events, replay.names)


class Tiring(Bot):
    def choose(self, view, moves):
        if Tiring.error:
            raise Tiring.error
        return moves[0]


@pytest.mark.parametrize(
    ("error", "raised", "kept"),
    [(KeyboardInterrupt, KeyboardInterrupt, "games.parquet"), (ValueError, AgentError, "games.partial.parquet")],
)
def test_finished_games_are_kept_when_the_match_stops(error, raised, kept, tmp_path):
    Tiring.error = None
    with pytest.raises(raised):
        record(
            [Tiring], SMALL, 16, out=tmp_path / "games.parquet", on_progress=lambda _: setattr(Tiring, "error", error)
        )
    assert [path.name for path in tmp_path.iterdir()] == [kept]
    assert set(pd.read_parquet(tmp_path / kept)["game"]) == set(range(4))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "name the agents"),
        ("greedy --saved {golden}/replay.json", "not both"),
        ("--saved {golden}/replay.json --games 2", "--games is for games that agents play"),
        ("--saved {golden}/replay.json --players 3 --pawns 1", "none of the games is one of"),
        ("--saved {golden}/replay.json {golden}/table.json", "one set of rules"),
        ("--saved {golden}/hint.json", "hint.json is not in the format"),
        ("--saved {golden}/run-td", "holds no replay"),
        ("--saved nowhere.json", "cannot read nowhere.json"),
        ("greedy --out games.csv", "ends in .parquet"),
        ("{golden}/games.parquet", "recorded games, not an agent"),
    ],
)
def test_what_cannot_be_recorded_is_refused(arguments, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["record", "--out", "a.parquet", *(word.format(golden=GOLDEN) for word in arguments.split())]) == 1
    assert message in capsys.readouterr().err
    assert not (tmp_path / "a.parquet").exists()


def test_agents_need_rules_and_do_not_go_with_saved_games(tmp_path):
    for arguments in {"agents": ["greedy"]}, {"agents": ["greedy"], "rules": SMALL, "saved": [GOLDEN / "replay.json"]}:
        with pytest.raises(SorryError, match="either agents and rules"):
            record(**arguments, out=tmp_path / "a.parquet")


def test_without_the_extra_the_message_has_the_command(tmp_path, monkeypatch, capsys):
    monkeypatch.delitem(sys.modules, "sorry_agents.decisions.parquet", raising=False)
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    monkeypatch.setitem(sys.modules, "pandas", None)
    assert main(["record", "greedy", "--out", str(tmp_path / "a.parquet")]) == 1
    assert 'pip install "sorry-env[data]"' in capsys.readouterr().err
    with pytest.raises(ModuleNotFoundError, match=r"to_frame needs pandas.*sorry-env\[data\]"):
        arena.run(["random"], SMALL, 4).to_frame()


def test_a_match_and_a_cross_play_table_become_frames():
    result = arena.run(["greedy", "random"], SMALL, 40, luck=True, counts=True)
    frame, second = result.to_frame(), result.agents[1]
    assert frame.index.tolist() == result.names
    columns = ["win_rate", "high", "adjusted_low", "rating", "bumps"]
    expected = [second.win_rate, second.high, second.adjusted.low, result.ratings[1].value, second.counts["bumps"]]
    assert frame.loc["random", columns].tolist() == expected
    assert "| greedy" in frame.to_markdown()
    assert "\\toprule" in frame.to_latex()
    pairs = arena.cross_play(["greedy", "random"], Classic(teams=True, pawns=2), "random", games=16)
    np.testing.assert_array_equal(pairs.to_frame()["low"].unstack(), pairs.low)


def test_the_rules_choose_among_saved_games_and_a_file_named_twice_counts_once(tmp_path):
    replay, out = GOLDEN / "replay.json", tmp_path / "a.parquet"
    alone = record(saved=[replay], out=out)
    assert (
        record(saved=iter([replay, GOLDEN / "table.json", replay]), rules=Replay.load(replay).rules, out=out) == alone
    )
