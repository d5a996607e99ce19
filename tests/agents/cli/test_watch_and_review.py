"""`sorry watch`, `review` and `hint` with what users bring: names, and bots of their own."""

import json

from sorry_agents.cli import main
from sorry_agents.coach import plot, review

from support import GOLDEN

REPLAY = GOLDEN / "replay.json"
NAMES = ("_Ann\x1b[2J $x$", "\x1b]0;title\x07Bo\x9b31m [red]")


def test_names_stay_text_in_watch_and_review(tmp_path, capsys, monkeypatch):
    (tmp_path / "a.json").write_text(json.dumps(json.loads(REPLAY.read_text()) | {"names": NAMES}))
    legends, draw = [], plot.png_of
    monkeypatch.setattr(plot, "png_of", lambda axes: legends.append(axes.get_legend()) or draw(axes))
    for command in (["watch"], ["review", "--plot", str(tmp_path / "a.png")]):
        assert main([*command, str(tmp_path / "a.json")]) == 0
        shown = capsys.readouterr().out
        assert "_Ann $x$ (red)" in shown
        assert shown.replace("\n", "").isprintable()
    assert ["_Ann" in text.get_text() for text in legends[0].get_texts()] == [True, False]


BOT = """
import sorry_agents

class Last(sorry_agents.Bot):
    name = "Last\\x1b[2J"

    def choose(self, view, moves):
        print("thinking")
        return moves[-1]
"""


def test_a_bot_is_watched_and_coaches_hints_and_reviews(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("sorry_agents.coach.judges._HINT_ROLLOUTS", 1)
    monkeypatch.setattr("sorry_agents.coach.judges._MIN_DEALS", 2)
    monkeypatch.setattr("sorry_agents.coach.judges._ROLLOUT_TURNS", 20)
    monkeypatch.setitem(review.__globals__, "_DEALS", 2)
    (tmp_path / "bots.py").write_text(BOT)
    bot, replay = f"{tmp_path / 'bots.py'}:Last", str(tmp_path / "a.json")
    flags = ["--players", "2", "--fast-start", "--max-turns", "12", "--replay", replay]
    assert main(["watch", bot, "random", *flags]) == 0
    assert "bots.py:Last (red) plays" in capsys.readouterr().out
    for command in (["review", replay], ["hint", "players=2; red 5 21 cards 7; yellow 26"]):
        assert main([*command, "--coach", bot, "--json"]) == 0
        shown = capsys.readouterr()
        assert json.loads(shown.out)["method"] == f"rollouts by {bot}"
        assert "thinking" in shown.err
