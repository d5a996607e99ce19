"""Games in words: the rules, the view, reading moves, and the text env."""

import dataclasses
import itertools
import pickle
import random
import re

import gymnasium
import pytest
from gymnasium.utils.env_checker import check_env

import sorry_env
from sorry_agents import Bot, coach
from sorry_env import CardRevenge, Classic, Game, IllegalActionError, SorryError, TimesTable, text_env
from sorry_env._play.story import after
from sorry_env.text import parse_move, prompt

from support.games import RULE_SETS, VARIANTS

GAMES = ("classic", "times_table", "card_revenge")


def positions(game_name, count):
    """From random games under all of the game's variants in turn. Most have a choice, and few a question."""
    variants = [RULE_SETS[name] for name, (game, _) in VARIANTS.items() if game == game_name]
    rng = random.Random(0)

    def walk():
        for seed, rules in enumerate(itertools.cycle(variants)):
            game = Game(rules, seed)
            while not game.over and game.turns < 300:
                legal = game.legal_actions()
                if rng.random() < (0.01 if game.question or len(legal) == 1 else 0.2 if count > 1000 else 0.08):
                    yield game
                game.answer(rng.choice(game.question.numbers) ** 2) if game.question else game.step(rng.choice(legal))

    return itertools.islice(walk(), count)


# The rules


@pytest.mark.parametrize(
    ("rules", "changes"),
    [
        (Classic(), {
            "players": 3, "pawns": 2, "teams": True, "hand_size": 5, "scoring": "points", "fast_start": True,
            "easy_start": True, "free_pass": True, "replace": True, "sorry_starts": True, "displaced_slides": True,
            "max_turns": 50,
        }),
        (TimesTable(players=2, dice_sides=10), {
            "colors": ("blue", "green"), "miss": "undo", "dice_sides": 6, "zero_as_ten": True, "one_as_eleven": True,
            "operation": "add", "answers": "agent", "accuracy": (0.5, 0.9), "sorry_starts": True,
        }),
        (CardRevenge(), {
            "players": 2, "number_cards": (1,) * 11 + (3,), "slides": (1, 2, 3, 4), "safety_zones": 0, "sorry_cards": 1,
            "orders": {"draw 8": 1}, "any_play_after_tap": True,
        }),
    ],
    ids=GAMES,
)  # fmt: skip
def test_each_variant_is_taught_in_its_own_way(rules, changes):
    texts = {dataclasses.replace(rules, **{name: value}).describe() for name, value in changes.items()}
    assert len(texts - {rules.describe()}) == len(changes)


def test_the_rules_teach_only_what_holds():
    plain, adult = Classic(players=2).describe(), Classic.adult(free_pass=True).describe()
    assert "Red's start square is 4 and its entry is 2. Its slides are 1-4 and 9-13." in plain
    assert "Blue's start" not in plain and "Blue's slides are 16-19 and 24-28" in plain
    assert "even after a pass" in plain and "team" not in plain and "points" not in plain
    assert "always discard" in adult and "you must play" not in adult
    assert "Red stickers lie on 2, 8, 14, 20, 26, 32, 38, 44, 50 and 56" in TimesTable().describe()
    assert "skips your opponent" in CardRevenge(players=2).describe()
    assert "- draw 1 (20%)" in CardRevenge().describe()
    assert all(rules.describe().isascii() for rules in RULE_SETS.values())


# The view


def listed(words):
    return [word.lower().strip("!") for word in re.split(r", | and ", words)]


def found(pattern, text):
    return listed(match[1]) if (match := re.search(pattern, text, re.MULTILINE)) else []


def board_moves_from(text, rules):
    """The position is read from the words alone."""
    (color,), pawns = found(r"^You play (\w+)", text), {}
    for name, has in re.findall(r"^(Red|Blue|Yellow|Green)(?: \(you\))? has (.*?)\.", text, re.MULTILINE):
        if "waiting" not in has:
            home = ("no", "one", "two", "three", "four").index((found(r"(\w+) pawns? in Home", has) or ["no"])[0])
            pawns[name.lower()] = found(r"pawns? on (.*)", has) + ["home"] * home
    hand = found(r"\(you\).* Its hand is (.*?)\.?$", text) or found(r"drawn the card (\w+)", text)
    if "You may trade" in text:
        return {*(f"{card}: trade" for card in hand), "keep the hand"}
    details = {"opened": [*pawns.keys() - found(r"easy start is still open to (.*)\.", text)]}
    game = Game.from_position(
        rules, pawns, color, {color: hand}, **(details if getattr(rules, "easy_start", 0) else {})
    )
    return set(map(str, game.legal_moves()))


