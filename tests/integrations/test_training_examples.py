"""The examples that call `sorry_agents.train` from Optuna and Minari. All their data is local."""

import re
import sys
from pathlib import Path

import pytest

import sorry_agents
from sorry_agents.store.checkpoints import Checkpoint


def test_the_sweep_prunes_and_a_pruned_run_can_go_on(example, capsys):
    pytest.importorskip("optuna")
    example("optuna_sweep")["main"](trials=6, steps=16_384, games=200)
    printed = capsys.readouterr().out
    pruned = [run for run in Path("runs/sweep").iterdir() if not (run / "result.json").exists()]
    assert pruned
    assert re.search(r"(\d) of 6 trials were pruned", printed)[1] == str(len(pruned))
    assert float(re.search(r"against greedy: ([\d.]+)%", printed)[1]) > 45
    assert sorry_agents.train(resume=pruned[0]).progress[-1]["steps"] == 16_384


@pytest.mark.filterwarnings("ignore:`.*` is set to None")
def test_a_clone_of_the_data_set_beats_greedy_and_ppo_starts_from_it(example, capsys, monkeypatch):
    minari = pytest.importorskip("minari")
    monkeypatch.setenv("MINARI_DATASETS_PATH", "")  # so that the example's own is taken out again
    example("minari_cloning")["main"](episodes=100, steps=16_384, games=2000)
    rates = [float(rate) for rate in re.findall(r"against greedy: ([\d.]+)%", capsys.readouterr().out)]
    assert len(rates) == 2
    assert min(rates) > 58
    data = minari.load_dataset("sorry/expert-v0", download=False)
    assert data.total_episodes == 100
    assert (data.recover_environment().reset(seed=7)[0] == data[7].observations[0]).all()
    cloned = Checkpoint.read(Path("runs/minari/cloned.safetensors"))
    first = Checkpoint.read(min(Path("runs/long/checkpoints").iterdir()))
    assert (first.tensors["embedding"] == cloned.tensors["embedding"]).all()


@pytest.mark.parametrize("name", ["minari_cloning", "optuna_sweep"])
def test_an_example_without_its_extra_exits_with_the_pip_command(name, example, monkeypatch):
    extra = name.partition("_")[0]
    monkeypatch.setitem(sys.modules, extra, None)
    with pytest.raises(SystemExit, match=re.escape(f'pip install ".[{extra}]"')):
        example(name)
