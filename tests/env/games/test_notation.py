"""Positions as text, and `sorry hint`."""

import json
import random
import re

import numpy as np
import pytest
from hypothesis import strategies as st

from sorry_agents.cli import main
from sorry_agents.web import views
from sorry_env import CardRevenge, Classic, Game, PositionError, TimesTable, lowlevel
from sorry_env.engine import single

from support import GOLDEN
from support.damage import fuzz, spliced

TABLE = [[(a + b) / 24 for b in range(13)] for a in range(13)]
RULES = [
    Classic(players=2, pawns=1),
    Classic(players=3, colors=("blue", "yellow", "green"), easy_start=True, fast_start=True, max_turns=90),
    Classic.adult(players=2, teams=True, max_turns=200),
    Classic(hand_size=11, replace=True, free_pass=True, max_turns=60),
    TimesTable.printed(players=2, pawns=2, accuracy=(0.5, TABLE), miss="undo", dice_sides=10, zero_as_ten=True),
    TimesTable(players=2, accuracy=(0.6, 0.7), one_as_eleven=True, seconds=2.5),
    TimesTable(answers="agent", operation="subtract", dice_sides=6, max_turns=40),
    CardRevenge(players=2, number_cards=1, slides=(1, 2, 3, 4), orders={"draw 2": 1, "play any": 2, "give 2": 1}),
    CardRevenge(players=3, any_play_after_tap=True, max_turns=70),
    CardRevenge(),
]
NOT_OF_THE_POSITION = {"seed", "deck_stream", "dice_stream", "moves", "asked", "right"}
SEVEN = "classic players=2; red 5 21 cards 7; yellow 26; red to play"
REVENGE = "card_revenge players=2; red home cards r3 b4 gs zone; yellow cards y1 sorry; red to play; top r2"


def record(game):
    state = lowlevel.state_of(game)
    left_out = NOT_OF_THE_POSITION | (set() if getattr(game.rules, "easy_start", False) else {"opened"})
    return game.rules, {name: state[name].tolist() for name in state.dtype.names if name not in left_out}


def positions(rules, count, share):
    """From random games: choices, chance's turns and each game's end."""
    chance = random.Random(0)
    while True:
        game = Game(rules, chance.getrandbits(32), resolve_chance=False)
        while True:
            if game.over or chance.random() < share:
                yield game
                if not (count := count - 1):
                    return
            if game.over:
                break
            if legal := game.legal_actions():
                game.step(chance.choice(legal), resolve_chance=False)
            else:
                game.apply_chance(*chance.choices(*zip(*game.chance_outcomes(), strict=True)))


@pytest.mark.parametrize("count", [50, pytest.param(1000, marks=pytest.mark.slow)])
@pytest.mark.parametrize("rules", RULES, ids=lambda rules: repr(rules)[:40])
def test_the_text_of_any_position_reads_back(rules, count):
    for game in positions(rules, count, 0.3):
        text = game.to_text()
        assert record(Game.from_text(text, 7, resolve_chance=False)) == record(game), text
        assert text.isprintable()


def test_a_forfeit_reads_back():
    game = Game(Classic())
    single.forfeit(game._state, game.rules._record)
    assert Game.from_text(game.to_text()).winners == game.winners != ()


def test_the_golden_texts():
    for line in (GOLDEN / "positions.txt").read_text().splitlines():
        assert Game.from_text(line, resolve_chance=False).to_text() == line


@pytest.mark.parametrize(
    ("typed", "clean"),
    [
        ("  Classic  Players = 2 ;RED: 21, 5, start  Card 7;Yellow 26;", SEVEN),
        ("\ufeffplayers=2\r\nturn red\r\nred 5\N{NO-BREAK SPACE}21 holds 7\r\n\r\nyellow 26\r\n", SEVEN),
        (f'"{SEVEN}"'.encode("utf-16"), SEVEN),
        (
            "Card Revenge, players=2; top Red 2; red Home cards red 3, blue 4, Green Slide, Safety Zone; "
            "yellow hand Y1 Sorry!; Red to move",
            REVENGE,
        ),
    ],
)
def test_text_reads_as_people_type_it(typed, clean):
    assert Game.from_text(typed).to_text() == clean


