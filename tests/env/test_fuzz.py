"""Damaged saved games and observations: only SorryError comes out, and what is accepted can be played."""

import contextlib
import dataclasses
import functools
import json
import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sorry_env import CardRevenge, Classic, Game, SorryError, TimesTable, accuracy, afterstates

from support.damage import damaged_json, fuzzed
from support.games import LAYOUTS, random_action, random_outcome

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
    game, rng = Game(dataclasses.replace(RULES[name], max_turns=50), resolve_chance=False), random.Random(0)
    result = [game.copy()]
    while not game.over:
        if game.chance_outcomes():
            game.apply_chance(random_outcome(game, rng))
        else:
            game.step(random_action(game, rng), resolve_chance=False)
        result.append(game.copy())
    return result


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


def damage(saved, field, position, value):
    """Overwrite one value, however deeply it is nested."""
    places = [(saved["state"], key) for key in saved["state"]]
    places += [(saved, key) for key in saved] + [(saved["rules"], key) for key in saved["rules"]]
    holder, key = pick(places, field)
    while isinstance(holder[key], list) and holder[key] and isinstance(value, int):
        holder, key, position = holder[key], position % len(holder[key]), position // len(holder[key])
    holder[key] = value


@every_kind
@fuzzed(100)
@given(moment=positions, field=positions, position=positions, value=small_numbers | anything)
def test_saved_games(name, moment, field, position, value):
    saved = json.loads(pick(states(name), moment).to_json())
    damage(saved, field, position, value)
    try:
        game = Game.from_json(json.dumps(saved))
    except SorryError:
        return
    play_out(game)


@every_kind
@fuzzed(40)
@given(moment=positions, data=st.data())
def test_saved_games_of_another_shape(name, moment, data):
    try:
        game = Game.from_json(data.draw(damaged_json(pick(states(name), moment).to_json())))
    except SorryError:
        return
    play_out(game)


@every_kind
@fuzzed(100)
@given(
    moment=positions,
    seat=positions,
    field=positions,
    position=positions,
    value=st.sampled_from([0, 1, 2, 0.1, 0.25, 0.5, 1 / 66, -1]) | st.floats(width=32),
    exclusive=st.booleans(),
)
def test_observations(name, moment, seat, field, position, value, exclusive):
    source = pick(states(name), moment)
    rules, observation = source.rules, source.observation(seat % source.rules.players)
    part = observation[rules.layout.part(pick(rules.layout.observation.fields, field).name)]
    if exclusive:  # This moves the 1 of a one-hot field.
        part[:] = 0
    part[position % len(part)] = value
    with contextlib.suppress(SorryError):
        assert len(afterstates(rules, [observation], [source.action_mask()])) == len(source.legal_actions())
    try:
        game = Game.from_observation(rules, observation)
    except SorryError:
        return
    play_out(game)
