"""Playing through the page."""

import pytest

from sorry_env import CardRevenge, Classic, Game, Replay, TimesTable, accuracy
from sorry_env._play import story as story

from support import GOLDEN
from support.page import PLAYER, begin, click, shoot, sit, table_of

REPLAY = GOLDEN / "replay.json"


def test_classic_to_the_end_then_a_review_and_a_rematch(page, server):
    begin(page, "classic", [("", "<b>Ann</b>"), ("expert", "")], pawns=2)
    page.evaluate(PLAYER)
    table, address = table_of(page, server), page.url
    assert page.inner_text("#turn h2") == f"{['<b>Ann</b> (red)', 'expert (yellow)'][table.game.winners[0]]} wins!"
    with page.expect_download() as saved:
        page.click("#save")
    assert Replay.load(saved.value.path()).game().pawns == table.game.pawns
    page.click("#review")
    assert "<b>Ann</b> (red)" in page.inner_text("#accounts")
    page.goto(address)
    page.click("#rematch")
    page.wait_for_url(lambda url: url != address)
    assert table_of(page, server).recording.first == table.game.winners[0]


@pytest.mark.slow
def test_times_table_to_the_end_with_missed_facts(page, server):
    begin(page, "times_table", [("", "Ann"), ("greedy", "")], pawns=1, seconds=600)
    page.evaluate(PLAYER)
    shoot(page, "facts")
    [(a, b)] = [pair for pair, fact in accuracy.merged(table_of(page, server).game.facts[0]).items() if fact.missed]
    assert f"{a} \N{MULTIPLICATION SIGN} {b} = {a * b}" in page.inner_text(".facts")
    with page.expect_download() as saved:
        page.click("text=Save these facts")
    page.click("text=New game")
    page.check("[value=times_table]")
    page.wait_for_selector("#accuracy-1", state="attached")
    page.set_input_files("#accuracy-1", saved.value.path())
    page.click("#begin")
    page.wait_for_selector("[data-awaits]")
    used = table_of(page, server).rules.accuracy[1]
    assert used[a][b] == used[b][a] == accuracy.load(saved.value.path())[a][b] < 1


@pytest.mark.slow
def test_card_revenge_to_the_end(page, server):
    server.lobby.rules = CardRevenge(orders={"play any": 4, "give 1": 1, "take 1": 1, "draw 1": 1})  # a short game
    begin(page, "card_revenge", [("", "Ann"), ("greedy", "")])
    page.evaluate(PLAYER)
    assert max(table_of(page, server).game.scores) == 4
    assert page.inner_text("#turn h2").endswith("wins!")


def test_hands_are_hidden_between_people_and_the_pawn_gives_orders(page, server):
    hands = {"red": ["blue 7", "green 9"], "yellow": ["red 1", "sorry"]}
    game = Game.from_position(CardRevenge(players=2, orders={"draw 2": 1}), turn="red", hands=hands, top="red 3")
    table = sit(page, server, game, people=(0, 1))
    assert page.locator(".card").count() == 0
    shoot(page, "reveal")
    page.click("#reveal")
    page.click("[data-click=tap]:enabled")
    page.wait_for_selector("#order:has-text('Ann (red): Draw 2 cards!')")
    shoot(page, "revenge")
    assert page.locator(".card").count() == len(table.game.hands["red"]) == 4
    page.click("text=Play nothing")
    page.wait_for_selector("#reveal")
    assert page.locator(".card").count() == 0


def test_a_split_seven_is_two_clicks_and_is_animated(page, server):
    game = Game.from_position(Classic(players=2), {"red": [5, 21], "yellow": [26]}, "red", {"red": ["7"]})
    table = sit(page, server, game, people=(0, 1))
    page.select_option("#pace", "0.35")
    click(page, 21)
    shoot(page, "split")
    click(page, 24)
    page.wait_for_selector('[data-version="1"]')
    assert table.game.pawns == {"red": (9, 28, "start", "start"), "yellow": ("start",) * 4}
    assert "red 21 to 24, sliding to 28, bumping yellow 26, then red 5 to 9" in page.inner_text("#log")


def test_an_eleven_is_declined_by_keyboard(page, server):
    game = Game.from_position(Classic(players=2), {"red": [0], "yellow": [20]}, "red", {"red": ["11"]})
    table = sit(page, server, game, people=(0, 1))
    page.keyboard.press("ArrowLeft")
    page.keyboard.press("Enter")
    page.wait_for_selector('[data-version="1"]')
    assert table.game.pawns == game.pawns
    assert "draws 11 and passes" in page.inner_text("#log")


def test_a_hint_and_a_reload(page, server):
    rules = Classic(players=2, hand_size=5)
    game = Game.from_position(rules, {"red": [5, 21], "yellow": [26]}, "red", {"red": ["5", "4", "7", "1", "sorry"]})
    sit(page, server, game)
    page.keyboard.press("h")
    assert "Chance of winning, from the value net master" in page.inner_text("#hints:has(li)")
    assert page.locator(".advice polygon").count() > 0 < page.locator(".card.advised").count()
    assert page.locator("#hints li").count() == len(game.legal_actions()) - 6  # Each split is there in one order.
    page.click('[data-click="card:5"]')
    shoot(page, "hint")
    page.reload()
    page.click('[data-click="card:5"]')
    click(page, 26)
    page.wait_for_selector("#log:has-text('plays 5: red 21 to 26, bumping yellow 26')")


def test_a_late_answer(page, server):
    game = Game.from_position(TimesTable(players=2, seconds=600), turn="red", hands={"red": ["1"]})
    table = sit(page, server, game, people=(0, 1))
    page.click("#reveal")
    page.click('[data-click="card:1"]')
    page.click(".lit.from")
    page.click("#roll")
    page.wait_for_selector("#answer")
    page.fill("#answer", str(story.solution(table.game)))
    shoot(page, "question")
    table._deadline -= 599.5
    page.reload()  # The clock is the server's, so this does not wind it up.
    assert "Ann (red) is too late" in page.inner_text("#log:has-text('late')")
    assert table.game.pawns["red"] == ("start",) * 4


def test_a_damaged_replay_is_refused_and_a_sound_one_reviewed(page, server):
    page.goto("/")
    page.set_input_files("#replay", {"name": "a.json", "mimeType": "application/json", "buffer": b" " * 2_000_000})
    assert "larger than the limit" in page.inner_text("#message:visible")
    assert "413" in page.errors.pop()
    page.set_input_files("#replay", REPLAY)
    second = page.locator("#worst button").nth(1)
    second.click()
    page.locator("#position", has_text=second.inner_text()).wait_for()
    shoot(page, "review")
    assert page.locator(".plot polyline").count() == 2
    assert page.locator(".pawn").count() == 8
