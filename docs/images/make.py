"""Make the README's animation and review plot.

python docs/images/make.py
"""

import dataclasses
from pathlib import Path

from sorry_agents.coach import review
from sorry_agents.coach.plot import plot
from sorry_env import Classic, Replay
from sorry_env.drawing import save_gif

HERE = Path(__file__).parent

if __name__ == "__main__":
    replay = Replay.record(Classic(fast_start=True), ["expert", "greedy"], seed=1)
    save_gif(dataclasses.replace(replay, events=replay.events[:120]), HERE / "game.gif", seconds=0.7, width=636)
    duel = Replay.record(Classic(players=2), ["expert", "greedy"], seed=1)
    (HERE / "review.png").write_bytes(plot(review(duel)))
