"""Saved games, observations, replays and accuracy tables.

Sound ones are read rightly. Of damaged ones only our own errors come out, and what is accepted can be played.
"""

import contextlib
import dataclasses
import functools
import json
import random

import numpy as np
import pytest
from hypothesis import strategies as st

from sorry_env import (
    CardRevenge,
    Classic,
    Game,
    PositionError,
    Replay,
    RulesError,
    SorryError,
    TimesTable,
    accuracy,
    afterstates,
    lowlevel,
)
from sorry_env._play import story as story
from sorry_env._util.inputs import tidy
from sorry_env.games.registry import read_rules
from sorry_env.replay import labels

from support import GOLDEN
from support.damage import as_json, damaged_json, every_short_game, fuzz, played
from support.games import ACCURACY_TABLE, LAYOUTS

RULES = {
    **LAYOUTS,
    "one-card": Classic(players=2, easy_start=True),
    "two-teams": Classic(players=2, teams=True, hand_size=2, replace=True),
    "undo": TimesTable(players=2, miss="undo", accuracy=0.6, dice_sides=6),
    "wild": CardRevenge(number_cards=1, slides=4, sorry_cards=8),
}
every_kind = pytest.mark.parametrize("name", RULES)

positions = st.integers(0, 10**4)
small_numbers = st.integers(-2, 5) | st.integers(-130, 130)
anything = st.sampled_from([None, True, 0.5, "", "x", "-1", [], [[]], {}, {"a": 1}, 2**31, 2**64, -(2**63), 10**30])


@functools.cache
def states(name):
    """From every moment of one short game."""
    return played(dataclasses.replace(RULES[name], max_turns=50))[1]


