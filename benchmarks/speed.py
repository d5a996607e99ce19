"""Speed beside peers, from one run: CPU time on one core, four players, random legal actions.

python benchmarks/speed.py            (needs the extra "bench")
"""

import pettingzoo
from random_play import aec_steps, apologies_games, batch_steps, maedn_steps, playout_games, playout_steps
from timing import print_ratios, rates
from training import env_share, recipe_steps, stock_steps

import sorry_env
from sorry_env import CardRevenge, Classic, TimesTable


def main():
    peers = {
        "connect four": aec_steps(pettingzoo.make("aec", "classic/connect_four-v3")),
        "maedn": maedn_steps(),
        "apologies": apologies_games(),
        "stock MaskablePPO on connect four": stock_steps(),
    }
    ours = {
        "AEC steps": (aec_steps(sorry_env.env(Classic())), "connect four"),
        "Batch steps": (batch_steps(Classic()), "maedn"),
        "playout steps": (playout_steps(Classic()), "maedn"),
        "playout steps, five-card hand": (playout_steps(Classic(hand_size=5)), "maedn"),
        "whole games": (playout_games(Classic()), "apologies"),
        "training steps": (recipe_steps(), "stock MaskablePPO on connect four"),
        "Batch steps, five-card hand": (batch_steps(Classic(hand_size=5)), "maedn"),
        "Batch steps, Times Table": (batch_steps(TimesTable()), "maedn"),
        "Batch steps, Card Revenge": (batch_steps(CardRevenge()), "maedn"),
    }
    measured = rates(peers | {name: run for name, (run, _) in ours.items()})
    print_ratios("one core", measured, {name: peer for name, (_, peer) in ours.items()})
    print(f"The env's share of training: {env_share():.1%}, and of self-play: {env_share(self_play=True):.1%}\n")


if __name__ == "__main__":
    main()
