"""The editor has one draft, which nothing destroys."""

from urllib.parse import quote

import pytest

from sorry_agents.cli import main
from sorry_env import Classic, Game, TimesTable

from support.page import LANDSCAPE, PHONE, at_rest, edit, forgive, in_sight, shoot, table_of

pytestmark = pytest.mark.slow
SEVEN = "classic players=2; red 5 21 cards 7; yellow 26; red to play"
OTHER = "classic players=3; red 40; blue 22 cards 3; yellow; blue to play"


def open_editor(page, text):
    page.goto(f"/#position/{quote(text)}")
    edit(page)


def paste(page, text):
    page.locator("#text").select_text()
    page.keyboard.insert_text(text)


def test_a_click_straight_after_a_paste_changes_the_pasted_position(page):
    open_editor(page, SEVEN)
    held = []
    page.route("**/api/positions", lambda route: held.append(route), times=1)
    paste(page, OTHER)
    page.click('[data-id="add 8"]')
    while not held:
        page.wait_for_timeout(10)
    held[0].continue_()
    page.wait_for_selector("#hints:has-text('8: blue 22 to 30')")
    assert page.input_value("#text") == OTHER.replace("cards 3", "cards 8")


def test_a_refused_text_outlasts_clicks_and_reloads_and_undo_brings_back_the_last(page):
    open_editor(page, SEVEN)
    refused = "card_revenge players=2;\nred cards r99"
    page.fill("#text", "card_revenge players=2;")
    page.keyboard.press("Enter")
    page.keyboard.type("red cards r99")
    page.wait_for_selector("#problem:has-text('r99')")
    edit(page, "add sorry")
    shoot(page, "editor-refused")
    assert page.input_value("#text") == refused
    page.click("#undo", click_count=2)
    assert page.input_value("#text") == SEVEN
    page.click("#redo", click_count=2)
    page.reload()
    page.wait_for_selector("#problem:has-text('r99')")
    assert (page.input_value("#text"), page.locator(".stage.card_revenge").count()) == (refused, 1)
    forgive(page, "400")


@pytest.mark.parametrize("key", ["Backspace", "x"])
def test_undo_brings_back_a_typed_text_that_one_key_wiped_out(page, key):
    open_editor(page, SEVEN)
    page.focus("#text")
    page.keyboard.press("Control+End")
    page.keyboard.type("; turns 9")
    page.locator("#text").select_text()
    page.keyboard.press(key)
    page.click("#undo")
    assert page.input_value("#text") == f"{SEVEN}; turns 9"
    edit(page)
    forgive(page, "400")


@pytest.mark.parametrize("size", [PHONE, LANDSCAPE], ids=str)
def test_on_a_phone_a_refused_address_shows_why_and_offers_no_dead_undo(page, size):
    page.set_viewport_size(size)
    open_editor(page, "classic players=2; red 99")
    assert in_sight(page, "#problem")
    edit(page, "add 7")
    assert page.inner_text("#problem").endswith("Mend the text first.")
    forgive(page, "400")


def test_an_impossible_position_is_still_drawn_after_a_reload(page):
    open_editor(page, SEVEN)
    edit(page, "heap discards", *["add 7"] * 4)
    text = page.input_value("#text")
    page.reload()
    page.wait_for_selector("#problem:has-text('than the deck')")
    assert (page.input_value("#text"), page.locator('.pawn[data-place="square 21"]').count()) == (text, 1)
    edit(page, "remove discards 7")
    assert page.locator("#hints li").count() > 0
    forgive(page, "400")


def test_play_on_straight_after_typing(page, server):
    open_editor(page, SEVEN)
    page.fill("#text", OTHER)
    page.click("#begin")
    page.wait_for_selector("[data-awaits]")
    assert table_of(page, server).start.to_text() == OTHER


def test_the_editor_recovers_after_a_cut_connection(page):
    open_editor(page, SEVEN)
    page.route("**/api/**", lambda route: route.abort())
    page.click('[data-id="add 3"]')
    page.wait_for_selector("#problem:has-text('does not answer')")
    page.unroute("**/api/**")
    page.wait_for_selector("#hints:has-text('3: red 5 to 8')", timeout=20_000)
    page.click("#begin")
    at_rest(page, "move")
    forgive(page, "ERR_FAILED")