def revenge_moves_from(text, rules):
    """The moves are worked out from the words alone, as `describe` teaches."""
    hand, (top,) = found(r"\(you\).* Its hand is (.*?)\.?$", text), found(r"^The top card is (.*?)[.!]", text)
    others, task = set(rules.seat_names) - set(found(r"^You play (\w+)", text)), text.splitlines()[-1]
    numbers = [card for card in hand if card[-1].isdigit()]
    same_color = [card for card in numbers if card.split()[0] == top.split()[0]]
    in_run = [card for card in numbers if not top[-1].isdigit() or int(card[-2:]) == int(top[-2:]) % 12 + 1]
    slides = [
        card for card in hand if "slide" in card and (len(hand) == 1 or any(card[:3] in each for each in numbers))
    ]
    leads = {*same_color, *in_run, *slides, *({"sorry", "safety zone"} & set(hand))}
    given = hand if rules.any_play_after_tap else found(r"brought you (.*?)[.!] You may", task)

    def plays(cards):
        return {f"play {card}" for card in cards}

    by_words = {
        "Begin a play": plays(same_color if "must answer it" in text and same_color else leads) or {"tap"},
        "brought you": plays(leads & set(given)) | {"play nothing"},
        "with your run": plays(in_run) | {"stop"},
        "follow your Slide": plays(same_color),
        "another number card": plays(same_color) | {"stop"},
        "another turn": {"take no other turn", *["take another turn"] * bool(leads)},
        "swap hands": {"keep the hand", *(f"swap hands with {other}" for other in others)},
        "who must tap": {f"make {other} tap" for other in others},
        "to whom": {f"give to {other}" for other in others},
        "must still give": {f"give {card}" for card in hand},
        "from whom": {f"take from {other}" for other in others},
        "any one card": plays(hand),
    }
    (moves,) = (moves for words, moves in by_words.items() if words in task)
    return moves


@pytest.mark.parametrize("count", [100, pytest.param(1000, marks=pytest.mark.slow)])
@pytest.mark.parametrize("name", GAMES)
def test_the_text_is_enough_to_work_out_the_legal_moves(name, count):
    for game in positions(name, count):
        text = str(game.view())
        if game.question:
            assert f"What is {game.question.text}?" in text
        else:
            read = revenge_moves_from if name == "card_revenge" else board_moves_from
            assert read(text, game.rules) == set(map(str, game.legal_moves())), text


@pytest.mark.parametrize("count", [100, pytest.param(300, marks=pytest.mark.slow)])
@pytest.mark.parametrize("name", GAMES)
def test_games_that_differ_only_in_hidden_cards_give_the_same_text(name, count):
    differing = 0
    for game in positions(name, count):
        twins = [Game.from_observation(game.rules, game.observation(), seed, seat=game.turn) for seed in (1, 2)]
        text = re.sub(r"(?m)^(Lately:|- .*)\n", "", str(game.view())).replace(f"turn {game.turns + 1}.", "turn 1.")
        assert str(twins[0].view()) == str(twins[1].view()) == text
        differing += twins[0].hands != twins[1].hands
    assert differing > count / 6


@pytest.mark.parametrize(
    ("position", "draws"),
    [
        ("classic players=2 hand_size=2; red 5 cards 3 4; yellow 30 cards 5 8; red to play", [["1"], ["sorry"]]),
        (
            "card_revenge players=2; red cards b3; yellow cards g1 g2; top r9; red to play",
            [["draw 1", "green 5"], ["draw 1", "blue 7"]],
        ),
    ],
)
def test_the_history_does_not_tell_what_another_drew(position, draws):
    texts, hands = set(), set()
    for outcomes in draws:
        game = Game.from_text(position)
        game.step(game.legal_actions()[0], resolve_chance=False)
        for outcome in outcomes:
            game.apply_chance(outcome)
        while game.turn == "red":
            game.step(game.legal_actions()[-1])
        texts.add(str(game.view()))
        hands.add(game.hands["red"])
    assert (len(texts), len(hands)) == (1, 2) and "Lately" in texts.pop()


# Reading moves


def damaged(words, rng):
    parts = words.split()
    place = rng.randrange(len(parts))
    yield " ".join(parts[:place] + parts[place + 1 :])
    yield " ".join(parts[:place])
    yield " ".join(parts[place:])
    yield " ".join([*parts[:place], rng.choice(["not", "or", "maybe?", "xq"]), *parts[place:]])
    yield " ".join([*parts[: place + 1], *parts[place:]])
    yield re.sub(r"[:,]", "", words)
    letter = rng.choice([index for index, letter in enumerate(words) if letter.isalpha()])
    yield words[:letter] + words[letter + 1 :]


