"""An observation and a reward of your own, as Gymnasium wrappers, and an agent that learns through them."""

import gymnasium
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.vec_env import DummyVecEnv

import sorry_agents
import sorry_env
from sorry_agents import arena

RULES = sorry_env.Classic(players=2)
PLACES, HAND = RULES.layout.part("places"), RULES.layout.part("hand")


def features(observations):
    """Only where the pawns are, which of them are in Start, and the card. It takes a tensor of one row or many."""
    places = observations[..., PLACES]
    return torch.cat([places, (places == 0).float(), observations[..., HAND]], dim=-1)


class SmallObservation(gymnasium.ObservationWrapper):
    def __init__(self, env):
        super().__init__(env)
        self.observation_space = gymnasium.spaces.Box(0, 1, self.observation(env.observation_space.low).shape)

    def observation(self, observation):
        return features(torch.from_numpy(observation)).numpy()


class PawnsOutReward(gymnasium.Wrapper):
    """Pays for having more pawns out of Start than the opponent. The end takes it back, so only wins count."""

    def reset(self, **options):
        observation, info = self.env.reset(**options)
        self.paid = self.worth(observation)
        return observation, info

    def step(self, action):
        observation, reward, terminated, truncated, info = self.env.step(action)
        before, self.paid = self.paid, 0.0 if terminated else self.worth(observation)
        return observation, reward + self.paid - before, terminated, truncated, info

    def worth(self, observation):
        out = observation[PLACES] > 0
        return 0.5 * float(out[:4].sum() - out[4:].sum())


def make_env():
    env = gymnasium.make("sorry/classic-v0", rules=RULES, opponents="greedy", on_illegal="raise")
    return SmallObservation(PawnsOutReward(env))


def main(steps=80_000, games=10_000, path="runs/wrappers.safetensors"):
    env = DummyVecEnv([make_env] * 32)
    model = MaskablePPO(
        "MlpPolicy", env, learning_rate=2e-3, n_steps=128, batch_size=512, n_epochs=3, gamma=1.0, gae_lambda=0.8, seed=0
    )
    model.learn(steps)

    # The arena gives plain observations, so the checkpoint applies `features` itself.
    sorry_agents.save(model, path, RULES, transform=features)
    for opponent in ("random", "greedy"):
        own = arena.run([path, opponent], RULES, games).agents[0]
        print(f"against {opponent}: {own.win_rate:.1%} ({own.low:.1%} to {own.high:.1%})")


if __name__ == "__main__":
    main()
