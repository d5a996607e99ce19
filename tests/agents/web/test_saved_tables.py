"""Tables on disk, and tables beside each other."""

import json
import os
import subprocess
import sys
import time
import types
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import pytest

from sorry_agents.cli import main
from sorry_agents.web import Server, saved_tables, workers
from sorry_agents.web.saved_tables import as_saved
from sorry_env import CardRevenge, Classic, SorryError, TimesTable, accuracy
from sorry_env._play import story as story
from sorry_env.game import Fact

from support import GOLDEN
from support.damage import damaged_json, fuzz
from support.page import call

KEY = "0123456789abcdef"
SEVEN = "players=2; red 5 21 cards 7; yellow 26"
ASKED = "times_table players=2; red cards 3*3 4*3; playing 1; asked start"
# Each choice says that it has begun, and then waits for leave to end.
GATED = """
import pathlib, time, sorry_agents
HERE = pathlib.Path(__file__).parent
(HERE / "ran").touch()

class Gated(sorry_agents.Bot):
    def choose(self, view, moves):
        (HERE / "thinking").touch()
        while (HERE / "closed").exists():
            time.sleep(0.01)
        return moves[0]
"""


@pytest.fixture
def bot(tmp_path):
    (tmp_path / "bots.py").write_text(GATED)
    return f"{tmp_path / 'bots.py'}:Gated"


def opened(server, *agents, **game):
    status, answer = call(server, "/api/games", game | {"seats": [{"agent": agent} for agent in agents]})
    assert status == 200, answer
    return f"/api/games/{answer['key']}"


def table_in(server, path):
    return server.lobby.tables[path.rpartition("/")[2]]


def send(server, path, verb, number=None):
    status, view = call(server, f"{path}/{verb}", {"version": call(server, path)[1]["version"], "number": number})
    assert status == 200, view
    return view


def play_on(server, path, clicks):
    for _ in range(clicks):
        table = table_in(server, path)
        number = {"move": table.game.legal_actions()[:1], "answer": [12]}.get(table.awaits, [None])[0]
        send(server, path, table.awaits.replace("agent", "advance"), number)


def put(tmp_path, content):
    (tmp_path / "tables").mkdir(exist_ok=True)
    (tmp_path / "tables" / f"{KEY}.json").write_bytes(content)


@pytest.mark.parametrize("rules", [TimesTable(players=2, seconds=600), CardRevenge(players=2)], ids=repr)
def test_a_game_goes_on_after_a_restart_as_if_there_had_been_none(serve, rules):
    first = serve()
    path = opened(first, None, "greedy", rules=rules.to_dict())
    play_on(first, path, 15)
    while table_in(first, path).awaits != "move":
        play_on(first, path, 1)
    before, game = call(first, path)[1], table_in(first, path).game
    first.halt()
    second = serve()
    assert [row["key"] for row in call(second, "/api/games")[1]["games"]] == [path[-16:]]
    assert call(second, path)[1] == before | {"version": before["version"] + 1}
    assert table_in(second, path).game.to_json() == game.to_json()  # with the streams from which it will draw


def test_the_golden_table(server, tmp_path):
    put(tmp_path, (GOLDEN / "table.json").read_bytes())
    view = call(server, f"/api/games/{KEY}")[1]
    assert server.lobby.tables[KEY].game.pawns["yellow"][:2] == (6, 30)
    assert "Ann (red) is too late: 11 x 7 = 77" in view["log"]
    assert call(server, f"/api/facts/{KEY}")[1]["facts"] == view["facts"]
    assert view["facts"][0]["missed"] == ["9 x 6 = 54 (missed 1 of 1)", "11 x 7 = 77 (missed 1 of 1)"]
    assert (
        json.loads(as_saved(server.lobby.tables[KEY]).to_json())["events"]
        == json.loads((GOLDEN / "table.json").read_text())["events"]
    )


