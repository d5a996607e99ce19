"""Bots that are slow or wrong: concurrency, the end of a game, and random moves for failed choices."""

import json
import os
import threading
from pathlib import Path
from typing import ClassVar

import gymnasium
import pytest

from sorry_agents import Bot, Team, arena, load
from sorry_agents.cli import main
from sorry_env import AgentError, Classic, Replay, SorryError, text_env

from agents.arena.common import program, rows_of

RULES = Classic(players=2, pawns=2, max_turns=60)


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


class Counts(Bot):
    """Its choices depend on its memory, and it writes down how each game ended."""

    asked = 0

    def choose(self, view, moves):
        self.asked += 1
        return moves[(self.asked + view.rng.randrange(2)) % len(moves)]

    def finish(self, view, returns):
        with Path("ends.jsonl").open("a") as file:
            home = view.pawns[view.color].count("home")
            print(json.dumps([returns[view.seat], home, self.asked, view.history[-1].text, str(view)]), file=file)


def ends():
    lines = sorted(Path("ends.jsonl").read_text().splitlines())
    Path("ends.jsonl").unlink()
    return list(map(json.loads, lines))


class Waits(Counts):
    """Its first choices go on only when four of them wait at once."""

    concurrency = 4
    met: ClassVar = {}

    def choose(self, view, moves):
        barrier = self.met.setdefault("barrier", threading.Barrier(4, lambda: self.met.update(done=True)))
        if "done" not in self.met:
            barrier.wait(20)
        return super().choose(view, moves)


class Fails(Counts):
    def choose(self, view, moves):
        move = super().choose(view, moves)
        if self.asked % 4 == 2:
            raise ValueError("no idea")
        return None if self.asked % 4 == 3 else move


class FailsAtOnce(Fails):
    concurrency = 8


class Quits(Counts):
    def choose(self, view, moves):
        if view.turns == 30 and view.history:
            os._exit(3)
        return super().choose(view, moves)


class SoreLoser(Counts):
    def finish(self, view, returns):
        raise ValueError("unfair")


def games_of(agents, **options):
    result = arena.run(agents, RULES, 32, csv="games.csv", **options)
    return result, [(row["seed"], row["winner"], row["turns"]) for row in rows_of("games.csv")]


@pytest.mark.parametrize("options", [{}, {"time_limit": 60}], ids=["here", "isolated"])
def test_choices_wait_at_once_and_give_the_same_games_and_endings(options):
    Waits.met.clear()
    (_, alone), heard = games_of([Counts, "greedy"], **options), ends()
    assert games_of([Waits, "greedy"], **options)[1] == alone and ends() == heard
    assert 25 < len(heard) <= 32 and {0, -1} <= {reward for reward, *_ in heard}
    for reward, home, asked, last_event, text in heard:
        assert (reward == 1) == (home == 2) and asked and "wins" in last_event and "The game is over" in text


def test_an_opponent_in_a_vector_env_waits_at_once():
    def play(bot):
        env = gymnasium.make_vec("sorry/classic-v0", 32, rules=Classic(players=2, hand_size=3), opponents=bot)
        infos = env.reset(seed=0, options={"first": 0, "seat": 1})[1]
        return env.step(infos["action_mask"].argmax(axis=1))[0].tolist()

    class Starts(Waits):
        met: ClassVar = {}

    assert play(Starts) == play(Counts) and Starts.met["done"]


def test_finish_is_called_once_for_each_seat_wherever_a_game_ends():
    replay = Replay.record(Classic(teams=True, pawns=1, hand_size=3), [Team(Counts, Counts), "greedy"], seed=1)
    assert [reward for reward, *_ in ends()] == [replay.game().returns[0]] * 2
    env = text_env(players=2, hand_size=3, opponents=Counts, on_illegal="forfeit")
    env.reset(seed=0, options={"first": 0, "seat": 1})
    env.reset(seed=0, options={"first": 0, "seat": 1})  # The first game is broken off.
    env.step("I give up")
    assert [reward for reward, *_ in ends()] == [1]


def test_a_concurrency_out_of_range_is_refused():
    with pytest.raises(SorryError, match="concurrency of Greedy must be"):
        load(type("Greedy", (Counts,), {"concurrency": 0}), RULES)


