"""Does training with many partners make a better partner? Two nets, and their cross-play. It takes some minutes."""

import sorry_agents
import sorry_env
from sorry_agents import arena

RULES = sorry_env.Classic(teams=True, hand_size=5)


def main(steps=1_000_000, games=10_000):
    recipe = {"algorithm": "ppo", "rules": RULES, "steps": steps, "evaluation": {"games": 0, "final_games": 0}}
    # By default the learner holds both seats of its side, so it only ever plays with itself.
    alone = sorry_agents.train(recipe)
    pool = {"partners": ["random", "greedy"], "league.snapshot_partners": 0.5}
    pooled = sorry_agents.train(recipe | pool)

    # Neither net has met `expert` as a partner.
    agents = {"alone": alone, "pooled": pooled, "expert": "expert", "greedy": "greedy", "random": "random"}
    found = arena.cross_play(agents, RULES, against="greedy", games=games)
    print(found)
    arena.write_report(found, "runs/cross_play.html")


if __name__ == "__main__":
    main()
