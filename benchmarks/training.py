"""Training by our recipe `long` and by stock MaskablePPO, as runs for `timing`."""

import time

import gymnasium
import numpy as np
import pettingzoo
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.vec_env import DummyVecEnv

import sorry_agents
from sorry_agents.training.algorithms.ppo import PPOSettings
from sorry_agents.training.algorithms.ppo.learner import PPOLearner
from sorry_agents.training.recipe_files import read_recipe

RECIPE = read_recipe("long")

# As `sorry train` sets them; the peer gains as much.
torch.set_num_threads(RECIPE.threads)
torch.distributions.Distribution.set_default_validate_args(False)


class ConnectFour(gymnasium.Env):
    """One policy plays both sides, so a step is one move. Ours also holds the three opponents' moves."""

    def __init__(self):
        self.game = pettingzoo.make("aec", "classic/connect_four-v3")
        self.observation_space = self.game.observation_space("player_0")["observation"]
        self.action_space = self.game.action_space("player_0")

    def reset(self, *, seed=None, options=None):
        self.game.reset(seed=seed)
        self.seen = self.game.last()[0]
        return self.seen["observation"], {}

    def step(self, action):
        self.game.step(action)
        self.seen, reward, terminated, truncated, _ = self.game.last()
        return self.seen["observation"], -float(reward), terminated, truncated, {}

    def action_masks(self):
        return self.seen["action_mask"].astype(np.bool_)


def stock_steps():
    ppo = RECIPE.section(PPOSettings)
    env = DummyVecEnv([ConnectFour] * ppo.games)
    model = MaskablePPO("MlpPolicy", env, n_steps=ppo.horizon, batch_size=ppo.minibatch, n_epochs=ppo.epochs, seed=0)
    model.set_logger(Logger(None, []))  # or each update makes a folder for its log
    while True:
        model.learn(1, reset_num_timesteps=False)
        yield ppo.games * ppo.horizon


def new_learner(self_play=False):
    recipe = RECIPE.changed({"league.self_play": 1.0}) if self_play else RECIPE
    learner = PPOLearner(recipe, [sorry_agents.load(name, recipe.rules) for name in recipe.opponents])
    if self_play:
        learner.admit(learner.checkpoint())
    learner.reseed()
    return learner


def recipe_steps():
    learner = new_learner()
    while True:
        before = learner.steps
        learner.update()
        yield learner.steps - before


def env_share(self_play=False, updates=10):
    """The part of training that is spent in the VecEnv, the opponents' choices included."""
    learner, spent = new_learner(self_play), []

    def timed(method):
        def call(*arguments):
            began = time.process_time()
            result = method(*arguments)
            spent.append(time.process_time() - began)
            return result

        return call

    learner.update()  # compiles
    learner.env.step, learner.env.action_masks = timed(learner.env.step), timed(learner.env.action_masks)
    began = time.process_time()
    for _ in range(updates):
        learner.update()
    return sum(spent) / (time.process_time() - began)