def test_editing_a_hand_keeps_what_is_known_of_the_other_cards(page):
    open_editor(
        page, "card_revenge players=2; red cards r5; yellow cards b3 b3 g7; top r9; turn red; red knows yellow b3*2 g7"
    )
    edit(page, "remove yellow blue 3")
    assert page.input_value("#text").endswith("; red knows yellow b3 g7")


def test_a_text_may_begin_with_a_name_on_the_form():
    heads = ["Adult players=2", "TEAMS", "Standard", "adult hand_size=3", "teams = yes"]
    assert [Game.from_text(f"{head}; red to play").rules for head in heads] == [
        Classic.adult(players=2), Classic(teams=True), Classic(), Classic.adult(hand_size=3), Classic(teams=True),
    ]  # fmt: skip


def test_the_editor_points_out_what_may_not_be_meant_and_offers_the_mend(page, capsys):
    open_editor(page, "Times Table players=2; red to play")
    shoot(page, "editor-doubt")
    page.click("text=Use the printed rules")
    edit(page)
    assert Game.from_text(page.input_value("#text")).rules == TimesTable.printed(players=2)
    easy = "classic players=2 easy_start; red 5 cards 3; yellow 26"
    page.fill("#text", easy)
    page.click("text=The easy start is used")
    edit(page)
    assert page.input_value("#text").endswith("opened red yellow")
    assert page.locator("#doubts p").count() == 0 and "start to 4" not in page.inner_text("#hints")
    assert main(["hint", easy]) == 0 and 'add "opened red yellow"' in capsys.readouterr().out


def test_hints_show_a_split_once_and_draw_the_best_move_again(page, capsys):
    open_editor(page, SEVEN)
    best = page.inner_html(".advice")
    page.hover("#hints li >> nth=3")
    assert page.inner_html(".advice") != best
    page.hover("#text")
    assert page.inner_html(".advice") == best
    assert page.locator("#hints li").count() == 8  # two whole moves, and six splits in either order
    assert main(["hint", SEVEN]) == 0 and capsys.readouterr().out.count("then") == 6
    assert main(["hint", SEVEN, "--json"]) == 0 and capsys.readouterr().out.count("then") == 12
    assert main(["hint", "classic players=2; red 5 6 cards 7; yellow"]) == 0
    assert "red 6 to 12, then red 5 to 6" in capsys.readouterr().out  # This one has no other order.


def test_a_position_is_set_up_with_arrow_keys_and_few_tabs(page):
    open_editor(page, "classic players=2; red to play")
    presses = []

    def press(*keys):
        presses.extend(keys)
        for key in keys:
            page.keyboard.press(key)
        return page.evaluate("document.activeElement.dataset.id")

    page.focus("#forced")
    assert press("Tab", *["ArrowRight"] * 4, "ArrowDown") == "red start"
    assert press("Enter", "ArrowUp", "ArrowRight") == "square 5"
    press("Enter")
    while press("Tab") != "add 1":
        assert len(presses) < 25
    press("ArrowRight", "ArrowRight", "Enter")
    edit(page)
    assert page.input_value("#text") == "classic players=2; red 5 cards 3; yellow; red to play"


def test_the_arrow_keys_reach_every_place(page):
    open_editor(page, "classic; red to play")
    reached = page.evaluate("""() => {
      const found = new Set([document.querySelector(".spot")]);
      for (const spot of found) for (const way of ["Left", "Right", "Up", "Down"]) {
        spot.focus();
        spot.dispatchEvent(new KeyboardEvent("keydown", { key: `Arrow${way}` }));
        found.add(document.activeElement);
      }
      return found.size;
    }""")
    assert reached == page.locator(".spot").count() == 88


@pytest.mark.parametrize("size", [PHONE, LANDSCAPE], ids=str)
def test_on_a_phone_the_ranked_moves_and_the_board_are_seen_together(page, size):
    page.set_viewport_size(size)
    open_editor(page, SEVEN)
    page.locator("#hints li").nth(2).scroll_into_view_if_needed()
    assert in_sight(page, ".stage") and in_sight(page, "#hints li >> nth=2")
