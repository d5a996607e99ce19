"""Make the manual's pictures.

python docs/images/make.py
"""

import dataclasses
from pathlib import Path

from sorry_agents.coach import review
from sorry_agents.coach.plot import plot
from sorry_env import CardRevenge, Classic, Replay, TimesTable
from sorry_env.drawing import picture, save_gif

HERE = Path(__file__).parent

if __name__ == "__main__":
    replay = Replay.record(Classic(fast_start=True), ["expert", "greedy"], seed=1)
    save_gif(dataclasses.replace(replay, events=replay.events[:120]), HERE / "game.gif", seconds=0.7, width=636)
    duel = Replay.record(Classic(players=2), ["expert", "greedy"], seed=1)
    (HERE / "review.png").write_bytes(plot(review(duel)))
    for name, rules in {"times-table": TimesTable(), "card-revenge": CardRevenge()}.items():
        games = [after for _, _, after in Replay.record(rules, ["greedy"], seed=1).steps()]
        later = games[len(games) // 2 :]
        shown = next((game for game in later if game.question), later[0])
        picture(shown).quantize().save(HERE / f"{name}.png", optimize=True)
