"""Rule sets, small agents and ways to play in words, for the tests of sorry_env."""

import numpy as np
import pytest

from sorry_env import CardRevenge, Classic, TimesTable, make_rules

COLORS = ("red", "blue", "yellow", "green")

# By the numbers 0-12, and lopsided so that a transposed table would show.
ACCURACY_TABLE = [[(13 + 2 * first - second) / 40 + 0.05 for second in range(13)] for first in range(13)]

CLASSIC_VARIANTS = {
    "four": {},
    "two": {"players": 2},
    "three": {"players": 3},
    "neighbours": {"players": 2, "colors": ["green", "blue"]},
    "teams": {"teams": True},
    "two-teams": {"teams": True, "players": 2},
    "hand": {"hand_size": 5},
    "hand-of-one": {"players": 2, "hand_size": 1},
    "largest-hands": {"hand_size": 11, "pawns": 2},
    "adult": {"players": 3, "hand_size": 5, "scoring": "points"},
    "fast-start": {"players": 2, "fast_start": True},
    "easy-start": {"players": 3, "easy_start": True, "pawns": 3},
    "free-pass": {"players": 2, "free_pass": True, "pawns": 2},
    "one-pawn": {"pawns": 1},
    "replace": {"players": 2, "replace": True, "hand_size": 3},
    "short": {"max_turns": 60, "scoring": "points"},
    "printed-slides": {"teams": True, "hand_size": 5, "sorry_starts": True, "displaced_slides": True},
    "sorry-starts": {"players": 2, "sorry_starts": True, "pawns": 2},
    "everything": {
        "teams": True, "players": 2, "hand_size": 5, "scoring": "points", "fast_start": True,
        "easy_start": True, "free_pass": True, "replace": True,
    },
}  # fmt: skip
TIMES_TABLE_VARIANTS = {
    "four": {"pawns": 2},
    "two": {"players": 2, "accuracy": 0.6},
    "undo": {"players": 2, "miss": "undo", "accuracy": 0.7, "dice_sides": 6},
    "by-seat": {"players": 3, "pawns": 2, "accuracy": [1.0, 0.5, ACCURACY_TABLE], "dice_sides": 10},
    "raised": {
        "players": 2, "colors": ["blue", "yellow"], "pawns": 3, "dice_sides": 10, "zero_as_ten": True,
        "one_as_eleven": True, "accuracy": [ACCURACY_TABLE, 0.9],
    },
    "answers": {"players": 2, "answers": "agent", "pawns": 2, "dice_sides": 9},
    "sums": {"players": 2, "answers": "agent", "operation": "add", "miss": "undo", "dice_sides": 6},
    "differences": {"players": 3, "answers": "agent", "operation": "subtract", "pawns": 1},
    "printed": {"players": 3, "pawns": 3, "sorry_starts": True, "displaced_slides": True, "miss": "undo"},
    "short": {"max_turns": 40, "dice_sides": 6},
}  # fmt: skip
CARD_REVENGE_VARIANTS = {
    "four": {},
    "three": {"players": 3},
    "two": {"players": 2},
    "wild": {"players": 3, "number_cards": 1, "slides": [6, 5, 0, 4], "sorry_cards": 8},
    "thin-deck": {
        "number_cards": [1, 1, 0, 1, 0, 0, 0, 0, 0, 1, 1, 1], "slides": 1, "safety_zones": 0, "sorry_cards": 2,
        "max_turns": 300,
    },
    "bare-deck": {
        "players": 3, "number_cards": [0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 1, 1], "slides": 0, "safety_zones": 0,
        "sorry_cards": 1, "orders": {"draw 9": 3, "give 2": 1, "take each": 2, "take 1": 1, "play any": 1},
        "max_turns": 300,
    },
    "no-draws": {"sorry_cards": 8, "orders": {"give 1": 1, "give 2": 1, "take 1": 1, "take each": 2, "play any": 1}},
    "any-play": {"players": 3, "any_play_after_tap": True},
    "short": {"max_turns": 25},
}  # fmt: skip
VARIANTS = {
    f"{game}-{name}": (game, fields)
    for game, variants in (
        ("classic", CLASSIC_VARIANTS),
        ("times_table", TIMES_TABLE_VARIANTS),
        ("card_revenge", CARD_REVENGE_VARIANTS),
    )
    for name, fields in variants.items()
}
RULE_SETS = {name: make_rules(game, **fields) for name, (game, fields) in VARIANTS.items()}

