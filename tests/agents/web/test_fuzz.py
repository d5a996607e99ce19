"""Damaged replays, accuracy tables and requests: only our own errors come out, and what is accepted can be used."""

import http.client
import json
from urllib.parse import quote, urlsplit

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sorry_agents.coach import review
from sorry_env import CardRevenge, Classic, Game, PositionError, Replay, RulesError, TimesTable, accuracy
from sorry_env._play import story as story
from sorry_env.replay import labels

from support import GOLDEN
from support.damage import as_json, changed, damaged_json, fuzzed, spliced, values

ACCURACY = (GOLDEN / "accuracy.json").read_text()
SHORT_GAMES = [
    Classic(players=2, teams=True, hand_size=2, fast_start=True, max_turns=4),
    TimesTable(players=2, colors=("red", "blue"), accuracy=(0.5, 0.9), miss="undo", max_turns=4),
    TimesTable(players=2, answers="agent", dice_sides=6, max_turns=4),
    CardRevenge(players=2, slides=(1, 2, 3, 4), orders={"draw 2": 1, "give 1": 1}, max_turns=4),
]
every_short_game = pytest.mark.parametrize("rules", SHORT_GAMES, ids=lambda rules: rules.layout.name)

pytestmark = pytest.mark.filterwarnings("ignore:.*was trained on")


def check_replay(content):
    try:
        replay = Replay.from_json(content)
    except PositionError:
        return
    assert Replay.from_json(replay.to_json()) == replay
    for step in replay.steps():
        step.after._check("the replay")
        assert all(line.isprintable() for line in story.tell(*step, labels(replay.rules, replay.names)))


@every_short_game
def test_replays(rules):
    text = Replay.record(rules, ["greedy"]).to_json()
    fuzzed(150)(given(damaged_json(text))(check_replay))()


@every_short_game
def test_a_replay_that_stops_anywhere_can_be_reviewed(rules):
    whole = Replay.record(rules, ["greedy"])
    for count in range(len(whole.events) + 1):
        result = review(Replay(rules, whole.first, whole.events[:count]))
        assert sum(account.result for account in result.accounts) == pytest.approx(1, abs=1e-3)


@fuzzed(200)
@given(damaged_json(ACCURACY))
def test_accuracy_tables(content):
    try:
        table = accuracy.from_json(content)
    except RulesError:
        return
    game = Game(TimesTable(players=2, accuracy=[table, 1], max_turns=20))
    assert game.playouts(1).moves[0] > 0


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
@fuzzed(40)
@given(data=st.data())
def test_requests_for_a_new_game(server, rules, data):
    body = data.draw(changed(request(rules)).map(as_json) | spliced(as_json(request(rules))))
    offered, opened = call(server, "/api/seats", body), call(server, "/api/games", body)
    if opened:
        assert "greedy" in offered["agents"]
        path = f"/api/games/{opened['key']}"
        verb, click = next_click(call(server, path))
        assert call(server, f"{path}/{verb}", as_json(click))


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
        assert call(server, f"{path}/{verb}", as_json(click))


@every_short_game
def test_uploaded_replays(server, rules):
    @fuzzed(25)
    @given(damaged_json(Replay.record(rules, ["greedy"]).to_json()), st.integers(0, 40))
    def check(content, event):
        if opened := call(server, "/api/reviews", content):
            assert call(server, f"/api/reviews/{opened['key']}")["verdict"]
            shown = call(server, f"/api/reviews/{opened['key']}/{event}")
            assert bool(shown) == (event < len(Replay.from_json(content).events))

    check()


@fuzzed(100)
@given(
    start=st.sampled_from(["", "/art", "/api", "/api/games", "/api/games/x", "/api/reviews/x"]),
    end=values.map(lambda value: quote(str(value), safe="", errors="surrogatepass")) | st.just("9" * 5000),
    suffix=st.sampled_from(["", ".png", ".js"]),
    body=st.sampled_from([None, b"", b"{}"]),
)
def test_addresses_that_lead_nowhere(server, start, end, suffix, body):
    assert call(server, f"{start}/{end}0{suffix}", body) is None
