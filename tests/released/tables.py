"""The saved games of `sorry play`, reached as the page reaches them."""

import contextlib
import http.client
import json
import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

BOT = "released.users_code:Historian"
_PERSON, _GREEDY = {"name": "Ann"}, {"agent": "greedy"}
_TIMES = {"game": "times_table", "players": 2, "pawns": 1, "seconds": 600}
_NEAR_HOME = "classic players=2 pawns=2; red 50 55; yellow 20 25; red to play"
# Each with the number of clicks after which it is left.
TABLES = {
    "hands": ({"rules": {"players": 3, "hand_size": 5}, "seats": [_PERSON, _GREEDY, {"agent": "random"}]}, 20),
    "bot": ({"rules": {"players": 2}, "seats": [_PERSON, {"agent": BOT}]}, 30),
    "times_table": ({"rules": _TIMES | {"pawns": 2}, "seats": [_PERSON, _GREEDY]}, 30),
    "card_revenge": ({"rules": {"game": "card_revenge", "players": 2}, "seats": [_PERSON, {"name": "Bo"}]}, 10),
    "position": ({"position": _NEAR_HOME, "seats": [_PERSON, _GREEDY]}, 2),
    "classic_over": ({"rules": {"players": 2, "pawns": 1}, "seats": [_PERSON, _GREEDY]}, 5000),
    "times_table_over": ({"rules": _TIMES, "seats": [_PERSON, _GREEDY]}, 5000),
    "card_revenge_over": ({"rules": {"game": "card_revenge", "players": 2}, "seats": [_PERSON, _GREEDY]}, 5000),
}


@contextlib.contextmanager
def serving(folder):
    """Yields a function that makes a request: a POST if it is given a body."""
    command = [sys.executable, "-m", "sorry_agents", "play", BOT, "--no-browser", "--port", "0", "--seed", "1"]
    variables = os.environ | {"PYTHONPATH": str(Path(__file__).parent.parent)}
    with subprocess.Popen([*command, "--tables", folder], stdout=subprocess.PIPE, text=True, env=variables) as server:

        def ask(path, body=None):
            with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=900)) as connection:
                connection.request("GET" if body is None else "POST", f"/api/{path}", body and json.dumps(body))
                response = connection.getresponse()
                answer = json.load(response)
            assert response.status == 200, answer
            return answer

        try:
            port = int(re.search(r"127\.0\.0\.1:(\d+)", server.stdout.readline())[1])
            yield ask
        finally:
            server.send_signal(signal.SIGINT)


def _click_on(ask, key, clicks):
    view = ask(f"games/{key}")
    for click in range(clicks):
        awaits, number = view["awaits"], None
        if awaits == "over":
            break
        if awaits == "move":
            number = view["moves"][-1]["action"]
        elif awaits == "answer":  # Some are wrong, and some too late.
            first, second = view["question"]["dice"]
            number = {0: None, 1: 1}.get(click % 5, first * second)
        verb = "advance" if awaits == "agent" else awaits
        view = ask(f"games/{key}/{verb}", {"version": view["version"], "number": number})
    return view


def _shown(view):
    actions = [move["action"] for move in view.get("moves", ())]
    return {"awaits": view["awaits"], "mover": view["mover"], "actions": actions, "log": view["log"][-6:]}


def behaviour_of(ask, key):
    """The table as it is listed and opened, and after some more clicks."""
    row = next(row for row in ask("games")["games"] if row["key"] == key)
    view = ask(f"games/{key}")
    seen = {"listed": {name: row[name] for name in ("title", "names", "turns", "outcome")}, "opened": _shown(view)}
    seen["facts"] = ask(f"facts/{key}")["facts"]
    if view["awaits"] != "over":
        return seen | {"later": _shown(_click_on(ask, key, 20))}
    replay = json.loads(ask(f"games/{key}/replay", {"version": view["version"]})["file"])
    return seen | {"outcome": view["outcome"], "events": " ".join(map(str, replay["events"]))}


def store(folder):
    keys = {}
    with serving("tables") as ask:
        for name, (request, clicks) in TABLES.items():
            keys[name] = ask("games", request)["key"]
            assert (_click_on(ask, keys[name], clicks)["awaits"] == "over") == name.endswith("_over")
    shutil.copytree("tables", folder / "saved")
    with serving("tables") as ask:
        return {name: {"key": key, "behaviour": behaviour_of(ask, key)} for name, key in keys.items()}