@pytest.mark.slow
def test_a_failed_choice_gets_a_random_move_and_is_counted():
    (result, games), heard = games_of([Fails, "greedy"], on_failure="random", journal="journal"), ends()
    own, rows = result.agents[0], rows_of("games.csv")
    asked = [count for _, _, count, *_ in heard]  # It kept its memory through each failure.
    crashes, illegal = sum((count + 2) // 4 for count in asked), sum((count + 1) // 4 for count in asked)
    assert (own.choices, own.failures) == (sum(asked), {"crash": crashes, "illegal": illegal})
    assert own.random_moves == crashes + illegal == sum(int(row[f"random_moves_{n}"]) for row in rows for n in (0, 1))
    assert result._decisions[0] == own.choices
    assert not (own.withdrawn or result.forfeited or result.agents[1].random_moves)
    assert f"{own.random_moves:,} ({own.random_moves / own.choices:.1%} of its choices)" in str(result)
    assert "no idea" in own.first_failure.message and result.to_dict()["agents"][0]["random_moves"] == own.random_moves
    assert all(arena.play_again(row, {"Fails": Fails})[-1].over for row in rows[:4])
    again = arena.run([Fails, "greedy"], RULES, 32, on_failure="random", journal="journal")
    assert again.agents[0].failures == own.failures
    with pytest.raises(SorryError, match="another tournament"):
        arena.run([Fails, "greedy"], RULES, 32, on_failure="forfeit", journal="journal")
    at_once, its_games = games_of([FailsAtOnce, "greedy"], on_failure="random")
    assert (its_games, at_once.agents[0].failures) == (games, own.failures)


@pytest.mark.slow
def test_a_bot_that_exits_is_started_again_in_the_same_game():
    result = arena.run([Quits, "greedy"], Classic(players=2, hand_size=3, max_turns=40), 8, on_failure="random")
    own = result.agents[0]
    assert 0 < own.random_moves == own.failures["exit"] <= 8 and not result.forfeited and len(ends()) == 8


class FailsOnSomeSeeds:
    def act(self, observations, masks, seeds):
        assert (seeds % 20).all()
        return masks.argmax(axis=1)


@pytest.mark.slow
def test_an_agent_that_fails_in_a_batch_forfeits_nothing():
    result = arena.run([FailsOnSomeSeeds, "greedy"], RULES, 32, on_failure="random")
    assert result.agents[0].random_moves == result.agents[0].failures["crash"] > 10 and not result.forfeited


def test_a_bot_may_have_used_the_two_new_names_for_something_else():
    older = type("Older", (Counts,), {"concurrency": None, "finish": lambda self: 1 / 0})
    assert arena.run([older, "greedy"], RULES, 8).games == 8


def test_a_failure_in_finish_stops_the_match_or_is_shown_and_changes_no_result():
    with pytest.raises(AgentError, match="SoreLoser failed: ValueError: unfair"):
        arena.run([SoreLoser, "greedy"], RULES, 8)
    result = arena.run([SoreLoser, "greedy"], RULES, 8, on_failure="forfeit")
    assert not result.forfeited and "unfair" in str(result)


def test_a_program_hears_the_returns_and_survives_an_illegal_action(capsys):
    arena.run([program(), "greedy"], RULES, 8, csv="games.csv")
    heard = [json.loads(line) for line in Path("heard.jsonl").read_text().splitlines()]
    by_winner = {"": [0, 0], "0": [1, -1], "1": [-1, 1]}
    assert [each["returns"] for each in heard if each["type"] == "end"] == [
        by_winner[row["winner"]] for row in rows_of("games.csv")
    ]
    Path("wrong.py").write_text(
        "import json, sys\nopen('starts', 'a').write('x')\nfor line in map(json.loads, sys.stdin):\n"
        "    if line['type'] != 'end':\n"
        "        print(json.dumps({'version': 1, 'id': line.get('id'), 'action': -1}), flush=True)"
    )
    assert main(["arena", "cmd:python3 wrong.py", "greedy", "--players=2", "--games=8", "--on-failure=random"]) == 0
    assert "(100.0% of its choices)" in capsys.readouterr().out and Path("starts").read_text() == "x"
