import collections
import subprocess
import sys
from unittest import mock

import numpy as np
import pytest

from sorry_agents import arena, load
from sorry_env import AgentError, CardRevenge, Classic, Game, PositionError, TimesTable
from sorry_env._play.seated import SeatedGames

from support.agents import LAYOUTS, choice_in_words, choices
from support.games import every_rule_set

COLORS = ["red", "blue", "yellow", "green"]


def progress(color, place):
    """The definition, from the squares as printed."""
    if place == "start":
        return 0
    if place == "home":
        return 65
    if isinstance(place, str):
        return 59 + int(place[1])
    entry = 2 + 15 * COLORS.index(color)
    return 65 - ((entry - place) % 60 + 6)


def merit(game, action):
    after = game.copy()
    after.step(action, resolve_chance=False)
    if after.over:
        return np.inf
    sides = collections.Counter()
    for color, places in after.pawns.items():
        side = COLORS.index(color) % 2 if game.rules.teams else color
        sides[side] += sum(progress(color, place) for place in places)
    own = sides.pop(COLORS.index(game.turn) % 2 if game.rules.teams else game.turn)
    return round(own - np.mean(list(sides.values())), 6)


@pytest.mark.parametrize("rules", [Classic(), Classic(players=3, hand_size=5), Classic(teams=True, pawns=2)], ids=str)
def test_greedy_takes_the_largest_lead(rules):
    game, greedy = Game(rules, seed=5), load("greedy", rules)
    while not game.over:
        action = greedy.move(game)
        assert merit(game, action) == max(merit(game, each) for each in game.legal_actions())
        game.step(action)


@pytest.mark.parametrize("name", ["greedy", "random"])
def test_ties_are_broken_evenly_among_actions(name):
    rules = Classic(players=2)
    game = Game.from_position(rules, {"red": [20, 33, 48]}, "red", {"red": ["3"]})
    actions = load(name, rules).act(np.tile(game.observation(), (3000, 1)), np.tile(game.action_mask(), (3000, 1)))
    counts = collections.Counter(actions.tolist())
    assert sorted(counts) == game.legal_actions()
    assert all(900 < count < 1100 for count in counts.values())


@pytest.mark.parametrize(
    ("agents", "published", "tolerance"), [(["greedy", "random"], 0.643, 0.015), (["random", "greedy"], 0.049, 0.01)]
)
def test_the_baselines_match_an_independent_simulator(agents, published, tolerance):
    assert arena.run(agents, Classic(), 20_000).agents[0].win_rate == pytest.approx(published, abs=tolerance)


def test_greedy_judges_a_move_as_if_answered_rightly_and_answers_rightly():
    rules = TimesTable(players=2, answers="agent")
    hand = ["sorry", "3", "3", "3", "5", "5", "5"]
    game, greedy = Game.from_position(rules, {"red": [6], "yellow": [29]}, "red", {"red": hand}), load("greedy", rules)
    assert game.describe(greedy.move(game)) == "sorry: red start to 29, bumping yellow 29"
    while not game.over:
        game.step(greedy.move(game))
    facts = [fact for seat in game.facts for fact in seat.values()]
    assert facts
    assert not any(fact.missed for fact in facts)


def test_greedy_sheds_the_most_cards():
    hands = {"red": ["red 9", "blue 6", "green 7", "yellow 8", "sorry"]}
    assert choice_in_words("greedy", CardRevenge(), turn="red", top="red 5", hands=hands) == "play blue 6"


def test_greedy_aims_at_whoever_is_nearest_to_winning():
    rules = CardRevenge()
    hands = {"red": ["sorry", "blue 9"], "blue": ["red 1"], "yellow": ["red 2", "red 3"], "green": ["red 4"] * 2}
    game = Game.from_position(rules, {"yellow": ["home"] * 2, "green": ["home"]}, "red", hands, top="red 5")
    greedy = load("greedy", rules)
    game.step(greedy.move(game))
    assert game.describe(greedy.move(game)) == "make yellow tap"


@pytest.mark.parametrize("name", ["random", "greedy"])
@pytest.mark.parametrize("rules", LAYOUTS.values(), ids=LAYOUTS)
def test_a_choice_depends_on_its_own_row_and_seed_alone(name, rules):
    observations, masks, seeds = choices(rules)
    together = load(name, rules, seed=1).act(observations, masks, seeds)
    other = load(name, rules, seed=2)
    assert masks[np.arange(len(masks)), together].all()
    assert [other.act(observations[[row]], masks[[row]], seeds[[row]])[0] for row in range(64)] == together.tolist()


@every_rule_set
def test_greedy_plays_the_same_from_the_game_as_from_observations(rules):
    greedy, rows = load("greedy", rules), np.arange(20)
    asked = mock.Mock(wraps=greedy)
    ends = []
    for agent in (greedy, asked):
        table = SeatedGames(rules, len(rows))
        table.start(rows, rows.astype(np.uint64), rows % rules.players)
        table.let_play([agent], [0])
        ends.append([table.game(row).to_json() for row in rows])
    assert asked.act.called
    assert ends[0] == ends[1]


def test_an_agent_refuses_what_is_not_a_choice_of_its_game():
    rules = Classic()
    observations, masks, _ = choices(rules, size=2)
    greedy = load("greedy", rules)
    with pytest.raises(PositionError, match="row 0"):
        greedy.act(np.full_like(observations, np.nan), masks)
    with pytest.raises(PositionError, match="row 1"):
        greedy.act(observations, np.stack([masks[0], np.ones_like(masks[1])]))
    with pytest.raises(AgentError, match="did you mean 'greedy'"):
        load("gredy", rules)


def test_playing_loads_no_torch():
    code = (
        "import sys, sorry_env, sorry_agents as agents;"
        "agents.arena.run(['expert', 'greedy'], sorry_env.Classic(), 1); assert 'torch' not in sys.modules"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
