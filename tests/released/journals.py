"""Matches that were stopped part of the way, with their journals."""

import contextlib
import shutil
from pathlib import Path

from sorry_agents import arena
from sorry_env import Classic

RULES = Classic(players=2, pawns=1, replace=True)
MATCHES = {
    "isolated": {"agents": ["bot.py:Tally", "greedy"], "games": 128, "time_limit": 600},
    # A journal knows these by digests, some of which come from their classes' names.
    "built_in": {"agents": ["random", "greedy", "perfect", "search:20:greedy"], "games": 24},
}
# The journal holds this file's digest, so each release keeps its own copy.
_BOT = '''from sorry_agents import Bot


class Tally(Bot):
    """Makes a mark for each game in which it is asked."""

    marked = False

    def choose(self, view, moves):
        if not self.marked:
            self.marked = True
            with open("marks", "a") as file:
                file.write("|")
        return view.rng.choice(moves)
'''


def play(name, journal="journal", **options):
    """In the match's own folder."""
    return arena.run(rules=RULES, seed=7, journal=journal, **MATCHES[name], **options)


def figures_of(result):
    stored = result.to_dict()
    del stored["package_version"]
    for agent in stored["agents"]:
        del agent["seconds_per_decision"]
    return stored


def marks():
    return len(Path("marks").read_text()) if Path("marks").exists() else 0


def _stop_late(result):
    if result.games >= result.planned_games * 3 / 4:
        raise InterruptedError


def store(folder):
    expected = {}
    Path("bot.py").write_text(_BOT)
    for name in MATCHES:
        Path("marks").write_text("")
        expected[name] = {"result": figures_of(play(name, None)), "marks": marks()}
        with contextlib.suppress(InterruptedError):
            play(name, folder / name / "journal", on_progress=_stop_late)
    shutil.copy("bot.py", folder / "isolated")
    return expected
