"""Seeds, encodings and saved games keep their meaning: each layout has a recorded game in tests/golden.

After a change that is meant, rewrite the files with `cd tests && python -m env.test_golden`.
"""

import hashlib
import json
import random

import numpy as np
import pytest

from sorry_env import Game, make_rules

from support import GOLDEN
from support.games import LAYOUTS, finish, moves

SEED, SAVED_AFTER = 7, 20
each_layout = pytest.mark.parametrize("layout", LAYOUTS)


def playthrough_path(layout):
    return GOLDEN / f"playthrough-{layout}.json"


def saved_path(layout):
    return GOLDEN / f"saved-{layout}.json"


def record(game, actions):
    """Play the actions, and write down what they mean and what every seat observed."""
    lines, digest = [], hashlib.sha256()
    for action in [*actions, None]:
        for seat in range(game.rules.players):
            digest.update(np.round(game.observation(seat) * 1e4).astype("<i4").tobytes())
            digest.update(game.action_mask(seat).tobytes())
        if action is not None:
            lines.append(f"{action} | {game.turn} | {game.describe(action)}")
            game.step(action)
    return {
        "rules": game.rules.to_dict(),
        "seed": game.seed,
        "moves": lines,
        "winners": list(game.winners),
        "observations_and_masks": digest.hexdigest(),
    }


@each_layout
def test_a_playthrough_repeats(layout):
    expected = json.loads(playthrough_path(layout).read_text())
    game = Game(make_rules(**expected["rules"]), expected["seed"])
    assert game.rules.layout.name == layout
    assert record(game, [int(line.split(" | ")[0]) for line in expected["moves"]]) == expected


@each_layout
def test_a_saved_game_loads_and_goes_on_as_it_did(layout):
    expected = json.loads(playthrough_path(layout).read_text())
    game = Game.from_json(saved_path(layout).read_text())
    for line in expected["moves"][SAVED_AFTER:]:
        game.step(moves(game)[line.split(" | ")[2]])
    assert list(game.winners) == expected["winners"] != []


def write_files():
    for layout, rules in LAYOUTS.items():
        actions = finish(Game(rules, SEED), random.Random(SEED))
        playthrough_path(layout).write_text(json.dumps(record(Game(rules, SEED), actions), indent=1) + "\n")
        game = Game(rules, SEED)
        for action in actions[:SAVED_AFTER]:
            game.step(action)
        assert not game.over
        saved_path(layout).write_text(game.to_json() + "\n")


if __name__ == "__main__":
    write_files()
