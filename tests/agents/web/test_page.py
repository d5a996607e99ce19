"""The page in a class's hands: stray input, second tabs, a server that stops, the form, the editor, and a phone."""

import json
from pathlib import Path
from urllib.parse import quote, urlsplit

import pytest

from sorry_env import Classic, Game, Replay, TimesTable, accuracy

from support import GOLDEN
from support.page import (
    PHONE,
    PLAYER,
    at_rest,
    begin,
    call,
    click,
    edit,
    forgive,
    in_sight,
    settled,
    shoot,
    sit,
    table_of,
)

SEVEN = "classic players=2; red 5 21 cards 7; yellow 26; red to play"
ASKED = "times_table players=2 seconds=600; red cards 3*3 4*3; playing 1; asked start"
REVENGE = "card_revenge players=2; red cards r5 r7 r9; yellow cards r1 r6 r8; top r3; turn red"
BOTH = (0, 1)


def test_enter_after_the_time_runs_out_opens_no_hand_and_a_hand_can_be_hidden(page, server):
    table = sit(page, server, ASKED, BOTH)
    page.click("#roll")
    page.wait_for_selector("#answer")
    table._deadline -= 600
    page.reload()
    page.wait_for_selector("#reveal:enabled")
    page.keyboard.type("5\n")
    assert (settled(page, table), table.awaits) == (2, "reveal")
    page.click("#reveal")
    page.click("#hide")
    at_rest(page, "reveal")
    assert page.locator(".card").count() == 0


def test_a_held_enter_and_a_double_click_do_one_thing(page, server):
    table = sit(page, server, REVENGE, BOTH)
    page.focus("#reveal")
    page.keyboard.down("Enter")
    at_rest(page, "move")
    page.keyboard.press("ArrowRight")
    page.keyboard.down("Enter")  # The key has not been let go, so this is a repeat.
    page.keyboard.up("Enter")
    assert settled(page, table) == 1
    box = page.locator(".card.lit").first.bounding_box()
    page.mouse.move(box["x"] + 9, box["y"] + 9)
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    assert settled(page, table) == 1
    page.keyboard.press("Enter")
    at_rest(page, "reveal")


def test_an_optional_switch_says_so_and_discard_keeps_off_the_hint(page, server):
    sit(page, server, "players=2 hand_size=2; red 0 cards 11 12; yellow 20")
    hint = page.locator("#hint").bounding_box()
    page.click('[data-click="card:11"]')
    shoot(page, "optional")
    assert page.locator("#hint").bounding_box() == hint
    assert "The switch is optional: you may discard instead." in page.inner_text("#prompt")
    assert page.get_attribute(".lit.from", "data-click") == "place:square 0"
    assert page.get_attribute(".lit.to", "data-click") == "place:square 20"


def test_h_works_from_the_pace_and_escape_closes_the_hints(page, server):
    sit(page, server, SEVEN)
    page.focus("#pace")
    page.keyboard.press("h")
    page.wait_for_selector(".advice polygon")
    shoot(page, "advice")
    page.keyboard.press("Escape")
    assert page.locator("#hints li, .advice polygon").count() == 0


def test_a_second_tab_follows_quietly(page, server):
    table = sit(page, server, SEVEN, BOTH)
    other = page.context.new_page()
    other.route("**/*since=*", lambda route: route.fulfill(json={"version": 0}))  # until its own click
    other.goto(page.url)
    other.wait_for_selector("#hint")
    click(page, 21, 24)
    page.wait_for_selector('[data-version="1"]')
    other.route("**/hint?*", lambda route: (other.unroute("**/*since=*"), route.continue_()))
    other.click("#hint")
    other.wait_for_selector('[data-version="1"]')
    for _ in range(3):
        table.move(table.game.legal_actions()[0])
    for tab in (page, other):
        tab.wait_for_selector('[data-version="4"]')
        assert tab.locator("#message").is_hidden()
    forgive(page, "409")


@pytest.mark.slow
def test_two_tabs_watch_computers_play(page, server):
    sit(page, server, Game(Classic(players=2, max_turns=30)), people=())
    other = page.context.new_page()
    other.goto(page.url)
    for tab in (page, other):
        at_rest(tab, "over")
        assert tab.locator("#message").is_hidden()
    forgive(page, "409")


