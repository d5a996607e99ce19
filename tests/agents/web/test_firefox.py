"""A whole game in Firefox, which Mozilla's own driver steers, since Playwright needs a build of its own."""

import os
import shutil
import time

import pytest

from support.page import PLAYER

FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")


@pytest.mark.slow
@pytest.mark.skipif(not FIREFOX, reason="Firefox is not installed")
@pytest.mark.filterwarnings("ignore")  # the driver's own
def test_two_people_play_a_whole_game_then_review_and_edit_it(server, tmp_path):
    from marionette_driver import Wait
    from marionette_driver.marionette import Marionette

    browser = Marionette(bin=FIREFOX, headless=True, port=0, gecko_log=str(tmp_path / "firefox.log"))

    def find(selector):
        return browser.find_element("css selector", selector)

    try:
        browser.start_session()
        browser.timeout.implicit = browser.timeout.script = 120
        browser.navigate(server.url)
        find("#pace [value='0']").click()
        find("[value=adult]").click()
        find(".seats[aria-busy=false] #seat-1 [value='']").click()
        find("#name-0").send_keys("Ann")
        find("#begin").click()
        find("#reveal").click()
        find(".card")
        browser.execute_async_script(f"({PLAYER})().then(arguments[0], arguments[0])", sandbox=None)
        table = server.lobby.tables[browser.get_url().rpartition("/")[2]]
        assert table.game.winners and find("#turn h2").text == f"{table.outcome}!"
        time.sleep(1)  # So soon after the other person's move, a click would be taken for theirs.
        find("#review").click()
        find(".review #edit").click()
        assert Wait(browser, 180).until(lambda _: "Chance of winning" in find(".editor #hints").text)
        if folder := os.environ.get("SORRY_SCREENSHOTS"):
            with open(f"{folder}/firefox.png", "wb") as file:
                browser.save_screenshot(file)
    finally:
        browser.cleanup()
