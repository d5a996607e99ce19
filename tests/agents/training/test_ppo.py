"""PPO's update is Stable-Baselines3's. With `ppo.foresight`, the score of the played move learns the return."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.utils import set_random_seed

from sorry_agents import load
from sorry_agents.training.algorithms.ppo.learner import PPOLearner
from sorry_agents.training.algorithms.ppo.model import ForesightPPO
from sorry_agents.training.policy import AfterstatePolicy
from sorry_agents.training.run import Run
from sorry_env import Classic, TimesTable
from sorry_env.internal import seated
from sorry_env.sb3 import SorryVecEnv

from support.agents import tiny_recipe


def learner_for(**settings):
    recipe = tiny_recipe(**{"ppo__foresight": 300} | settings)
    torch.manual_seed(0)
    learner = PPOLearner(recipe, [load("greedy", recipe.rules)])
    learner.reseed()
    return learner


class Outcomes(BaseCallback):
    """For each game: its lead before each step, and the game's own reward if the step ended it."""

    def _on_rollout_start(self):
        self.leads, self.rewards = [], []
        self._note_leads()

    def _note_leads(self):
        games, leads = self.training_env._games, np.empty(self.training_env.num_envs)
        seated.write_leads(games.table.arrays, np.arange(games.size), games.field("seat"), leads)
        self.leads.append(leads)

    def _on_step(self):
        self.rewards.append([info["episode"]["r"] if info else np.nan for info in self.locals["infos"]])
        self._note_leads()
        return True


def test_the_scores_learn_the_games_own_reward_and_the_critic_the_shaped_one(monkeypatch):
    learner, seen = learner_for(ppo__shaping=2.0, ppo__horizon=64), Outcomes()
    with learner.calling([seen], Logger(None, [])):
        learner.update()
    rewards, leads = np.array(seen.rewards).T.ravel(), np.array(seen.leads[:-1]).T.ravel()
    last = np.flatnonzero(~np.isnan(rewards))
    monkeypatch.setattr(learner.model, "_shuffler", SimpleNamespace(permutation=np.arange))
    returns = [(batch.returns, batch.unshaped_returns) for batch in learner.model._minibatches()]
    for_critic, for_scores = (np.concatenate(each)[last] for each in zip(*returns, strict=True))
    assert len(last) > 10 and np.abs(leads[last]).max() > 0.1
    assert for_scores == pytest.approx(rewards[last], abs=1e-5)
    assert for_critic == pytest.approx(rewards[last] - 2 * leads[last], abs=1e-5)


@pytest.mark.parametrize(
    ("rules", "policy", "options"),
    [
        (Classic(), AfterstatePolicy, {}),
        (TimesTable(answers="agent"), AfterstatePolicy, {"ent_coef": 0.01}),
        (Classic(), "MlpPolicy", {"clip_range_vf": 0.01, "normalize_advantage": False}),
        (Classic(), "MlpPolicy", {"target_kl": 1e-5, "learning_rate": lambda remaining: 0.01 * remaining}),
    ],
    ids=["classic", "answers", "clipped values", "early stop"],
)
def test_without_foresight_weights_and_log_are_those_of_stock_maskable_ppo(rules, policy, options):
    def learned(algorithm):
        net = {"rules": rules} if policy is AfterstatePolicy else {}
        shape = {"n_steps": 8, "batch_size": 48, "n_epochs": 2, "seed": 0, "policy_kwargs": net}
        model = algorithm(policy, SorryVecEnv(rules, 16, seed=1), **shape, **options)
        if algorithm is ForesightPPO:
            model.keep_features()
            model.reseed(2)
        else:
            set_random_seed(2)
        return model.learn(256).policy.state_dict(), dict(model.logger.name_to_value)

    (weights, log), (stock_weights, stock_log) = learned(ForesightPPO), learned(MaskablePPO)
    torch.testing.assert_close(weights, stock_weights, rtol=0, atol=0)
    assert "train/approx_kl" in log and log == pytest.approx(stock_log, rel=1e-4)


def test_both_buffers_give_the_same_weights():
    def weights(keep_observations):
        learner = learner_for()
        learner.model.keep_features(not keep_observations)
        for _ in range(2):
            learner.update()
        return learner.module.state_dict()

    torch.testing.assert_close(weights(True), weights(False), rtol=0, atol=0)


def test_outside_an_update_the_policy_gives_one_value_for_each_observation():
    learner = learner_for()
    learner.update()
    observations, masks = torch.from_numpy(learner.env.reset()), learner.env.action_masks()
    values = learner.module.evaluate_actions(observations, torch.from_numpy(masks.argmax(axis=1)), masks)[0]
    torch.testing.assert_close(values, learner.module.predict_values(observations))


def test_a_resumed_run_equals_one_never_stopped(tmp_path):
    recipe = tiny_recipe(ppo__foresight=300)
    Run.start(recipe, tmp_path / "calm").train()
    Run.start(recipe, tmp_path / "cut").train(lambda log: log[-1]["steps"] == 512)
    Run.resume(tmp_path / "cut").train()
    assert load(tmp_path / "cut", recipe.rules).digest == load(tmp_path / "calm", recipe.rules).digest


def test_a_model_that_a_callback_saves_goes_on_as_plain_ppo(tmp_path):
    learner = learner_for()
    learner.update()
    learner.model.save(tmp_path / "model.zip")
    assert MaskablePPO.load(tmp_path / "model.zip").vf_coef == 0.5