@pytest.mark.parametrize("count", [100, pytest.param(10_000, marks=pytest.mark.slow)])
@pytest.mark.parametrize("name", GAMES)
def test_every_move_reads_back_and_a_damaged_text_gives_it_or_an_error(name, count):
    rng, outcomes = random.Random(1), set()
    for game in positions(name, count):
        moves = game.legal_moves()
        read = [parse_move(str(move), moves) for move in moves]
        for found, meant in zip(read, moves, strict=True):
            if found != meant:
                assert str(found) == str(meant)
                assert after(game, found).to_text() == after(game, meant).to_text()
        move = rng.choice(read)
        assert game.parse_move(f'Let me see.\n**Answer:** "{str(move).upper()}."') == move
        for text in damaged(str(move), rng):
            if not text.strip(":,").isdigit():  # A bare number is a place in the list.
                try:
                    assert parse_move(text, moves) == move, text
                    outcomes.add("read")
                except IllegalActionError:
                    outcomes.add("refused")
    assert outcomes == {"read", "refused"}


BOARD = "classic players=2 hand_size=4; red 5 13 cards 3 7 11 sorry; yellow 18 12; red to play"
REVENGE = "card_revenge players=3; red cards r5 b10 g10 sorry; top r9; red to play"
SLIDE = "3: red 13 to 16, sliding to 19, bumping yellow 18"
ONTO_CIRCLE = "sorry: red start to 4, bumping blue 4"
FAR = "11: red 13 to 24, sliding to 28"


@pytest.mark.parametrize(
    ("position", "text", "words"),
    [
        (BOARD, "13 to 24", FAR),
        (BOARD, "`13->28`", FAR),
        (BOARD, "I will move my pawn from 13 to square 24.", FAR),
        (BOARD, "3: 13 to 19", SLIDE),
        (BOARD, "Card 3, bump Yellow 18", SLIDE),
        (BOARD, "Sorry! Start to 18", "sorry: red start to 18, bumping yellow 18"),
        (BOARD, "13 to 14 then 5 to 11", "7: red 13 to 14, then red 5 to 11"),
        (BOARD, "red 5, switch with yellow 18", "11: red 5 to 18, switching with yellow 18"),
        (BOARD, "2", SLIDE),
        (BOARD, "Option #2.", SLIDE),
        (BOARD, f"2. {SLIDE}", SLIDE),
        (BOARD, "<think>Answer: 1</think> <answer>2</answer> Good luck!", SLIDE),
        (BOARD, "Answer: 1 is poor.\nFinal answer:\n\n**2**", SLIDE),
        (BOARD, r"so the answer is $\boxed{2}$", SLIDE),
        *((BOARD, text, SLIDE) for text in [
            "I play move 2", "Answer: Move 2:", "Answer: 2\nThe other move: 1", "Answer: 2 (13 to 16)", '{"answer": 2}',
            "Move 2: red 13 to 16", "2 - 13 to 16", "Hm.\nMove: 2", r"Answer: \boxed{\text{2}}",
        ]),
        ("classic easy_start; red cards sorry; blue 4; red to play", ONTO_CIRCLE, ONTO_CIRCLE),
        (REVENGE, "Blue 10", "play blue 10"),
        (REVENGE, "play the 5", "play red 5"),
        (REVENGE, "Sorry!", "play sorry"),
    ],
)  # fmt: skip
def test_what_people_and_models_write_is_read(position, text, words):
    assert str(Game.from_text(position).parse_move(text)) == words


@pytest.mark.parametrize(
    ("position", "text", "fault"),
    [
        (BOARD, "card 3", "fits 2 moves; choose one of these:\n1. 3: red 5 to 8\n2. 3: red 13"),
        (BOARD, "13 to 19", r"fits \d moves"),
        (BOARD, "5 to 12", "fits 2 moves"),
        (BOARD, "play 3", "fits 3 moves"),
        (REVENGE, "play 10", "fits 2 moves"),
        ("classic teams; green 15 cards 1; blue 19; green to play", "blue 19", "fits 2 moves"),
        *((BOARD, text, "none of the legal moves; choose one of these:\n1. 3: red 5 to 8") for text in [
            "", "0", "99", "-1", "1.5", "1 or 2", "1, 2", "2?", "not 13 to 24", "3 to 8", "yellow 5 to 8", "pawn 3",
            "Answer: 2 (worst move: 1)", "The wrong answer is 1", "Answer:\n1. 3: red 5 to 8\n2. 3: red 13", "~~1~~",
            r"\boxed{1} or \boxed{2}", "!= 1", "to", "yellow",
            "2. 5 to 8", "card 5", "<think>Answer: 2", "Hmm, 5 to 12 looks good, but so does 5 to 8", "9" * 5000,
        ]),
        (BOARD, "a" * 200_001, "may have 200,000 characters"),
        (BOARD, 2, "must be text"),
    ],
    ids=lambda value: str(value)[:20],
)  # fmt: skip
def test_nothing_is_guessed(position, text, fault):
    with pytest.raises(IllegalActionError, match=fault):
        Game.from_text(position).parse_move(text)