def test_a_lost_reply_is_no_error(page, server):
    table = sit(page, server, SEVEN, BOTH)
    page.route("**/move?*", lambda route: (route.fetch(), route.abort()))
    click(page, 21, 24)
    page.wait_for_selector('[data-version="1"]')
    assert (table.version, page.locator("#message").is_hidden()) == (1, True)
    forgive(page, "ERR_FAILED")


@pytest.mark.slow
def test_the_page_outlives_its_server(page, server, serve):
    sit(page, server, SEVEN, BOTH)
    port, address = urlsplit(server.url).port, page.url
    server.halt()
    click(page, 21, 24)
    page.click("#again")
    page.wait_for_selector("#message:has-text('does not answer')")
    shoot(page, "down")
    assert page.url == address
    page.click("#new")
    page.wait_for_selector("main > p > #again")
    serve(port=port)
    page.click("#new")
    page.click("#tables >> text=Continue")
    click(page, 21, 24)
    page.wait_for_selector("#log:has-text('plays 7')")
    assert page.locator("#message").is_hidden()
    forgive(page, "ERR_CONNECTION", "ERR_EMPTY_RESPONSE")


def test_facts_are_saved_in_mid_game_and_from_the_list_and_a_game_is_deleted(page, server):
    table = sit(page, server, ASKED, BOTH)
    page.click("#roll")
    page.fill("#answer", "1000")
    page.keyboard.press("Enter")
    page.click("#facts summary")
    page.wait_for_selector("#facts:has-text('Ann (red): 0 of 1 right')")
    shoot(page, "facts-so-far")
    page.click("#new")
    page.click("#tables >> text=Missed facts")
    with page.expect_download() as saved:
        page.click("text=Save these facts")
    shoot(page, "tables")
    assert Path(saved.value.path()).read_text() == accuracy.to_json(table.game.facts[0], "Ann", rules=table.rules)
    page.click("button:text-is('Delete')")
    assert call(server, "/api/games")[1]["games"]
    page.click("text=Delete this unfinished game")
    page.wait_for_selector("#tables li", state="detached")
    assert call(server, "/api/games")[1]["games"] == []


@pytest.mark.slow
def test_the_form_names_games_remembers_and_tells_of_a_swapped_agent(page, serve):
    checkpoint = str(GOLDEN / "value-classic.safetensors")
    server = serve(checkpoint, rules=Classic())
    page.goto(server.url)
    page.wait_for_selector(".seats[aria-busy=false]")
    assert page.locator(".tile strong").all_inner_texts() == [
        "Standard",
        "Adult",
        "Teams",
        "Times Table",
        "Card Revenge",
    ]
    page.check("[value=teams]")
    page.wait_for_selector(".seats .note:has-text('value-classic.safetensors cannot play here, so expert')")
    shoot(page, "swapped")
    page.check("[value=adult]")
    page.wait_for_function("(name) => document.querySelector('#seat-1').value == name", arg=checkpoint)
    page.check("[value=times_table]")
    page.select_option("#players", "2")
    page.wait_for_selector(".seats[aria-busy=false]")
    page.select_option("#seat-1", "greedy")
    page.fill("#name-0", "Ann")
    page.fill("[name=seconds]", "30")
    page.keyboard.press("Tab")
    page.reload()
    page.click("#begin")
    page.wait_for_selector("[data-awaits]")
    table = table_of(page, server)
    assert (table.rules, [seat.name for seat in table.seats]) == (
        TimesTable.printed(players=2, seconds=30),
        ["Ann", "greedy"],
    )


@pytest.mark.slow
def test_a_bot_from_the_command_line_plays_in_the_browser(page, serve, tmp_path):
    (tmp_path / "bots.py").write_text(
        "import sorry_agents\n"
        "class Logger(sorry_agents.Bot):\n"
        "    def choose(self, view, moves):\n"
        "        self.asked = getattr(self, 'asked', 0) + 1\n"
        "        open(__file__ + '.log', 'a').write(f'{self.asked} ')\n"
        "        return moves[-1]\n"
    )
    page.goto(
        serve(
            f"{tmp_path / 'bots.py'}:Logger", rules=Classic(players=2, free_pass=True, fast_start=True, max_turns=12)
        ).url
    )
    page.click("#begin")
    page.evaluate(PLAYER)
    assert (tmp_path / "bots.py.log").read_text().startswith("1 2 3 ")


