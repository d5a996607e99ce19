"""Stable-Baselines3 callbacks see what one long `learn` shows them."""

import numpy as np
import pytest
from sb3_contrib import MaskablePPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import Image, KVWriter, TensorBoardOutputFormat
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from sorry_agents import train
from sorry_agents.training.policy import AfterstatePolicy
from sorry_env.sb3 import SorryVecEnv

from support.agents import tiny_recipe, tiny_train, until

RULES = tiny_recipe(rules__max_turns=30).rules  # Games end in every rollout.
ADDED = {"rollout/ep_len_mean", "rollout/ep_rew_mean", "rollout/success_rate", "eval/win_rate"}


class Witness(BaseCallback, KVWriter):
    """Notes all that does not depend on the games, at every call and at every dump of the logger."""

    def __init__(self):
        super().__init__()
        self.seen, self.logged, self.dumps = [], [], []

    def note(self, event):
        model = self.model
        counters = model.num_timesteps, model._current_progress_remaining, model._total_timesteps, model._n_updates
        names = sorted(self.logger.name_to_value.keys() - ADDED)
        variables = sorted(self.locals.keys() - {"terminal_obs", "terminal_value"})  # Those come with a truncation.
        self.seen.append((event, self.n_calls, *counters, self.locals["total_timesteps"], variables, names))
        self.logged.append(dict(self.logger.name_to_value))
        return True

    def write(self, values, excluded, step=0):
        counts = [values.get(name) for name in ("time/iterations", "time/total_timesteps", "train/n_updates")]
        self.dumps.append((step, sorted(values.keys() - {"eval/win_rate"}), counts))

    def _on_training_start(self):
        self.logger.output_formats.append(self)
        self.note("start")

    def _on_rollout_start(self):
        self.note("rollout")

    def _on_step(self):
        self.logger.record("train/mine", self.n_calls)
        return self.note("step")

    def _on_rollout_end(self):
        self.note("rollout's end")

    def _on_training_end(self):
        self.note("end")


def stock_model():
    shape = {"n_steps": 16, "batch_size": 128, "n_epochs": 2, "policy_kwargs": {"rules": RULES}}
    return MaskablePPO(AfterstatePolicy, SorryVecEnv(RULES, 16, seed=1), **shape)


def test_a_run_shows_what_a_real_learn_shows_step_by_step(tmp_path):
    ours, real = Witness(), Witness()
    run = tiny_train(tmp_path / "run", ours, rules__max_turns=30)
    stock_model().learn(1024, real)
    assert len(real.seen) == 2 + 4 * 18
    assert (ours.seen, ours.dumps) == (real.seen, real.dumps)
    after_checkpoint = ours.logged[2 + 2 * 18]
    assert after_checkpoint["eval/win_rate"] == run.progress[1]["win_rate"]
    assert after_checkpoint["train/approx_kl"] == run.progress[1]["approx_kl"]
    assert after_checkpoint.keys() >= ADDED


def test_a_resumed_run_shows_the_progress_of_the_whole(tmp_path):
    witness = Witness()
    train(resume=tiny_train(tmp_path / "run", until(512)), callback=witness)
    starts = [counters[2:6] for counters in witness.seen if counters[0] == "rollout"]
    assert starts == [(512, 0.5, 1024, 4), (768, 0.25, 1024, 6)]


class Recording(BaseCallback):
    def _on_training_start(self):
        # as the Stable-Baselines3 manual reaches the writer
        board = next(each for each in self.logger.output_formats if isinstance(each, TensorBoardOutputFormat))
        board.writer.add_scalar("direct/one", 1, 0)

    def _on_step(self):
        self.logger.record("train/mine", self.n_calls)
        self.logger.record("loss", -1)
        self.logger.record("mine/picture", Image(np.zeros((2, 2, 3)), "HWC"))
        self.logger.record("mine/nothing", np.array([]))
        return True


def test_what_a_callback_records_reaches_the_rows_and_tensorboard(tmp_path):
    with pytest.warns(UserWarning, match="TensorBoard cannot show mine/nothing"):
        run = tiny_train(tmp_path / "run", Recording(), rules__max_turns=30)
    assert [{name: row[name] for name in row if "/" in name} for row in run.progress] == [
        {"train/mine": calls, "custom/loss": -1} for calls in (16, 32, 48, 64)
    ]
    board = EventAccumulator(str(run.folder / "tensorboard")).Reload()
    assert [(event.step, event.value) for event in board.Scalars("train/mine")] == [
        (16 * n, n) for n in (16, 32, 48, 64)
    ]
    assert [event.value for event in board.Scalars("loss")] == pytest.approx([row["loss"] for row in run.progress])
    assert [len(board.Scalars(name)) for name in ("direct/one", "rollout/ep_rew_mean", "win_rate")] == [1, 4, 2]
    assert board.Tags()["images"] == ["mine/picture"]
