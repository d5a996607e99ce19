"""The page always says what is going on, and fits small screens."""

import shutil

import pytest

from sorry_env import Classic, TimesTable, accuracy
from sorry_env.game import Fact

from support import GOLDEN
from support.page import LANDSCAPE, PHONE, PLAYER, at_rest, call, forgive, in_sight, shoot, sit, table_of

pytestmark = pytest.mark.slow
SEVEN = "classic players=2; red 5 21 cards 7; yellow 26; red to play"
BOT = """import os, time, sorry_agents
class Slow(sorry_agents.Bot):
    def choose(self, view, moves):
        while os.path.exists(__file__ + '.hang'):
            time.sleep(0.05)
        return moves[0]
    def finish(self, view, returns):
        open(__file__ + '.end', 'w').close()
"""


def form(page, address="/"):
    page.goto(address)
    page.wait_for_selector(".seats[aria-busy=false]")


def test_an_agent_that_cannot_answer_gives_way_to_the_best_that_can(page):
    form(page)
    page.check("[value=times_table]")
    page.click("summary:has-text('Variants')")
    page.select_option("[name=answers]", "agent")
    note = page.inner_text(".seats .note:has-text('cannot play')")
    assert (
        note == "expert cannot play here, so greedy plays instead: it has not learned to answer the questions itself."
    )
    assert page.input_value("#seat-1") == "greedy"


def test_start_names_a_blank_field_among_the_closed_variants(page):
    form(page)
    page.click("summary:has-text('Variants')")
    page.fill("[name=max_turns]", "")
    page.click("summary:has-text('Variants')")
    page.click("#begin")
    assert "max turns" in page.inner_text("#message:visible") and page.is_visible("[name=max_turns]")


def test_continue_works_after_a_failed_attempt(page, server):
    sit(page, server, SEVEN)
    page.click("#new")
    page.route("**/api/games/*", lambda route: route.fulfill(status=400, json={"error": "not now"}), times=1)
    page.click("#tables >> text=Continue")
    page.wait_for_selector("#message:has-text('Not now')")
    page.click("#tables >> text=Continue")
    at_rest(page, "move")
    forgive(page, "400")


def test_a_hanging_bot_is_told_of_and_its_finished_game_opens_without_it(page, serve, tmp_path):
    (tmp_path / "bots.py").write_text(BOT)
    (tmp_path / "bots.py.hang").touch()
    bot = f"{tmp_path / 'bots.py'}:Slow"
    server, position = serve(bot), "classic players=2 pawns=2 max_turns=3; red 5 9; yellow 20 25 cards 3"
    key = call(server, "/api/games", {"position": position, "seats": [{}, {"agent": bot}]})[1]["key"]
    try:
        page.goto(f"{server.url}#game/{key}")
        page.wait_for_selector("#turn:has-text('has not answered for')", timeout=30_000)
        page.reload()
        page.wait_for_selector("#random")
        shoot(page, "hanging")
        page.click("#random")
        page.wait_for_selector("#log:has-text('plays 3')")
    finally:
        (tmp_path / "bots.py.hang").unlink()
    page.evaluate(PLAYER)
    page.goto(f"{serve().url}#game/{key}")
    at_rest(page, "over")
    assert (tmp_path / "bots.py.end").exists()
    page.click("#rematch")
    assert "runs only if you name it" in page.inner_text("#message:visible")
    forgive(page, "400", "409")


def test_a_finished_game_opens_when_its_checkpoint_is_gone(serve, tmp_path):
    checkpoint = shutil.copy(GOLDEN / "value-classic.safetensors", tmp_path / "net.safetensors")
    server, position = serve(str(checkpoint)), "classic players=2 pawns=1; red s5 cards 1"
    key = call(server, "/api/games", {"position": position, "seats": [{}, {"agent": str(checkpoint)}]})[1]["key"]
    (move,) = call(server, f"/api/games/{key}")[1]["moves"]
    call(server, f"/api/games/{key}/move", {"version": 0, "number": move["action"]})
    checkpoint.unlink()
    assert call(serve(), f"/api/games/{key}")[1].get("outcome") == "red wins"