def test_a_bare_number_answers_a_question():
    game = Game.from_text("times_table players=2 answers=agent; red cards 1 1 1 3 3 3 4; red to play")
    game.step(game.parse_move("red start to 4"))
    assert [game.parse_move(text).answer for text in ("2", "7 x 8 = 56", "The answer is 0.")] == [2, 56, 0]
    assert "Your moves" not in prompt(game.view(), game.legal_moves())
    with pytest.raises(IllegalActionError, match="a whole number from 0 to 144"):
        game.parse_move("145")


# The env


@pytest.mark.parametrize(
    "rules",
    [Classic(teams=True, pawns=1), TimesTable(players=2, answers="agent", max_turns=40), CardRevenge()],
    ids=str,
)
def test_the_text_env_plays_the_learners_game_and_shows_what_a_bot_sees(rules):
    text, plain = text_env(rules), gymnasium.make(f"sorry/{rules.name}-v0", rules=rules).unwrapped
    (observation, info), ended = text.reset(seed=3), False
    plain.reset(seed=3)
    game = Game(rules, 3)
    while not ended:
        moves = plain.game.legal_moves()
        assert observation in text.observation_space and observation.startswith(f"You play {plain.game.turn}.")
        assert plain.game.question or f"{len(moves)}. {moves[-1]}" in observation
        observation, reward, terminated, truncated, info = text.step(f"Hm. Answer: {moves[-1]}")
        assert (reward, terminated, truncated) == plain.step(moves[-1].action)[1:4]
        assert info["move"] == str(moves[-1])
        ended = terminated or truncated
    assert "The game is over" in observation and "Lately" in observation and info["illegal_actions"] == 0
    assert game.turns < text.game.turns


def test_a_bot_and_the_env_get_the_same_prompt():
    class Notes(Bot):
        def choose(self, view, moves):
            prompts.append(prompt(view, moves))
            return moves[0]

    rules, prompts, env = CardRevenge(players=2), [], text_env(CardRevenge(players=2), opponents="greedy")
    sorry_env.Replay.record(rules, [Notes, "greedy"], seed=5)
    shown = [env.reset(seed=5, options={"seat": 0})[0], *(env.step("1")[0] for _ in prompts)]
    assert shown[:-1] == prompts and "game is over" in shown[-1]


@pytest.mark.filterwarnings("error")
def test_an_unreadable_reply_follows_on_illegal_and_is_counted():
    env = text_env(players=2, coach="expert")
    env.reset(seed=0)
    infos = [env.step(reply)[-1] for reply in ("banana", "1", "99")]
    assert [info["illegal_actions"] for info in infos] == [1, 1, 2]
    assert [sorted(info.keys() & {"error", "loss", "move"}) for info in infos] == [
        ["error"],
        ["loss", "move"],
        ["error"],
    ]
    env.on_illegal, before = "raise", env.game.to_json()
    with pytest.raises(IllegalActionError, match="choose one of these"):
        env.step("banana")
    env.on_illegal = "forfeit"
    with pytest.raises(IllegalActionError, match="must be text"):
        env.step(1)
    assert env.game.to_json() == before
    observation, reward, terminated, _, _ = pickle.loads(pickle.dumps(env)).step("banana")
    assert (reward, terminated) == (-1, True) and "The game is over" in observation
    with pytest.raises(SorryError, match="call reset"):
        text_env().step("1")


@pytest.mark.parametrize("rules", [Classic(), [Classic(players=2), Classic()]])
def test_a_coach_for_other_rules_is_refused_at_once(rules):
    with pytest.raises(SorryError, match=r"made for Classic\(players=2\), not for Classic\(\)"):
        text_env(rules, coach=coach.Coach(Classic(players=2)))


def test_one_position_is_one_graded_exercise():
    game = Game.from_text(BOARD)
    hints = coach.Coach(game.rules).hint(game)
    env = text_env(game.rules, coach="expert", max_episode_steps=1)
    for hint in hints:
        env.reset(seed=0, options={"game": game})
        *_, truncated, info = env.step(hint.words)
        assert truncated and info["loss"] == pytest.approx(hints[0].chance - hint.chance)
    assert info["loss"] > 0.01


@pytest.mark.filterwarnings("ignore:.*spec")
def test_gymnasiums_checker_passes():
    check_env(text_env(players=2))
