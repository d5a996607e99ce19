import random

import pytest

from sorry_agents import load
from sorry_agents.web import views
from sorry_agents.web.saved_tables import MAX_KEPT
from sorry_agents.web.table import Seat, Table
from sorry_env import CardRevenge, Classic, Game, Replay, TimesTable
from sorry_env._play import story as story

from support.page import call

PEOPLE = {"rules": {"players": 2, "hand_size": 5}, "seats": [{}, {}]}


def test_only_its_own_page_is_answered(server):
    assert server.url.startswith("http://127.0.0.1:")
    assert call(server, "/api/games", PEOPLE, Origin=server.url[:-1])[0] == 200
    assert call(server, "/api/games", PEOPLE, Origin="http://other.invalid")[0] == 403
    assert call(server, "/", Host="other.invalid")[0] == 403


@pytest.mark.parametrize(
    ("path", "body", "status", "message"),
    [
        ("/api/games", b"{", 400, "damaged"),
        ("/api/games", PEOPLE | {"seats": [{}]}, 400, "2 seats"),
        ("/api/games", PEOPLE | {"seats": [{}, {"agent": __file__}]}, 400, "not offered"),
        ("/api/games", PEOPLE | {"rules": {"game": "times_table", "accuracy": __file__}}, 400, "accuracy cannot be"),
        ("/api/games/absent", None, 404, "gone"),
        ("/api/reviews", b'{"format": "sorry-replay", "version": 1}', 400, "damaged"),
        ("/art/absent.png", None, 404, "no picture"),
    ],
)
def test_bad_requests_get_a_message(server, path, body, status, message):
    got, answer = call(server, path, body)
    assert got == status
    assert message in answer["error"]


def test_refused_clicks_leave_the_game_as_it_was(server):
    game = f"/api/games/{call(server, '/api/games', PEOPLE)[1]['key']}"
    for verb in ("hint", "replay", "review", "rematch", "roll", "advance"):
        assert call(server, f"{game}/{verb}", {"version": 0})[0] == 400
    view = call(server, f"{game}/reveal", {"version": 0})[1]
    assert call(server, f"{game}/move", {"version": 1, "number": 9999})[0] == 400
    click = {"version": 1, "number": view["moves"][0]["action"]}
    assert [call(server, f"{game}/move", click)[0] for _ in range(2)] == [200, 409]
    assert call(server, game)[1]["version"] == 2


@pytest.mark.parametrize("event", ["1", "-1", "x", "9" * 5000], ids=lambda event: event[:5])
def test_a_review_shows_only_its_own_events(server, event):
    key = server.lobby.review(Replay(Classic(players=2), 0, ("5",)))
    assert call(server, f"/api/reviews/{key}/0")[0] == 200
    status, answer = call(server, f"/api/reviews/{key}/{event}")
    assert (status, answer["error"][:26]) == (400, "the event must be a whole ")


def test_a_request_past_the_limit_is_refused(server):
    assert call(server, "/api/reviews", b" " * 1_000_001) == (413, {"error": "that is larger than the limit of 1 MB"})


def test_a_game_that_leaves_memory_comes_back_from_the_disk(server):
    first, second = (call(server, "/api/games", PEOPLE)[1]["key"] for _ in range(2))
    for _ in range(MAX_KEPT - 1):
        call(server, f"/api/games/{first}")
        call(server, "/api/games", PEOPLE)
    assert [call(server, f"/api/games/{key}")[0] for key in (first, second)] == [200, 200]
    assert [server.lobby.tables[key].version for key in (first, second)] == [0, 1]  # Reopening counts as a change.


def test_the_form_offers_agents_that_fit(server):
    request = {"rules": {"game": "times_table", "answers": "agent"}}
    assert call(server, "/api/seats", request)[1]["agents"] == ["random", "greedy"]


@pytest.mark.parametrize(
    "rules",
    [
        Classic(teams=True, hand_size=5, max_turns=150),
        TimesTable(answers="agent", max_turns=80),
        CardRevenge(max_turns=80),
    ],
    ids=repr,
)
def test_a_view_never_holds_anothers_hand(rules):
    greedy, chance = load("greedy", rules), random.Random(0)
    table = Table(
        Game(rules, 1, resolve_chance=False), [Seat("", None), Seat("", greedy), Seat("", None), Seat("", greedy)]
    )
    while (view := table.view())["awaits"] != "over":
        game, awaits = table.game, view["awaits"]
        shown = [row["color"] for row in view["scene"]["players"] if row["cards"] is not None]
        assert shown == [game.turn] * (awaits == "move") or (awaits in ("roll", "answer") and shown == [game.turn])
        if awaits == "move":
            twin = Game.from_observation(rules, game.observation(), seed=2, seat=game.player)
            assert views.choices(twin)["moves"] == view["moves"]
            assert [move["action"] for move in view["moves"]] == game.legal_actions()
            table.move(chance.choice(game.legal_actions()))
        elif awaits == "answer":
            table.answer(story.solution(game) + chance.choice([0, 0, 1000]))
        else:
            {"agent": table.advance, "reveal": table.reveal, "roll": table.roll}[awaits]()
    assert str(Replay.from_json(table.replay().to_json()).game()) == str(table.game)


def test_a_right_answer_after_the_time_is_a_miss():
    rules = TimesTable(players=2, seconds=1e-9)
    game = Game.from_position(rules, turn="red", hands={"red": ["1", "3", "3", "3", "4", "4", "4"]})
    table = Table(game, [Seat("Ann", None), Seat("", load("greedy", rules))])
    table.move(*table.game.legal_actions())
    table.roll()
    table.answer(story.solution(table.game))
    assert [fact.missed for fact in table.game.facts[0].values()] == [1]
