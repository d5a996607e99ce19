"""A bot thinks in pawns and cards. In this folder, `sorry play own_bot.py:Hunter` lets you meet it."""

import sorry_agents
import sorry_env
from sorry_agents import arena

RULES = sorry_env.Classic(players=2)


class Hunter(sorry_agents.Bot):
    """Bumps the others when it can, and otherwise brings a pawn out or into safety."""

    def choose(self, view, moves):
        def worth(move):
            victims = sum(1 if color != view.color else -1 for color, _ in move.bumped)
            sheltered = sum(isinstance(leg.end, str) - isinstance(leg.start, str) for leg in move.legs)
            return victims, move.kind == "start", sheltered, view.rng.random()

        return max(moves, key=worth)


def main(games=1000):
    for opponent in ("random", "greedy"):
        own = arena.run([Hunter, opponent], RULES, games).agents[0]
        print(f"against {opponent}: {own.win_rate:.1%} ({own.low:.1%} to {own.high:.1%})")


if __name__ == "__main__":
    main()