def some_of(games):
    """A few, from the first to the last."""
    return [*games[: -1 : len(games) // 7], games[-1]]


def pick(items, position):
    return items[position % len(items)]


def play_out(game):
    rng = random.Random(0)
    assert str(game)
    assert np.isfinite(game.observation()).all()
    assert all(game.describe(action) for action in game.legal_actions()[:3])
    game.resolve_chance()
    for _ in range(50 * game.rules.max_turns):
        if game.over:
            break
        game.step(rng.choice(game.legal_actions()))
    assert game.over
    assert sum(game.returns) == pytest.approx(0)
    game._check("the game that followed")
    assert all(accuracy.from_json(accuracy.to_json(facts)) for facts in game.facts)


def contents(game):
    state = lowlevel.state_of(game)
    return game.rules, {name: state[name][0].tolist() for name in state.dtype.names}, game.facts


def read_saved_game(text):
    try:
        game = Game.from_json(text)
    except SorryError:
        return None
    result = rules, state, _ = contents(game)
    saved = json.loads(text)
    assert rules == read_rules(saved["rules"])
    for name, value in saved["state"].items():
        assert state[name] == (int(value) if isinstance(value, str) else value)  # 64-bit numbers are saved as text.
    play_out(game)
    return result


def sound_saved_games(name):
    return [(as_json(json.loads(game.to_json())), contents(game)) for game in some_of(states(name))]


def overwritten(name, moment, field, position, value):
    """A saved game with one value overwritten, however deeply it is nested."""
    saved = json.loads(pick(states(name), moment).to_json())
    places = [(saved["state"], key) for key in saved["state"]]
    places += [(saved, key) for key in saved] + [(saved["rules"], key) for key in saved["rules"]]
    holder, key = pick(places, field)
    while isinstance(holder[key], list) and holder[key] and isinstance(value, int):
        holder, key, position = holder[key], position % len(holder[key]), position // len(holder[key])
    holder[key] = value
    return as_json(saved)


@every_kind
def test_saved_games(name):
    damaged = st.builds(overwritten, st.just(name), positions, positions, positions, small_numbers | anything)
    fuzz(read_saved_game, sound=sound_saved_games(name), damaged=damaged, examples=100)


@every_kind
def test_saved_games_of_another_shape(name):
    damaged = positions.flatmap(lambda moment: damaged_json(pick(states(name), moment).to_json()))
    fuzz(read_saved_game, sound=sound_saved_games(name), damaged=damaged, examples=40)


@st.composite
def damaged_observations(draw, name):
    """A game, and what one of its seats observes, with one number overwritten."""
    source = pick(states(name), draw(positions))
    layout, observation = source.rules.layout, source.observation(draw(positions) % source.rules.players)
    part = observation[layout.part(pick(layout.observation.fields, draw(positions)).name)]
    if draw(st.booleans()):  # This moves the 1 of a one-hot field.
        part[:] = 0
    value = draw(st.sampled_from([0, 1, 2, 0.1, 0.25, 0.5, 1 / 66, -1]) | st.floats(width=32))
    part[draw(positions) % len(part)] = value
    return source, observation


def read_observation(case):
    """The legal actions in it, and their afterstates."""
    source, observation = case
    rules, rows = source.rules, None
    with contextlib.suppress(SorryError):
        rows = afterstates(rules, [observation], [source.action_mask()]).tolist()
        assert len(rows) == len(source.legal_actions())
    try:
        game = Game.from_observation(rules, observation)
    except SorryError:
        return None
    assert any(np.allclose(game.observation(seat), observation, atol=1e-4) for seat in range(rules.players))
    legal = game.legal_actions()
    play_out(game)
    return legal, rows


def seen_after(game, action):
    after = game.copy()
    if not game.question:  # An answer's afterstate must not tell whether it is right.
        after.step(action, resolve_chance=False)
    return after.observation(game.player).tolist()


@every_kind
def test_observations(name):
    sound = []
    for game in some_of([game for game in states(name) if game.legal_actions()]):
        legal = game.legal_actions()
        sound.append(((game, game.observation()), (legal, [seen_after(game, action) for action in legal])))
    fuzz(read_observation, sound=sound, damaged=damaged_observations(name), examples=100)


def read_replay(content):
    try:
        replay = Replay.from_json(content)
    except PositionError:
        return None
    written = json.loads(content)
    assert (replay.rules, replay.first) == (read_rules(written["rules"]), written["first"])
    assert list(map(tidy, replay.events)) == list(map(tidy, written["events"]))
    assert Replay.from_json(replay.to_json()) == replay
    texts = []
    for step in replay.steps():
        step.after._check("the replay")
        assert all(line.isprintable() for line in story.tell(*step, labels(replay.rules, replay.names)))
        texts.append(step.after.to_text())
    return replay.rules, replay.names, texts


@every_short_game
def test_replays(rules):
    replay, moments = played(rules)
    text, meaning = replay.to_json(), (rules, ("Ann", "Ben"), [game.to_text() for game in moments[1:]])
    sound = [(text.encode(), meaning), (as_json(json.loads(text)), meaning)]
    fuzz(read_replay, sound=sound, damaged=damaged_json(text), examples=150)


def read_accuracy_table(content):
    try:
        table = accuracy.from_json(content)
    except RulesError:
        return None
    assert table == json.loads(content)["accuracy"]
    game = Game(TimesTable(players=2, accuracy=[table, 1], max_turns=20))
    assert game.playouts(1).moves[0] > 0
    return table


def test_accuracy_tables():
    text = (GOLDEN / "accuracy.json").read_text()
    asked = {(2, 3): 1.0, (3, 2): 1.0, (7, 8): 0.5, (8, 7): 0.5}
    sound = [
        (text.encode(), [[asked.get((first, second), 0.75) for second in range(13)] for first in range(13)]),
        (as_json(json.loads(text) | {"accuracy": ACCURACY_TABLE}), ACCURACY_TABLE),
    ]
    fuzz(read_accuracy_table, sound=sound, damaged=damaged_json(text), examples=200)