@pytest.mark.slow
def test_teams_and_points_at_the_end_and_in_the_review(page, server):
    sit(page, server, "classic teams scoring=points; red s3 home*3 cards 3; yellow home*4; blue home")
    page.click(".lit.from")
    at_rest(page, "over")
    shoot(page, "teams")
    rows = page.locator(".players li").all_inner_texts()
    assert ["with yellow" in rows[0], "with red" in rows[2], "team: 125 points" in rows[0], "points" in rows[2]] == [
        True,
        True,
        True,
        False,
    ]
    page.click("#review")
    page.click("#end")
    page.wait_for_selector(".review .players:has-text('team: 125 points')")
    shoot(page, "review-end")
    assert "Points: Ann (red) and Cy (yellow) 125, Bo (blue) and Di (green) 5" in page.inner_text("h2")
    assert page.locator('.pawn[data-place="red home"]').count() == 4


def test_the_editor_from_the_form_to_playing_on(page, server):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.goto("/")
    page.click("#edit")
    edit(page, "red start", "square 5", "red start", "square 21", "yellow start", "square 26")
    assert page.inner_text("#problem") == "Give the card that red has."
    edit(page, "add 7")
    shoot(page, "editor")
    assert "7: red 5 to 12" in page.text_content("#hints")
    assert page.locator(".advice polygon").count() > 0
    page.click("#copy")
    page.wait_for_selector("text=Copied")
    assert page.evaluate("navigator.clipboard.readText()") == SEVEN
    page.reload()
    assert page.input_value("#text") == SEVEN
    page.fill("#text", SEVEN.replace("26", "21"))
    page.wait_for_selector("#problem:has-text('share square 21')")
    page.fill("#text", SEVEN)
    page.click("#begin")
    at_rest(page, "move")
    assert table_of(page, server).game.to_text() == SEVEN
    forgive(page, "400")


@pytest.mark.slow
@pytest.mark.parametrize("line", [2, 6], ids=["times_table", "card_revenge"])
def test_the_editor_keeps_what_it_cannot_draw(page, line):
    text = (GOLDEN / "positions.txt").read_text().splitlines()[line]
    page.goto(f"/#position/{quote(text)}")
    edit(page)
    assert Game.from_text(page.input_value("#text"), resolve_chance=False).to_text() == text


@pytest.mark.slow
def test_the_editor_for_card_revenge(page):
    page.goto(f"/#position/{quote('card_revenge players=2; red cards r5 ?; top r3')}")
    edit(page, "add blue 4", "heap top", "add green 3", "remove yellow ?", "reversed")
    shoot(page, "editor-revenge")
    assert (
        page.input_value("#text")
        == "card_revenge players=2; red cards r5 b4; yellow cards ? ? ? ?; red to play; top g3; reversed"
    )
    assert "play blue 4" in page.inner_text("#hints")


@pytest.mark.slow
def test_a_phone(page, server):
    def fits():
        return page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]

    page.set_viewport_size(PHONE)
    begin(page, "times_table", [("", "Ann"), ("", "Bo"), ("", ""), ("", "")])
    assert page.evaluate("scrollY") == 0
    page.click("#new")
    page.click("summary:has-text('Variants')")
    assert fits()
    sit(page, server, "times_table seconds=600; red 5 cards 1 2 3 4 5 7 8")
    page.click('[data-click="card:1"]')
    shoot(page, "hand")
    assert [fits(), *(in_sight(page, each) for each in (".stage", ".hand .card", "#prompt"))] == [True] * 4
    assert page.evaluate("parseFloat(getComputedStyle(document.querySelector('.numbers span')).fontSize)") >= 10
    page.click('[data-click="place:red start"]')
    page.click("#roll")
    page.wait_for_selector("#answer")
    page.evaluate("scrollTo(0, 9999)")
    assert in_sight(page, ".question")
    page.click("#new")
    page.set_input_files("#replay", GOLDEN / "replay.json")
    page.wait_for_selector("#accounts")
    assert fits()
    first = json.loads(page.evaluate("fetch(`api/reviews/${location.hash.slice(8)}`).then((reply) => reply.text())"))[
        "worst"
    ][0]
    page.click("#edit")
    edit(page)
    assert (
        Game.from_text(page.input_value("#text")).to_text()
        == Replay.load(GOLDEN / "replay.json").game(first["event"]).to_text()
    )
    assert fits()
