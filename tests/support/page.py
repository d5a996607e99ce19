"""Driving the page and the server. With SORRY_SCREENSHOTS=DIR, each screen is saved there at three sizes."""

import http.client
import json
import os
from urllib.parse import urlsplit

from sorry_agents import load
from sorry_agents.web.table import Seat, Table
from sorry_env import Game

PHONE, LANDSCAPE, DESKTOP = ({"width": x, "height": y} for x, y in [(390, 720), (667, 375), (1280, 800)])
# Clicks whatever is lit until the game ends. It runs in the page, to save a round trip for each click.
PLAYER = """async () => {
  const $ = (selector) => document.querySelector(selector);
  for (let questions = 0; !$("[data-awaits=over]"); await new Promise((done) => setTimeout(done, 1))) {
    if (!$("#message").hidden) throw new Error($("#message").textContent);
    if ($("[data-awaits=answer]")) {
      const [a, b] = $("#sum").textContent.match(/\\d+/g);
      $("#answer").value = a * b + (questions++ == 0);
      $("#turn .main").click();
    } else if ($("[data-awaits]:not([data-awaits=agent])")) {
      [".lit.from", ".lit", ".take-over", "#turn .main", "#turn [data-click]:enabled"].map($).find(Boolean)?.click();
    }
  }
}"""


def shoot(page, name):
    if folder := os.environ.get("SORRY_SCREENSHOTS"):
        own = page.viewport_size
        for size, viewport in {"phone": PHONE, "landscape": LANDSCAPE, "desktop": DESKTOP}.items():
            page.set_viewport_size(viewport)
            page.wait_for_function("() => [...document.images].every((image) => image.complete)")
            page.screenshot(path=f"{folder}/{name}-{size}.png")
        page.set_viewport_size(own)


def begin(page, game, seats, **options):
    page.goto("/")
    page.check(f"[value={game}]")
    page.select_option("#players", str(len(seats)))
    page.wait_for_selector(".seats[aria-busy=false]")
    for seat, (agent, name) in enumerate(seats):
        page.select_option(f"#seat-{seat}", agent)
        if not agent:
            page.fill(f"#name-{seat}", name)
    page.click("text=Variants and house rules")
    for name, value in options.items():
        page.fill(f"[name={name}]", str(value))
    shoot(page, f"setup-{game}")
    page.click("#begin")
    page.wait_for_selector("[data-awaits]")


def table_at(game, people=(0,)):
    """A table at a set position, which may be given as text."""
    game = Game.from_text(game, resolve_chance=False) if isinstance(game, str) else game
    greedy, names = load("greedy", game.rules), ["Ann", "Bo", "Cy", "Di"][: game.rules.players]
    seats = [Seat(name, None) if seat in people else Seat(name, greedy, "greedy") for seat, name in enumerate(names)]
    return Table(game, seats)


def sit(page, server, game, people=(0,)):
    """Open the page on such a table."""
    table = table_at(game, people)
    page.goto(f"/#game/{server.lobby.tables.add(table)}")
    page.wait_for_selector("[data-awaits]")
    return table


def at_rest(page, awaits):
    page.wait_for_selector(f"[data-awaits={awaits}]")


def settled(page, table):
    """The table's version, once the page has shown it. A click that was taken would have made the page busy."""
    page.wait_for_selector("[data-awaits]")
    assert page.get_attribute("[data-awaits]", "data-version") == str(table.version)
    return table.version


def edit(page, *names):
    """Click these in the editor, and wait for its answer."""
    for name in names:
        page.locator(f'[data-id="{name}"]').first.click()
    page.wait_for_selector(".editor[aria-busy=false]")


def in_sight(page, selector):
    box = page.locator(selector).last.bounding_box()
    return min(box["x"], box["y"]) >= 0 and box["y"] + box["height"] <= page.viewport_size["height"]


def click(page, *places):
    for place in places:
        page.click(f'[data-click="place:square {place}"]')


def table_of(page, server):
    return server.lobby.tables[page.url.rpartition("/")[2]]


def call(server, path, body=None, method=None, **headers):
    connection = http.client.HTTPConnection(urlsplit(server.url).netloc)
    data = body if isinstance(body, bytes | None) else json.dumps(body)
    connection.request(method or ("GET" if body is None else "POST"), path, data, headers)
    response = connection.getresponse()
    answer = response.status, json.loads(response.read())
    connection.close()
    return answer


def forgive(page, *kinds):
    """The browser logs every request that fails, however well the page takes it."""
    page.errors[:] = [error for error in page.errors if not any(kind in error for kind in kinds)]
