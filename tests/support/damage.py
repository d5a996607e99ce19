"""Ways to damage what our readers read, for hypothesis. FUZZ_FACTOR=100 tries a hundred times as many."""

import copy
import json
import os
import random

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from sorry_env import CardRevenge, Classic, Game, Replay, TimesTable

from support.games import random_action, random_outcome

_ODD = [
    None, True, False, 0.5, 1.0, -0.0, 1e-320, 1e308, float("nan"), float("inf"), 2**15, 2**31 - 1, 2**31, 2**63, 2**64,
    -(2**63), 10**30, 10**400, "", " ", "x", "-1", "1", "\x00", "\ud800", "\x1b[2J", "\N{SUPERSCRIPT TWO}", "x" * 5000,
    "red", "classic", "times_table", "card_revenge", [], [[]], [None], [0, 1], ["a", "b"], {}, {"a": 1}, {"": {}},
]  # fmt: skip
_KEYS = ["", "x", "self", "game", "Game", "players", "teams", "colors", "hand_size", "max_turns", "accuracy", "orders"]

values = st.integers(-2, 5) | st.sampled_from(_ODD) | st.integers(-130, 600) | st.sampled_from(_ODD[::-1])

SHORT_GAMES = [
    Classic(players=2, teams=True, hand_size=2, fast_start=True, max_turns=4),
    TimesTable(players=2, colors=("red", "blue"), accuracy=(0.5, 0.9), miss="undo", max_turns=4),
    TimesTable(players=2, answers="agent", dice_sides=6, max_turns=4),
    CardRevenge(players=2, slides=(1, 2, 3, 4), orders={"draw 2": 1, "give 1": 1}, max_turns=4),
]
every_short_game = pytest.mark.parametrize("rules", SHORT_GAMES, ids=lambda rules: rules.layout.name)


def fuzzed(examples):
    return settings(
        max_examples=examples * int(os.environ.get("FUZZ_FACTOR", 1)),
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
    )


def fuzz(read, *, sound, damaged, examples):
    """Give `read` the sound inputs, then the damaged ones. Those alone would pass a reader that refuses everything.

    `read` hands one input to the reader, checks what must hold of any, and returns what it was read as, or None for a
    refusal. `sound` has pairs of an input and what `read` must return for it.
    """
    assert sound, "without a sound input, a reader that refuses everything would pass"
    for content, meaning in sound:
        result = read(content)
        assert result is not None, f"sound input was refused: {content!r:.300}"
        assert result == meaning, f"sound input was misread: {content!r:.300}\nas  {result}\nnot {meaning}"

    @fuzzed(examples)
    @given(damaged)
    def read_damaged(content):
        read(content)

    read_damaged()


def played(rules):
    """A random game's replay, and the game at each of its moments, made without reading anything."""
    game, rng = Game(rules, first=1, resolve_chance=False), random.Random(0)
    events, moments = [], [game.copy()]
    while not game.over:
        if game.chance_outcomes():
            events.append(random_outcome(game, rng))
            game.apply_chance(events[-1])
        else:
            events.append(random_action(game, rng))
            game.step(events[-1], resolve_chance=False)
        moments.append(game.copy())
    return Replay(rules, 1, events, ("Ann", "Ben", "Cy", "Di")[: rules.players]), moments


@st.composite
def changed(draw, original):
    """A copy of nested dicts and lists, with a value or two replaced, removed or added."""
    result = copy.deepcopy(original)
    for _ in range(draw(st.sampled_from([1, 1, 1, 2]))):
        holder = result
        while holder:
            key = draw(st.sampled_from(list(holder) if isinstance(holder, dict) else range(len(holder))))
            if isinstance(holder[key], dict | list) and holder[key] and draw(st.integers(0, 3)) < 3:
                holder = holder[key]
                continue
            change, value = draw(st.sampled_from(["set", "set", "set", "remove", "add"])), copy.deepcopy(draw(values))
            if change == "set":
                holder[key] = value
            elif change == "remove":
                del holder[key]
            elif isinstance(holder, dict):
                holder[draw(st.sampled_from(_KEYS))] = value
            else:
                holder.insert(key, copy.deepcopy(holder[key]))
            break
    return result


@st.composite
def spliced(draw, content):
    """The bytes, with a stretch cut out or replaced."""
    start, length = draw(st.integers(0, len(content))), draw(st.sampled_from([0, 1, 1, 8, len(content)]))
    pieces = [b"0", b"9", b"-", b"e9", b".", b'"', b",", b"\n", b"\\", b"[" * 5000, b"9" * 5000]
    return content[:start] + draw(st.sampled_from(pieces) | st.binary(max_size=3)) + content[start + length :]


def as_json(content):
    return json.dumps(content).encode()


def damaged_json(text):
    return changed(json.loads(text)).map(as_json) | spliced(text.encode())
