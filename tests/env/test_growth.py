"""Stored games outlive a new field of the state, and kernels run without the compiler."""

import json
import os
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.lib import recfunctions

import sorry_agents
import sorry_env
from sorry_env import Batch, Classic, Game, PositionError, SorryError
from sorry_env._play.seated import SeatedGames

TESTS = Path(__file__).parent.parent


def saved(layout):
    return json.loads((TESTS / "golden" / f"saved-{layout}.json").read_text())


@pytest.mark.parametrize(("layout", "field"), [("classic", "trades"), ("classic", "card"), ("times_table", "trades")])
def test_a_field_that_a_saved_game_lacks_has_its_default(layout, field):
    content = saved(layout)
    whole = Game.from_json(json.dumps(content)).to_json()
    del content["state"][field]
    assert Game.from_json(json.dumps(content)).to_json() == whole


@pytest.mark.parametrize(
    ("layout", "field"), [("classic", "places"), ("classic", "deck_stream"), ("card_revenge", "known")]
)
def test_a_saved_game_without_its_position_is_refused(layout, field):
    content = saved(layout)
    del content["state"][field]
    with pytest.raises(PositionError, match=f"{field} is missing"):
        Game.from_json(json.dumps(content))


def test_a_saved_game_with_a_later_field_is_refused():
    content = saved("classic")
    content["state"]["jokers"] = 1
    with pytest.raises(PositionError, match="'jokers', which this sorry-env does not know"):
        Game.from_json(json.dumps(content))


def test_pickled_games_get_the_fields_that_they_lack():
    batch, table = Batch(Classic(), 3), SeatedGames(Classic(), 3)
    table.start(np.arange(3), batch.seeds, np.zeros(3, np.int64))
    for holder, name in ((batch, "_games"), (table, "games")):
        whole = getattr(holder, name)
        setattr(holder, name, recfunctions.drop_fields(whole, ["card", "trades"], usemask=False))
        assert (getattr(pickle.loads(pickle.dumps(holder)), name) == whole).all()


INTERPRETED = """
import json, numba
from sorry_env import Game, internal, make_rules
from env.test_golden import LAYOUTS, playthrough_path, record

assert not isinstance(internal.board.act, numba.core.dispatcher.Dispatcher)
for layout in LAYOUTS:
    expected = json.loads(playthrough_path(layout).read_text())
    game = Game(make_rules(**expected["rules"]), expected["seed"])
    assert record(game, [int(line.split(" | ")[0]) for line in expected["moves"]]) == expected, layout
"""
AGENTS = """
import sorry_agents, sorry_env
played = []
for rules in (sorry_env.Classic(hand_size=5), sorry_env.TimesTable(), sorry_env.CardRevenge()):
    batch, greedy = sorry_env.Batch(rules, 2, skip_forced=True), sorry_agents.load("greedy", rules)
    for _ in range(25):
        played.append(greedy.act(batch.observations, batch.masks, batch.move_seeds).tolist())
        batch.step(played[-1])
    played.append(sorry_agents.load("expert", rules).move(batch.game(0)))
# Plain Python also tells of an overflow, which compiled code would pass over.
for rules in (sorry_env.Classic(players=2, hand_size=5), sorry_env.CardRevenge()):
    batch, master = sorry_env.Batch(rules, 1, skip_forced=True), sorry_agents.load("master", rules)
    for _ in range(6):
        played.append(master.act(batch.observations, batch.masks, batch.move_seeds).tolist())
        batch.step(played[-1])
"""


@pytest.mark.slow
def test_without_the_compiler_games_and_agents_are_the_same():
    command = [sys.executable, "-W", "error::RuntimeWarning", "-c", f"{INTERPRETED}{AGENTS}print(played)"]
    done = subprocess.run(
        command, cwd=TESTS, env=os.environ | {"NUMBA_DISABLE_JIT": "1"}, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    exec(AGENTS, compiled := {})
    assert json.loads(done.stdout) == compiled["played"]


@pytest.mark.parametrize("make", [sorry_env.env, sorry_env.parallel_env])
@pytest.mark.parametrize("method", ["observe", "action_space", "observation_space"])
def test_an_unknown_agent_is_told_the_known_ones(make, method):
    env = make(Classic(players=2))
    env.reset(seed=0)
    with pytest.raises(SorryError, match=r"^unknown agent 'red'; choose from player_0, player_1$"):
        getattr(env, method, env.action_space)("red")


def test_an_unknown_part_gets_a_suggestion_and_is_still_a_key_error():
    with pytest.raises(KeyError, match="did you mean 'hand'"):
        Classic().layout.part("hands")


def test_the_packages_list_what_they_have():
    script = "import sorry_env; print(sorry_env.drawing.text.__name__, 'drawing' in dir(sorry_env))"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "text True\n"
    assert {"arena", "load", "save"} <= set(dir(sorry_agents))
