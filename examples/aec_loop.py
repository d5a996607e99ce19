"""The plain PettingZoo loop: three seats play one game at random."""

import sorry_env


def main():
    env = sorry_env.env(sorry_env.Classic(players=3), render_mode="ansi")
    env.reset(seed=0)
    for seat, agent in enumerate(env.agents):
        env.action_space(agent).seed(seat)

    for agent in env.agent_iter():
        observation, reward, terminated, truncated, _info = env.last()
        if terminated or truncated:
            print(f"{agent} gets {reward:+.1f}")
            env.step(None)
        else:
            env.step(env.action_space(agent).sample(observation["action_mask"]))
    print(env.render())


if __name__ == "__main__":
    main()