def test_the_form_still_offers_seats_when_a_named_checkpoint_is_damaged(serve, tmp_path):
    checkpoint = shutil.copy(GOLDEN / "value-classic.safetensors", tmp_path / "net.safetensors")
    server = serve(str(checkpoint))
    assert str(checkpoint) in call(server, "/api/seats", {"rules": {"players": 2}})[1]["agents"]
    checkpoint.write_bytes(b"half a file")
    before, new = (call(server, "/api/seats", {"rules": {"players": players}})[1] for players in (2, 3))
    assert "greedy" in before["agents"] and "net.safetensors" in new["unfit"][str(checkpoint)]


def test_seats_have_names_that_tell_them_apart_and_notes_on_their_agents(page, serve, tmp_path):
    paths = [tmp_path / run / "checkpoints" / "step-000000001024.safetensors" for run in ("first-run", "second-run")]
    for path in paths:
        path.parent.mkdir(parents=True)
        shutil.copy(GOLDEN / "value-classic.safetensors", path)
    server = serve(*map(str, paths), rules=Classic(players=3, fast_start=True))
    form(page, server.url)
    page.fill("#name-0", "Ann")
    for seat, agent in enumerate([*map(str, paths), ""]):
        page.select_option(f"#seat-{seat}", agent)
    assert "was trained under other rules: Standard for" in page.inner_text(".seats .note")
    shoot(page, "notes-form")
    page.click("#begin")
    page.wait_for_selector("[data-awaits]")
    assert [seat.name for seat in table_of(page, server).seats] == ["first-run", "second-run", ""]
    assert "first-run (red) was trained under other rules" in page.inner_text("#notes")


def test_a_computer_with_saved_facts_is_pointed_out(server):
    facts = accuracy.to_json({(7, 8): Fact(2, 1)}, "Ann", rules=TimesTable())
    seats = [{}, {"agent": "greedy", "accuracy": facts}]
    key = call(server, "/api/games", {"rules": {"game": "times_table", "players": 2}, "seats": seats})[1]["key"]
    assert call(server, f"/api/games/{key}")[1].get("notes") == [
        "greedy (yellow) plays with saved facts, and misses as that player did."
    ]


def test_a_binding_slide_is_explained(page, server):
    sit(page, server, "card_revenge players=2; red cards b3 zone sorry; top bs; bound")
    assert "last card. You hold blue, so you must play a blue number card" in page.inner_text("#prompt")


def test_in_a_review_points_are_only_the_score(page):
    page.goto("/")
    page.set_input_files("#replay", GOLDEN / "replay.json")
    page.wait_for_selector("#worst button")
    assert "points" not in page.inner_text("aside") and "% of winning chance" in page.inner_text("#worst")


@pytest.mark.parametrize(
    "position", ["times_table; red 5 cards 1 2 3 4 5 7 8", "card_revenge; red cards r5 r7 b1; top r9"]
)
def test_a_phone_on_its_side_shows_the_table_and_the_hand(page, server, position):
    page.set_viewport_size(LANDSCAPE)
    sit(page, server, position)
    assert all(in_sight(page, each) for each in (".stage", ".hand .card", "#prompt"))
    assert page.locator(".stage").bounding_box()["width"] > 320


def test_an_upright_phone_shows_the_drawn_card_and_the_log_of_a_swap(page, server):
    page.set_viewport_size(PHONE)
    sit(page, server, SEVEN)
    shoot(page, "drawn")
    assert page.locator(".hand .card").bounding_box()["width"] > 80 and in_sight(page, ".hand .card")
    table = sit(
        page, server, "card_revenge; red cards r1 r2 r3 r4 r5 r6 r7 r8 b1; blue cards g5; top r11; phase swap; turn red"
    )
    page.click("text=Swap hands with Bo")
    page.wait_for_function(
        "(version) => document.querySelector('[data-awaits=move]')?.dataset.version > version", arg=1
    )
    shoot(page, "swapped-hands")
    assert table.awaits == "move" and in_sight(page, "#log li >> nth=3")
