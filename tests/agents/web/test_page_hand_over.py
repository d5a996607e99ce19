"""Input that was meant for one person never acts for the next, and a hand is seen only where it was asked for."""

import pytest

from sorry_env._play import story as story

from support.page import DESKTOP, LANDSCAPE, PHONE, at_rest, call, settled, shoot, sit

pytestmark = pytest.mark.slow
REVENGE = "card_revenge players=2; red cards r5 b6 g9 y1 b12; yellow cards b3 b4 g7 r8 sorry; top r9; red to play"
WAITING = "times_table players=2 seconds=600; red cards 3*3 4*3; yellow s5; waiting yellow s5; playing 1; asked start"
BOTH = (0, 1)


def middle(page, selector):
    box = page.locator(selector).bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


@pytest.mark.parametrize("size", [DESKTOP, PHONE, LANDSCAPE], ids=str)
@pytest.mark.parametrize("forced", [False, True])
def test_a_late_click_where_the_cards_lay_shows_no_hand(page, server, size, forced):
    page.set_viewport_size(size)
    table = sit(page, server, REVENGE, BOTH)
    page.click("#reveal")
    at_rest(page, "move")
    cards = [middle(page, f'[data-card="{card}"]') for card in table.game.hands["red"]]
    page.check("#forced") if forced else page.click(".card.lit")
    at_rest(page, "reveal")
    shoot(page, "hand-over")
    page.wait_for_timeout(2000 if forced else 300)
    for point in cards:
        page.mouse.click(*point)
    page.keyboard.press("ArrowRight")
    page.keyboard.press("Enter")
    assert (settled(page, table), page.locator(".card").count()) == (2, 0)
    page.click("#reveal")
    page.wait_for_selector('[data-card="sorry"]')


def test_a_second_click_on_show_my_cards_does_not_show_the_next_hand(page, server):
    table = sit(page, server, REVENGE, BOTH)
    page.check("#forced")
    point = middle(page, "#reveal")
    page.mouse.click(*point)
    page.wait_for_selector("#reveal:has-text('Bo')")
    page.mouse.click(*point)
    assert (settled(page, table), page.locator(".card").count()) == (2, 0)


@pytest.mark.parametrize("size", [DESKTOP, PHONE], ids=str)
def test_answering_twice_does_not_roll_the_next_childs_dice(page, server, size):
    page.set_viewport_size(size)
    table = sit(page, server, WAITING, BOTH)
    page.click("#roll")
    page.fill("#answer", "1000")
    answer = middle(page, ".question button")
    page.keyboard.press("Enter")
    page.wait_for_selector("h2:has-text('Bo (yellow): a question')")
    page.keyboard.press("Enter")
    page.wait_for_timeout(1000)
    page.mouse.click(*answer)
    assert (settled(page, table), table.awaits) == (2, "roll")
    page.click("#roll")
    at_rest(page, "answer")


def test_with_open_cards_a_second_click_or_enter_does_not_pass_for_the_next(page, server):
    # Whatever yellow draws, its Pass lies where red's did: all the cards that could change its prompt are gone.
    position = "classic players=2 free_pass; red 5 cards 3; yellow 30; discards 1*5 2*4 7*4 10*4 11*4 sorry*4"
    table = sit(page, server, position, BOTH)
    point = middle(page, "[data-click='button:Pass']")
    page.evaluate("performance.now = () => 0")  # The second click is soon after the first, however slow the machine.
    page.mouse.click(*point)
    page.wait_for_selector("[data-version='1']")
    assert middle(page, "[data-click='button:Pass']") == point
    page.mouse.click(*point)
    page.keyboard.press("Enter")
    assert settled(page, table) == 1


def test_a_shown_hand_is_closed_in_any_other_screen(page, server):
    sit(page, server, REVENGE, BOTH)
    for leave in (page.reload, lambda: (page.click("#new"), page.click("#tables >> text=Continue"))):
        page.click("#reveal")
        at_rest(page, "move")
        elsewhere = call(server, f"/api/games/{page.url.rpartition('/')[2]}?screen=other")[1]
        assert (elsewhere["awaits"], [row["cards"] for row in elsewhere["scene"]["players"]]) == ("reveal", [None] * 2)
        leave()
        page.wait_for_selector("[data-awaits]")
        assert page.locator(".card").count() == 0


def test_a_shown_hand_is_closed_in_a_page_that_the_browser_kept_for_back(page, server):
    sit(page, server, REVENGE, BOTH)
    page.click("#reveal")
    at_rest(page, "move")
    # Playwright turns that cache off, so these are the events that it would send.
    send = "(name) => dispatchEvent(new PageTransitionEvent(name, { persisted: true }))"
    page.evaluate(send, "pagehide")
    assert page.locator(".card").count() == 0
    page.evaluate(send, "pageshow")
    at_rest(page, "reveal")


def test_a_question_keeps_the_keyboard_and_shows_no_answer(page, server):
    table = sit(page, server, "times_table players=2 seconds=600; red s4 s5; waiting red s4 s5; red to play")
    page.click("#roll")
    page.fill("#answer", "1000")
    page.keyboard.press("Enter")
    page.wait_for_selector("#facts:has-text('0 of 1 right')")
    page.click("#roll")
    page.click(".dice span >> nth=0")
    assert [page.locator(each).is_visible() for each in ("#facts", "#log")] == [False, False]
    assert "question is open" in call(server, f"/api/facts/{page.url.rpartition('/')[2]}")[1]["error"]
    page.keyboard.type(f"{story.solution(table.game)}\n")
    page.wait_for_selector("#facts:has-text('1 of 2 right')")