def test_a_damaged_table_is_listed_and_can_be_deleted(server, tmp_path):
    def read(content):
        put(tmp_path, content)
        assert [row["key"] for row in call(server, "/api/games")[1]["games"]] == [KEY]
        answers = [call(server, f"/api/{what}/{KEY}") for what in ("games", "facts")]
        assert {status for status, _ in answers} <= {200, 400}
        assert call(server, f"/api/games/{KEY}", method="DELETE")[0] == 200
        assert call(server, f"/api/games/{KEY}")[0] == 404
        return [[seat["missed"] for seat in answer.get("facts", [])] for _, answer in answers]

    text, missed = (GOLDEN / "table.json").read_text(), ["9 x 6 = 54 (missed 1 of 1)", "11 x 7 = 77 (missed 1 of 1)"]
    fuzz(read, sound=[(text.encode(), [[missed]] * 2)], damaged=damaged_json(text), examples=40)


def test_a_question_that_was_open_at_the_stop_is_asked_again(serve):
    first = serve()
    path = opened(first, None, "greedy", position=ASKED)
    asked = send(first, path, "roll")["question"]["text"]
    first.halt()
    second = serve()
    assert call(second, path)[1]["awaits"] == "roll"
    assert send(second, path, "roll")["question"]["text"] == asked


def test_two_servers_on_one_folder_play_the_same_game(serve):
    one, other = serve(), serve()
    path = opened(one, None, None, rules={"players": 2})
    for server in (one, other, one, other):
        play_on(server, path, 1)
    assert table_in(one, path).game.turns == table_in(other, path).game.turns == 4


def test_no_game_is_dropped_for_room_or_for_a_bad_disk(server, tmp_path, monkeypatch):
    monkeypatch.setattr(saved_tables, "MAX_KEPT", 1)
    monkeypatch.setattr(saved_tables, "MAX_TABLES", 2)
    (tmp_path / "tables").write_text("in the folder's way")
    first, _ = (opened(server, None, None, position=SEVEN) for _ in range(2))
    assert "delete some" in call(server, "/api/games", {"position": SEVEN, "seats": [{}, {}]})[1]["error"]
    assert "cannot be saved" in call(server, first)[1]["warning"]
    (tmp_path / "tables").unlink()
    play_on(server, first, 1)
    assert call(server, first)[1]["warning"] is None
    assert len(list((tmp_path / "tables").iterdir())) == 1


def test_stored_code_runs_only_if_this_command_line_names_it(serve, bot, tmp_path):
    stored = json.loads((GOLDEN / "table.json").read_text())
    program = f"cmd:{sys.executable} {tmp_path / 'bots.py'}"
    server = serve()
    for name in (program, f"search:{bot}", bot):
        stored["seats"][1]["agent"] = name
        put(tmp_path, json.dumps(stored).encode())
        assert "runs only if you name it" in call(server, f"/api/games/{KEY}")[1]["error"]
        assert call(server, f"/api/facts/{KEY}")[1]["facts"][0]["asked"] == 4
        assert (
            "not offered" in call(server, "/api/games", {"position": SEVEN, "seats": [{}, {"agent": name}]})[1]["error"]
        )
    assert not (tmp_path / "ran").exists()
    play_on(serve(bot), f"/api/games/{KEY}", 8)
    assert (tmp_path / "thinking").exists()


@pytest.mark.parametrize("work", ["move", pytest.param("hint", marks=pytest.mark.slow)])
def test_one_tables_work_holds_up_no_other(serve, bot, tmp_path, work):
    server = serve(bot, coach=bot)
    near_the_end = "players=2 pawns=2; red s1 s3 cards 1; yellow s1 s2"
    busy = opened(server, bot if work == "move" else None, None, position=near_the_end)
    asked = opened(server, None, "greedy", position=ASKED.replace(";", " seconds=600;", 1))
    (tmp_path / "closed").touch()
    with ThreadPoolExecutor() as threads:
        try:
            thinking = threads.submit(send, server, busy, "advance" if work == "move" else "hint")
            while not ((tmp_path / "thinking").exists() or thinking.done()):
                time.sleep(0.01)
            send(server, asked, "roll")
            assert "is right" in send(server, asked, "answer", story.solution(table_in(server, asked).game))["log"][1]
            assert send(server, opened(server, "greedy", None, position=SEVEN), "advance")["awaits"] == "move"
            assert call(server, "/api/games")[0] == 200
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
                f"{server.url}art/small-times_table.png"
            ) as picture:
                assert len(picture.read()) < 50_000
            assert not thinking.done()
        finally:
            (tmp_path / "closed").unlink()
        assert thinking.result()