def test_text_gives_the_position_that_it_says_and_deals_the_rest():
    game = Game.from_text("times table colors=red, green players=2; green 3 s2 home*2 cards 1 sorry*2; discards 5*4")
    assert (game.rules, game.turn) == (TimesTable(players=2, colors=("red", "green")), "green")
    assert game.pawns == {"red": ("start",) * 4, "green": (3, "s2", "home", "home")}
    assert [len(hand) for hand in game.hands.values()] == [7, 7]
    assert game.hands["green"].count("sorry") >= 2
    assert "5" not in game.hands["green"] + game.hands["red"]
    hands = Game.from_text("card_revenge players=3; red cards r1 ?; blue cards ?*9; top g2; turn red").hands
    assert [len(hand) for hand in hands.values()] == [2, 9, 5]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (" ", "empty"),
        ("clasic; red 5", "did you mean 'classic'"),
        ("classic plyers=2; turn red", "did you mean 'players'"),
        ("classic players=2 red 5", "semicolon"),
        ("classic players=2 players=3", "players twice"),
        ("classic; red 5", "whose turn"),
        ("red 5 cards 1; red 7", "red twice"),
        ("red 5 cards 1; blue 5", "share square 5"),
        ("red 60 cards 1", "places are 0-59"),
        ("red 1 2 3 4 5 cards 1", "5 pawns"),
        ("red 5 cards 6", "unknown card '6'"),
        ("red 5 cards 1 2", "can hold 1"),
        ("red cards 1; discards 1*5", "more '1' cards than the deck"),
        ("red cards 1; discard 2", "did you mean 'discards'"),
        ("red cards 1; blue home*4", "blue has already won"),
        ("players=2; red cards 1; blue 5", "blue does not play"),
        ("red cards 1; dice 3 4", "begin with 'dice'"),
        ("hand_size=11; red cards 1; discards 2*4", "too few cards"),
        ("times_table; turn red; waiting red s5", "waiting pawns are impossible"),
        ("times_table; turn red; playing 5; asked start", "needs a card that leaves"),
        ("card_revenge; red cards r1", "on top"),
        ("card_revenge; red cards r13; top r1", "'r13' is no card"),
        ("card_revenge; red cards r1; top r2; blue knows red g5", "not among its cards"),
        ("red " * 9000, "limit"),
    ],
    ids=lambda value: value[:30],
)
def test_what_is_impossible_is_named(text, message):
    with pytest.raises(PositionError, match=message):
        Game.from_text(text)


def test_a_game_without_a_text_form_says_so(monkeypatch):
    for name in ("_texts", "from_text"):
        monkeypatch.setattr(type(Classic._spec), name, getattr(lowlevel.GameSpec, name))
    for attempt in (Game(Classic()).to_text, lambda: Game.from_text(SEVEN)):
        with pytest.raises(PositionError, match="no text for its positions"):
            attempt()


SAMPLES = (GOLDEN / "positions.txt").read_text().splitlines()
WORDS = sorted({word for text in SAMPLES for word in re.split(r"[ ;]+", text)} | {";", "?", "?*200", "*", "-1", "999"})


@st.composite
def reworded(draw):
    words = draw(st.sampled_from(SAMPLES)).replace(";", " ;").split()
    for _ in range(draw(st.integers(1, 3))):
        at = draw(st.integers(0, len(words)))
        words[at : at + draw(st.integers(0, 2))] = draw(st.lists(st.sampled_from(WORDS), max_size=2))
    return " ".join(words)


@st.composite
def recombined(draw):
    """With parts of other positions, which are sound each by itself."""
    parts = draw(st.sampled_from(SAMPLES)).split(";")
    del parts[draw(st.integers(1, len(parts) - 1))]
    return ";".join(parts + draw(st.lists(st.sampled_from(";".join(SAMPLES).split(";")), max_size=2)))


def read_and_play(text):
    try:
        game = Game.from_text(text, resolve_chance=False)
    except PositionError:
        return None
    result = record(game)
    assert record(Game.from_text(game.to_text(), resolve_chance=False)) == result
    shown = views.editor(text)
    assert shown["draft"]["turn"] == game.turn
    game.resolve_chance()
    for _ in range(5):
        game._check("the game")
        if not game.over:
            game.step(game.legal_actions()[-1])
    return result


def test_damaged_text_is_refused_or_can_be_played():
    seven = Game.from_position(Classic(players=2), {"red": [5, 21], "yellow": [26]}, "red", {"red": ["7"]})
    hands = {"red": ["red 3", "blue 4", "green slide", "safety zone"], "yellow": ["yellow 1", "sorry"]}
    revenge = Game.from_position(CardRevenge(players=2), {"red": ["home"]}, "red", hands, top="red 2")
    sound = [(SEVEN, record(seven)), (REVENGE.encode(), record(revenge))]
    sound += [(game.to_text(), record(game)) for rules in RULES for game in positions(rules, 2, 0.05)]
    cut = st.sampled_from(SAMPLES).flatmap(lambda text: spliced(text.encode()))
    fuzz(read_and_play, sound=sound, damaged=reworded() | recombined() | cut, examples=500)


def test_the_hint_command(capsys):
    text = "hand_size=5; blue s3 home*3 cards 3 4 12 12 8; red s5 home*3"
    assert main(["hint", text]) == 0
    assert re.search(r"3: blue s3 to home +100.0%", capsys.readouterr().out)
    assert main(["hint", text, "--json"]) == 0
    new, old = (
        json.loads(capsys.readouterr().out),
        json.loads((GOLDEN / "hint.json").read_text()),
    )
    assert new | {"moves": new["moves"][:1]} == old | {"moves": old["moves"][:1]}
    assert np.all(np.diff([move["chance"] for move in new["moves"]]) < 0)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("red 5; turn red", "the card that red has"),
        ("hand_size=5; red cards 1 2", "all 5 cards that red holds"),
        ("players=2 teams hand_size=2; red cards 1 2", "all 2 cards that yellow holds"),
        ("card_revenge; red cards r1 ?; top r2", "all 2 cards that red holds"),
        ("times_table; red s5 cards 1*4 2*3; waiting red s5", "no move is to be chosen"),
        ("red home*4; turn red", "the game is over"),
    ],
)
def test_a_hint_never_guesses_the_movers_cards(text, message, capsys):
    assert main(["hint", text]) == 1
    assert message in capsys.readouterr().err
