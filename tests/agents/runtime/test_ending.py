"""Whatever an env, a coach or a run has started, it ends."""

import gc
import json
from pathlib import Path

import gymnasium
import pytest

from sorry_agents import BaseAgent, arena, coach, load
from sorry_env import Classic, Game, Replay, SorryError
from sorry_env.sb3 import SorryVecEnv

from agents.arena.common import program, rows_of, running
from support.agents import tiny_train

RULES = Classic(players=2, pawns=2, max_turns=30)
ID = "sorry/classic-v0"
ENVS = {
    "single": lambda opponents: gymnasium.make(ID, rules=RULES, opponents=opponents).unwrapped,
    "vector": lambda opponents: gymnasium.make_vec(ID, 2, rules=RULES, opponents=opponents),
    "sb3": lambda opponents: SorryVecEnv(RULES, 2, opponents, seed=0),
}


@pytest.fixture(autouse=True)
def without_the_garbage_collector(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    gc.disable()
    yield
    gc.enable()


def heard(kind):
    messages = map(json.loads, Path("heard.jsonl").read_text().splitlines())
    return {message["game"] for message in messages if message["type"] == kind}


def step(env):
    env.step(env.action_masks().argmax(axis=-1))


@pytest.mark.parametrize("make", ENVS.values(), ids=ENVS)
def test_closing_an_env_ends_its_games_and_its_programs(make):
    env = make(f"search:1:{program()}" if make is ENVS["single"] else program())
    env.reset()
    while not heard("choose"):
        env.reset()
        step(env)
    assert running()
    env.close()
    assert (running(), heard("end")) == ([], heard("choose"))
    with pytest.raises(SorryError, match="reset"):
        step(env)


def test_an_agent_that_was_handed_in_forgets_its_games_and_lives_on():
    class Remembering(BaseAgent):
        has_memory = True

        def choose_actions(self, observations, masks, seeds, episodes):
            games.update(episodes.ids.tolist())
            return masks.argmax(axis=1)

        def forget(self, episode_id):
            games.remove(episode_id)

    games, own = set(), load(program(), RULES)
    env = SorryVecEnv(RULES, 32, [Remembering(RULES), own], seed=0)
    env.reset()
    step(env)
    assert games
    env.close()
    assert (games, len(running())) == (set(), 1)


def test_an_opponent_that_is_replaced_ends():
    env = SorryVecEnv(RULES, 2, program(), seed=0)
    kept = env.opponents
    env.set_opponents("random")
    assert (len(kept), running()) == (1, [])


def test_a_coach_runs_its_program_only_while_it_judges(monkeypatch):
    monkeypatch.setattr(coach.judges, "_HINT_ROLLOUTS", 1)
    monkeypatch.setattr(coach.judges, "_MIN_DEALS", 1)
    monkeypatch.setattr(coach.judges, "_ROLLOUT_TURNS", 20)
    judge = coach.Coach(RULES, program())
    assert not running()
    assert judge.hint(Game.from_position(RULES, {"red": [10, 20], "yellow": [30, 40]}, "red"))
    assert heard("choose") and not running()


@pytest.mark.parametrize("fails", [False, True])
def test_a_run_ends_its_programs(fails):
    settings = {"steps": 256, "opponents": program(), "rules__max_turns": 30}
    if fails:
        with pytest.raises(ZeroDivisionError):
            tiny_train(callback=lambda row: 1 / 0, **settings)
    else:
        tiny_train(evaluation__opponent=program(), **settings)
    assert (running(), heard("end") >= heard("choose")) == ([], True)


def test_a_replay_and_a_row_that_is_played_again_end_theirs():
    replay = Replay.record(RULES, [program()], seed=1)
    arena.run({"mine": program(), "other": "random"}, RULES, 2, csv="games.csv")
    positions = arena.play_again(rows_of("games.csv")[0], {"mine": program(), "other": "random"})
    assert (bool(replay.events), positions[-1].over, running()) == (True, True, [])