def test_an_answer_is_judged_by_when_it_arrived(server, monkeypatch):
    path = opened(server, None, "greedy", position=ASKED.replace(";", " seconds=600;", 1))
    send(server, path, "roll")
    # From here on, every request gets to its table an hour after it reached the server.
    monkeypatch.setattr("sorry_agents.web.table.time", types.SimpleNamespace(monotonic=lambda: time.monotonic() + 3600))
    assert send(server, path, "advance")["awaits"] == "answer"
    assert send(server, path, "answer", story.solution(table_in(server, path).game))["facts"][0]["right"] == 1


PROGRAM = """
import json, sys
print("started", file=open(sys.argv[1], "a"), flush=True)
for line in sys.stdin:
    asked = json.loads(line)
    if "moves" in asked:
        print(json.dumps({"id": asked["id"], "action": asked["moves"][0]["action"]}), flush=True)
    elif "rules" in asked:
        print(json.dumps({"version": 1}), flush=True)
"""


def test_a_program_is_started_once_for_a_table_and_not_for_the_form(serve, tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)
    name = f"cmd:{sys.executable} {tmp_path / 'program.py'} {tmp_path / 'starts'}"
    server = serve(name)
    assert call(server, "/api/seats", {"rules": {"teams": True}})[1]["agents"][0] == name
    play_on(server, opened(server, name, name, position=SEVEN), 4)
    assert (tmp_path / "starts").read_text() == "started\n"


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*was trained on")
@pytest.mark.parametrize("file", ["onnx-classic", "onnx-memory-classic"])
def test_a_users_own_net_plays(serve, file):
    name = str(GOLDEN / f"{file}.safetensors")
    server = serve(name)
    assert "plays 7" in send(server, opened(server, name, None, position=SEVEN), "advance")["log"][0]


NO_COMPILER = """
import random
from numba.core.dispatcher import Dispatcher
from sorry_agents.web import Lobby, api, views, workers
from sorry_agents.web.lobby import GameRequest, SeatRequest
from sorry_env import CardRevenge, Classic, TimesTable

def refuse(self, signature):
    raise AssertionError(f"{self} is compiled or loaded for {signature} in the server's own process")

lobby = Lobby(Classic(), seed=0)
workers.prepare(Classic()), workers.prepare(CardRevenge())
Dispatcher.compile = refuse
for rules in (Classic.adult(teams=True), TimesTable(players=2, pawns=1, miss="undo", answers="agent"), CardRevenge()):
    seats = [SeatRequest(agent=name) for name in (None, "greedy", "expert", "search:expert")[: rules.players]]
    request = GameRequest(rules.to_dict() | {"max_turns": 60}, seats)
    lobby.players.offer(lobby.rules_of(request))
    table = lobby.tables[lobby.open(request)[0]]
    while (awaits := table.view()["awaits"]) != "over":
        views.editor(table.game.to_text())
        if awaits == "move":
            api._hints(lobby, table.game)
            table.move(random.choice(table.game.legal_actions()))
        elif awaits == "answer":
            table.answer(random.choice([api.story.solution(table.game), 1000]))
        else:
            {"agent": table.advance, "roll": table.roll}[awaits]()
    call, key = api.Call(lobby, b"", 0, None), lobby.review(table.replay())
    api.review(call, key), api.position(call, key, "20"), api.position(call, key, "end")
"""


@pytest.mark.slow
def test_once_prepared_the_server_never_needs_the_compiler():
    subprocess.run([sys.executable, "-c", NO_COMPILER], check=True)


@pytest.mark.slow
def test_a_worker_that_dies_is_replaced():
    with pytest.raises(SorryError, match="has stopped"):
        workers.run(os._exit, 1)
    assert workers.run(abs, -1) == 1