# Short games, one for each layout.
LAYOUTS = {
    "classic": Classic(players=3, pawns=2, hand_size=3),
    "teams": Classic(teams=True, pawns=1),
    "times_table": TimesTable(players=2, pawns=2),
    "times_table_answers": TimesTable(players=2, pawns=1, answers="agent", dice_sides=6, operation="add"),
    "card_revenge": CardRevenge(players=3),
}

every_rule_set = pytest.mark.parametrize("rules", RULE_SETS.values(), ids=RULE_SETS)
every_layout = pytest.mark.parametrize("rules", LAYOUTS.values(), ids=LAYOUTS)


def moves(game):
    """The legal actions by their texts."""
    return {game.describe(action): action for action in game.legal_actions()}


def play(game, *steps):
    """Take actions and chance outcomes by name. Chance that is due but not named is left to the game."""
    for step in steps:
        if step in dict(game.chance_outcomes()):
            game.apply_chance(step)
            continue
        game.resolve_chance()
        legal = moves(game)
        assert step in legal, f"{step!r} is not among {list(legal)}"
        game.step(legal[step], resolve_chance=False)
    return game


def settle(game, *steps):
    """As `play`, and then on to the next choice."""
    play(game, *steps).resolve_chance()
    return game


def out(game):
    """The pawns that are not in Start, as sorted lists, for the colours that have any."""
    return board(game.pawns)


def board(pawns):
    places = {color: sorted((at for at in own if at != "start"), key=str) for color, own in pawns.items()}
    return {color: own for color, own in places.items() if own}


def right_answer(game):
    first, second = game.question.numbers
    return {"multiply": first * second, "add": first + second, "subtract": abs(first - second)}[game.rules.operation]


def random_action(game, rng):
    """Uniform, except that most answers are right, so that games end."""
    if game.question and rng.random() < 0.75:
        return answer_action(game.rules, right_answer(game))
    return rng.choice(game.legal_actions())


def answer_action(rules, number):
    (answers,) = [field for field in rules.layout.actions.fields if field.name.startswith("answer")]
    return answers.start + number


def random_outcome(game, rng):
    names, odds = zip(*game.chance_outcomes(), strict=True)
    return rng.choices(names, odds)[0]


def finish(game, rng):
    """Play to the end, and return the actions taken."""
    actions = []
    game.resolve_chance()
    while not game.over:
        actions.append(random_action(game, rng))
        game.step(actions[-1])
    return actions


def sample(masks, rng):
    """A legal action for each row, or for a single mask."""
    return (rng.random(np.shape(masks)) + masks).argmax(axis=-1)


class Seeded:
    """Plays at random, from the seeds alone."""

    def act(self, observations, masks, seeds=None):
        picks = (seeds % masks.sum(axis=1).astype(np.uint64)).astype(np.int64)
        return (masks.cumsum(axis=1) > picks[:, None]).argmax(axis=1)


def last_legal(masks):
    return masks.shape[1] - 1 - masks[:, ::-1].argmax(axis=1)


def seen_in_steps(env, steps):
    seen = [env.reset()]
    for _ in range(steps):
        seen += env.step(last_legal(env.action_masks()))[:3]
    return seen


def assert_same(first, second):
    assert all(np.array_equal(*pair) for pair in zip(first, second, strict=True))
