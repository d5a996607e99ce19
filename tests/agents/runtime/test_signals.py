"""SIGTERM leaves a match and a run in the same way."""

import contextlib
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from sorry_agents import arena
from sorry_agents.runtime.signals import Terminated, deferred_signals, stopping_on_signals
from sorry_env import Classic

from support.agents import write_tiny_recipe

# With no matches for the curve, the evaluation opponent is first asked in the final match.
STOPPER = """
import os, signal
class Stopper:
    def act(self, observations, masks, seeds=None):
        os.kill(os.getpid(), signal.SIGTERM)
        return masks.argmax(axis=1)
"""


def test_a_match_leaves_as_terminated():
    with pytest.raises(Terminated) as stopped:
        arena.run(["random"], Classic(), 8, on_progress=lambda _: signal.raise_signal(signal.SIGTERM))
    assert stopped.value.code == 143
    assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL


def test_a_second_sigterm_acts_if_the_first_was_swallowed_but_not_while_the_first_is_leaving():
    happened = []
    with pytest.raises(Terminated), stopping_on_signals():
        with contextlib.suppress(BaseException):
            signal.raise_signal(signal.SIGTERM)
        try:
            signal.raise_signal(signal.SIGTERM)
            happened.append("played on")
        finally:
            signal.raise_signal(signal.SIGTERM)
            happened.append("saved")
    assert happened == ["saved"]


@pytest.mark.parametrize("always_stop", [False, True])
def test_a_programs_own_handler_is_called_when_the_block_ends(always_stop):
    happened = []
    before = signal.signal(signal.SIGTERM, lambda _, frame: happened.append(frame.f_code and "handler"))
    try:
        with deferred_signals(always_stop):
            signal.raise_signal(signal.SIGTERM)
            happened.append("saved")
    except Terminated:
        happened.append("terminated")
    finally:
        signal.signal(signal.SIGTERM, before)
    assert happened == ["saved", "handler", *["terminated"] * always_stop]


@pytest.mark.slow
@pytest.mark.parametrize("workers", ["1", "2"])
def test_sigterm_in_a_seeds_final_match_starts_no_other_seed(workers, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("bots.py").write_text(STOPPER)
    recipe = write_tiny_recipe("tiny.toml", evaluation__games=0)
    words = [recipe, "evaluation.opponent=bots.py:Stopper", "--workers", workers, "--out", "many", "--seeds", *"012"]
    done = subprocess.run([sys.executable, "-m", "sorry_agents", "train", *words], capture_output=True, text=True)
    assert done.returncode and "go on with: sorry train --resume many" in done.stderr
    assert "Traceback" not in done.stderr
    assert len(list(Path("many").glob("*/best.safetensors"))) >= 1
    assert sorted(os.listdir("many/seed-2")) == [".lock", "recipe.toml"]
