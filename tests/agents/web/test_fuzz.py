"""Requests: sound ones are read rightly. Of damaged ones only refusals come out, or games that can be played."""

import dataclasses
import http.client
import json
from urllib.parse import quote, urlsplit

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sorry_env import Replay
from sorry_env.drawing import art, png

from support import GOLDEN, ROOT
from support.damage import as_json, changed, damaged_json, every_short_game, fuzz, fuzzed, played, spliced, values

ACCURACY = (GOLDEN / "accuracy.json").read_text()

pytestmark = pytest.mark.filterwarnings("ignore:.*was trained on")


def call(server, path, body=None):
    """The answer, or None for a refusal that says why."""
    connection = http.client.HTTPConnection(urlsplit(server.url).netloc)
    connection.request("GET" if body is None else "POST", path, body)
    response = connection.getresponse()
    content = response.read()
    connection.close()
    assert response.status in (200, 400, 404, 405, 409), content
    if response.status == 200:
        return json.loads(content) if response.headers["Content-Type"] == "application/json" else content
    assert content in (b"Not Found", b"Method Not Allowed") or json.loads(content)["error"]
    return None


def request(rules):
    seats = [
        {"name": "Ann"},
        {"agent": "greedy", "accuracy": ACCURACY if getattr(rules, "answers", "") == "chance" else None},
    ]
    return {"rules": rules.to_dict(), "seats": seats}


def next_click(view):
    number = view["moves"][0]["action"] if view["awaits"] == "move" else 6 if view["awaits"] == "answer" else None
    verb = {"agent": "advance", "over": "rematch"}.get(view["awaits"], view["awaits"])
    return verb, {"version": view["version"], "number": number}


@every_short_game
def test_requests_for_a_new_game(server, rules):
    def read(body):
        offered, opened = call(server, "/api/seats", body), call(server, "/api/games", body)
        if not opened:
            return None
        assert "greedy" in offered["agents"]
        path, table = f"/api/games/{opened['key']}", server.lobby.tables[opened["key"]]
        assert (offered["game"], tuple(offered["colors"])) == (table.rules.name, table.rules.seat_names)
        people = [seat.get("agent") is None for seat in json.loads(body)["seats"]]
        assert [seat.agent is None for seat in table.seats] == people
        verb, click = next_click(call(server, path))
        assert call(server, f"{path}/{verb}", as_json(click))
        return table.rules, [seat.name for seat in table.seats]

    asked, expected = request(rules), rules
    if asked["seats"][1]["accuracy"]:
        expected = dataclasses.replace(rules, accuracy=(rules.accuracy[0], json.loads(ACCURACY)["accuracy"]))
    damaged = changed(asked).map(as_json) | spliced(as_json(asked))
    fuzz(read, sound=[(as_json(asked), (expected, ["Ann", "greedy"]))], damaged=damaged, examples=40)


VERBS = ["advance", "reveal", "hide", "roll", "move", "answer", "hint", "replay", "review", "rematch", "x"]


@every_short_game
@fuzzed(8)
@given(data=st.data())
def test_stray_clicks_in_a_whole_game(server, rules, data):
    key = call(server, "/api/games", as_json(request(rules)))["key"]
    path, table = f"/api/games/{key}", server.lobby.tables[key]
    strays = data.draw(st.lists(st.tuples(st.sampled_from(VERBS), st.none() | values), min_size=8, max_size=8))
    for verb, number in strays:
        before = table.version, table.game.to_json()
        if not call(server, f"{path}/{verb}", as_json({"version": table.version, "number": number})):
            assert (table.version, table.game.to_json()) == before
        table.game._check("the game")
        verb, click = next_click(call(server, path))
        events = len(table.recording.events)
        assert call(server, f"{path}/{verb}", as_json(click))
        if verb == "move":
            assert table.recording.events[events] == click["number"]


@every_short_game
def test_uploaded_replays(server, rules):
    def read(case):
        """The position before the event, and the last."""
        content, event = case
        if not (opened := call(server, "/api/reviews", content)):
            return None
        path, uploaded = f"/api/reviews/{opened['key']}", Replay.from_json(content)
        assert call(server, path)["verdict"]
        shown = call(server, f"{path}/{event}")
        assert bool(shown) == (event < len(uploaded.events))
        assert not shown or shown["text"] == uploaded.game(event).to_text()
        return shown and shown["text"], call(server, f"{path}/end")["text"]

    replay, moments = played(rules)
    text, middle = replay.to_json(), len(replay.events) // 2
    sound = [((text.encode(), middle), (moments[middle].to_text(), moments[-1].to_text()))]
    fuzz(read, sound=sound, damaged=st.tuples(damaged_json(text), st.integers(0, 40)), examples=25)


@st.composite
def addresses_that_lead_nowhere(draw):
    start = draw(st.sampled_from(["", "/art", "/api", "/api/games", "/api/games/x", "/api/reviews/x"]))
    end = draw(values.map(lambda value: quote(str(value), safe="", errors="surrogatepass")) | st.just("9" * 5000))
    return f"{start}/{end}0{draw(st.sampled_from(['', '.png', '.js']))}"


def test_addresses_that_lead_nowhere(server):
    def read(case):
        answer = call(server, *case)
        assert answer is None or case[0] in known
        return answer

    key = call(server, "/api/games", as_json({"rules": {"players": 2}, "seats": [{}, {}]}))["key"]
    known = {
        "/main.js": (ROOT / "agents/web/static/main.js").read_bytes(),
        "/art/pawn-red.png": png(art.pawn("red", 128)),
        f"/api/games/{key}?since=0": {"version": 0},
    }
    sound = [((address, None), answer) for address, answer in known.items()]
    damaged = st.tuples(addresses_that_lead_nowhere(), st.sampled_from([None, b"", b"{}"]))
    fuzz(read, sound=sound, damaged=damaged, examples=100)