def facts_of(operation):
    return accuracy.to_json({(7, 8): Fact(2, 1)}, "Ann", rules=TimesTable(operation=operation))


@pytest.mark.parametrize(
    ("rules", "file", "message"),
    [
        ({"answers": "agent"}, facts_of("multiply"), "while agents answer for themselves"),
        ({}, facts_of("add"), "operation 'add', but this game's is 'multiply'"),
        ({}, "", "yellow's file of facts is damaged: it is empty"),
        ({"game": "classic"}, facts_of("multiply"), "only Times Table"),
    ],
    ids=["agent", "add", "empty", "classic"],
)
def test_saved_facts_that_cannot_serve_are_refused(server, rules, file, message):
    request = {
        "rules": {"game": "times_table", "players": 2} | rules,
        "seats": [{}, {"agent": "greedy", "accuracy": file}],
    }
    assert message in call(server, "/api/games", request)[1]["error"]


def test_the_command_line_refuses_them_too(tmp_path, capsys):
    (tmp_path / "sums.json").write_text(facts_of("add"))
    flags = ["--game", "times_table", "--players", "2", "--accuracy", f"{tmp_path / 'sums.json'},1"]
    assert main(["watch", "greedy", *flags]) == 1
    assert "operation 'add'" in capsys.readouterr().err


def test_facts_from_the_first_release_open_with_a_note(server):
    seats = [{}, {"agent": "greedy", "accuracy": (GOLDEN / "accuracy.json").read_text()}]
    answer = call(server, "/api/games", {"rules": {"game": "times_table", "players": 2}, "seats": seats})[1]
    assert "taken to be multiply" in answer["notes"][0]
    assert server.lobby.tables[answer["key"]].rules.accuracy[1][7][8] == 0.5


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ({"hand_size": 2.5}, "hand size must be a whole number from 0 up, not 2.5"),
        ({"max_turns": 0}, "max turns must be a whole number from 1 to 1,000,000, not 0"),
        ({"scoring": "points", "pawns": 2}, "scoring set to points needs 4 pawns, not 2"),
        ({"game": "times_table", "seconds": -1}, "seconds must be a number above 0 and up to 3,600, not -1"),
        ({"game": "times_table", "zero_as_ten": True}, "zero as ten needs dice sides set to 10, not 12"),
        ({"game": "card_revenge", "slides": 1.5}, "slides must be a whole number from 0 to 10, not 1.5"),
    ],
)
def test_the_forms_errors_are_worded_for_people(server, rules, message):
    assert call(server, "/api/seats", {"rules": rules}) == (400, {"error": message})


@pytest.mark.parametrize(
    ("flags", "rules"),
    [
        ("", Classic()),
        ("--game times_table", TimesTable.printed()),
        ("--game times_table --no-sorry-starts", TimesTable(displaced_slides=True)),
    ],
)
def test_the_command_plays_times_table_as_printed_and_keeps_tables_in_the_data_folder(
    flags, rules, tmp_path, monkeypatch
):
    lobbies = []
    monkeypatch.setattr(
        Server, "__init__", lambda self, lobby, port: lobbies.append(lobby) or vars(self).update(url="")
    )
    monkeypatch.setattr(Server, "run", lambda self: None)
    assert main(["play", "--no-browser", *flags.split()]) == 0
    assert (lobbies[0].rules, lobbies[0].tables.folder) == (rules, tmp_path / "data" / "tables")


def test_a_game_from_a_set_position_has_a_review_and_a_rematch_but_no_replay(server):
    text = "classic players=2 pawns=1; red s3 cards 3; yellow; red to play"
    path = opened(server, None, "greedy", position=text)
    play_on(server, path, 1)
    assert "set position" in call(server, f"{path}/replay", {"version": 1})[1]["error"]
    assert call(server, f"/api/reviews/{send(server, path, 'review')['key']}/0")[1]["text"] == text
    assert server.lobby.tables[send(server, path, "rematch")["key"]].game.to_text() == text
