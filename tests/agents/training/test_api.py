"""`sorry_agents.train`: what it takes and returns, its callbacks, and the code that it may run."""

import copy
import math
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.callbacks import BaseCallback, CheckpointCallback
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from sorry_agents import Bot, arena, load, to_sb3, train
from sorry_agents.cli import main
from sorry_agents.training.recipe_files import read_recipe
from sorry_agents.training.run import Run
from sorry_env import Game, SorryError
from sorry_env.sb3 import SorryVecEnv

from support.agents import FirstLegal, log_of, tiny_recipe, tiny_train, until, weights_of, write_tiny_recipe

RULES = tiny_recipe().rules
EVERY_NET = [{}, {"net__policy": "mlp"}, {"algorithm": "td"}]
CODE = """
import pathlib
import sorry_agents, sorry_env

pathlib.Path("ran").touch()

class Last(sorry_agents.Bot):
    def choose(self, view, moves):
        return moves[-1]

def late(random):
    return sorry_env.Game.from_position(sorry_env.Classic(players=2, pawns=2), {"red": [40, 50]}, "red")
"""


@pytest.fixture(autouse=True)
def in_a_project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


class Last(Bot):
    def choose(self, view, moves):
        return moves[-1]


class Counting(BaseCallback):
    def __init__(self, stop_at=math.inf):
        super().__init__()
        self.events, self.stop_at, self.lengths = [], stop_at, []

    def _on_training_start(self):
        self.events.append(("start", self.num_timesteps, self.locals["total_timesteps"]))

    def _on_step(self):
        self.lengths += [info["episode"]["l"] for info in self.locals["infos"] if "episode" in info]
        self.logger.record("mine/calls", self.n_calls)
        return self.num_timesteps < self.stop_at

    def _on_rollout_end(self):
        self.events.append(self.num_timesteps)

    def _on_training_end(self):
        self.events.append("end")


def scalars(folder):
    events = EventAccumulator(str(folder / "tensorboard")).Reload()
    return {tag: {event.step: event.value for event in events.Scalars(tag)} for tag in events.Tags()["scalars"]}


def test_a_run_is_returned_and_equals_the_commands():
    rows = []
    run = tiny_train(callback=rows.append)
    assert (run.folder, run.best, run.finished) == (Path("runs/run"), Path("runs/run/best.safetensors"), True)
    assert [row["steps"] for row in rows] == [row["steps"] for row in run.progress] == [256, 512, 768, 1024]
    assert run.result.agents[0].name == "runs/run"
    assert arena.run([run, "greedy"], RULES, 32, seed=2).agents[0].win_rate == run.result.agents[0].win_rate
    assert main(["train", write_tiny_recipe("tiny.toml")]) == 0
    assert weights_of("runs/tiny") == weights_of(run)


def test_the_log_and_tensorboard_hold_sb3s_diagnostics():
    run = tiny_train(callback=Counting())
    rows, board = log_of(run.folder), scalars(run.folder)
    for name in (
        "approx_kl",
        "clip_fraction",
        "explained_variance",
        "policy_gradient_loss",
        "value_loss",
        "total_loss",
    ):
        assert [float(row[name]) for row in rows] == pytest.approx(list(board[name].values()), rel=1e-3, abs=1e-9)
    assert all(float(row["approx_kl"]) > 0 for row in rows)
    assert [float(row["learning_rate"]) for row in rows] == [0.003, 0.00225, 0.0015, 0.00075]
    assert board["mine/calls"] == {256: 16, 512: 32, 768: 48, 1024: 64}


def test_a_callback_stops_a_run_that_then_goes_on_as_if_it_had_not():
    stopped = tiny_train("a", until(512))
    assert (stopped.finished, stopped.result, stopped.best.name) == (False, None, "step-000000000512.safetensors")
    assert weights_of(train(resume=stopped)) == weights_of(tiny_train("b"))


def test_a_callback_that_raises_loses_nothing():
    with pytest.raises(ZeroDivisionError):
        tiny_train("a", lambda row: 1 / 0)
    assert Run.resume("a").learner.steps == 256


def test_sb3_callbacks_see_one_long_run_and_can_stop_it():
    first, second = Counting(stop_at=300), Counting()
    run = tiny_train("a", [first, CheckpointCallback(16, "zips")])
    assert first.events == [("start", 0, 1024), 256, "end"]
    assert (run.finished, run.progress[-1]["steps"]) == (False, 256)
    assert MaskablePPO.load("zips/rl_model_256_steps.zip").num_timesteps == 256
    run = train(resume="a", callback=second)
    assert second.events == [("start", 256, 1024), 512, 768, 1024, "end"]
    assert len(second.lengths) == sum(row["games"] for row in run.progress[1:]) > 0


@pytest.mark.parametrize("settings", EVERY_NET, ids=str)
def test_the_callers_random_generators_are_left_alone(settings):
    def draws(between):
        np.random.seed(5)
        torch.manual_seed(5)
        between()
        return np.random.random(), float(torch.rand(1))

    assert draws(lambda: tiny_train(steps=256, **settings)) == draws(lambda: None)


class Meddling(BaseCallback):
    """Draws from every generator that a callback can reach."""

    def _on_step(self):
        np.random.rand(), torch.rand(1)
        self.model.predict(self.locals["new_obs"], action_masks=(masks := self.training_env.action_masks()))
        self.model.policy(torch.from_numpy(self.locals["new_obs"]), action_masks=masks)
        return True


@pytest.mark.parametrize("settings", EVERY_NET[:2], ids=str)
def test_callbacks_that_draw_random_numbers_change_no_weight(settings):
    meddled = tiny_train("a", [Meddling(), lambda row: np.random.seed(1), lambda row: torch.manual_seed(1)], **settings)
    assert weights_of(meddled) == weights_of(tiny_train("b", **settings))


def test_runs_in_threads_give_the_weights_that_they_give_alone(monkeypatch):
    monkeypatch.setattr(torch.distributions.Distribution, "_validate_args", True)
    barrier = threading.Barrier(len(EVERY_NET), timeout=100)

    def in_step(index):
        rows = []

        def meet(row):
            rows.append(row)
            if len(rows) == 1:  # From here on, all are training at once.
                barrier.wait()

        return tiny_train(f"thread-{index}", meet, **EVERY_NET[index])

    alone = [weights_of(tiny_train(**settings)) for settings in EVERY_NET]
    with ThreadPoolExecutor(len(EVERY_NET)) as threads:
        assert list(map(weights_of, threads.map(in_step, range(len(EVERY_NET))))) == alone
    with pytest.raises(ValueError, match="probs"):  # The checks are on again.
        torch.distributions.Bernoulli(2.0)


def test_the_callers_torch_modes_change_no_weight():
    with torch.no_grad(), torch.autocast("cpu", torch.bfloat16):
        inside = tiny_train(net__policy="mlp")
    assert weights_of(inside) == weights_of(tiny_train(net__policy="mlp"))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: train(), "name a recipe"),
        (lambda: train(5), "must name a file"),
        (lambda: train("quick", settings=[1]), "must be a table"),
        (lambda: train("quick", "a", resume="b"), "its own folder"),
        (lambda: tiny_train(callback="print"), "a callback is a function"),
        (lambda: tiny_train(callback=Counting), "a callback is a function"),
        (lambda: tiny_train(callback=Counting(), algorithm="td"), "need the algorithm ppo"),
        (lambda: tiny_train(callback=print, seeds=[0, 1]), "follows one run"),
        (lambda: tiny_train(seeds=3), "list of seeds"),
        (lambda: tiny_train(seeds=[1, 1, 2]), "different ones"),
        (lambda: tiny_train(opponents=[object()]), "an agent is a name"),
        (lambda: tiny_train(init="nobody"), "neither a file nor a built-in"),
        (lambda: tiny_train(start_positions=lambda random: 3), "must be a sorry_env.Game"),
        (lambda: tiny_train(start_positions=[Game(RULES), 3]), "must be a sorry_env.Game"),
        (lambda: tiny_train(start_positions="lost.json"), "neither a file nor a game"),
    ],
)
def test_a_bad_call_is_refused_before_any_folder(call, message, tmp_path):
    with pytest.raises(SorryError, match=message):
        call()
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_any_agent_is_an_opponent_and_only_what_cannot_be_stored_is_asked_for_again():
    model = to_sb3(tiny_train("first", steps=256), SorryVecEnv(RULES, 2, seed=1))
    opponents = [Last, FirstLegal(), model, "search:1e1:expert"]
    calm = tiny_train("calm", opponents=opponents, evaluation__opponent=model)
    tiny_train("a", until(512), opponents=opponents, evaluation__opponent=model)
    assert read_recipe("a/recipe.toml").opponents[:3] == ("<Last>", "<FirstLegal>", "<MaskablePPO>")
    with pytest.raises(SorryError, match="<Last> was a Python object"):
        train(resume="a")
    torch.nn.init.zeros_(model.policy.net.rows)  # The run has its own copy.
    assert weights_of(train(resume="a", settings={"opponents": opponents})) == weights_of(calm)


@pytest.mark.parametrize(
    "setting",
    [
        "opponents=bots.py:Last",
        "start_positions=bots.py:late",
        pytest.param("evaluation.opponent=bots.py:Last", marks=pytest.mark.slow),
        pytest.param("init=bots.py:Last", marks=pytest.mark.slow),
    ],
)
def test_code_runs_when_it_is_typed_or_trusted(setting, capsys):
    Path("bots.py").write_text(CODE)
    key, name = setting.split("=")
    few = {"steps": 256, "imitation__choices": 50, "evaluation__games": 0, "evaluation__final_games": 1}
    write_tiny_recipe("named.toml", **few, **{key: name})
    assert main(["train", "named.toml"]) == 1
    assert "--trust" in capsys.readouterr().err
    assert not Path("ran").exists()
    assert not Path("runs").exists()
    assert main(["train", "named.toml", "--trust"]) == 0
    assert main(["train", write_tiny_recipe("plain.toml", **few), setting]) == 0
    assert main(["train", "--resume", "runs/plain"]) == (0 if key == "init" else 1)  # It is done with its init.
    assert main(["train", "--resume", "runs/plain", setting]) == 0
    assert train(resume="runs/plain", trust=True).finished


def test_a_bot_may_be_mended_and_moved_between_sessions():
    Path("bots.py").write_text(CODE)
    tiny_train("a", until(256), opponents="bots.py:Last")
    Path("moved").mkdir()
    Path("bots.py").rename("moved/bots.py").write_text(CODE + "# mended")
    with pytest.warns(UserWarning, match="code of .*Last has changed"):
        assert train(resume="a", settings={"opponents": "moved/bots.py:Last"}).finished
    with pytest.raises(SorryError, match="is now random"):
        train(resume="a", settings={"opponents": "random"})


def test_games_begin_from_the_start_positions_however_they_are_given():
    game = Game.from_position(RULES, {"red": ["s1", "s3"], "yellow": ["s2", "s3"]}, "red", {"red": ["1"]})
    Path("late.json").write_text(game.to_json().replace(", ", ",\r\n "), "utf-8-sig")
    listed = tiny_train("list", start_positions=[game])
    assert listed.progress[0]["games"] > 3 * tiny_train("plain", steps=256).progress[0]["games"]
    assert weights_of(tiny_train("function", start_positions=lambda random: game)) == weights_of(listed)
    tiny_train("file", until(512), start_positions="late.json")
    Path("late.json").unlink()
    assert weights_of(train(resume="file")) == weights_of(listed)
    mixed = tiny_train("mixed", until(256), start_positions=[game, None])
    assert Run.resume(mixed).inputs.start_positions[1] is None
    with pytest.raises(SorryError, match="other games"):
        train(resume=mixed, settings={"start_positions": [None, game]})


def test_a_position_may_be_typed_and_the_cards_that_it_leaves_open_vary():
    text = "classic players=2 pawns=2; red 40 50; yellow 10 20; red to play"
    Path("late.txt").write_text(f"{text.upper()}\r\n\r\n New \r\n")
    for named, ordinary in ((text, 0), ("late.txt", 1)):
        learner = Run.checked(tiny_recipe(start_positions=named)).learner
        assert learner.env.start_positions.count(None) == ordinary
        assert learner.env.start_positions[0].pawns["red"] == (40, 50)
    learner = Run.checked(tiny_recipe(start_positions=text)).learner
    learner.reseed()
    assert len(np.unique(learner.env.reset()[:, RULES.layout.part("hand")], axis=0)) > 3
    Path("late.txt").write_text(f"{text}\nclassic; red 99")
    with pytest.raises(SorryError, match=r"late\.txt, line 2"):
        Run.checked(tiny_recipe(start_positions="late.txt"))


@pytest.mark.parametrize("deterministic", [True, False])
def test_opponents_and_snapshots_sample_if_told_but_the_yardstick_never_does(deterministic):
    settings = {"opponents": "expert", "evaluation__opponent": "expert", "league__self_play": 0.5}
    tiny_train("a", until(256), league__deterministic=deterministic, **settings)
    run = Run.resume("a")
    assert [agent.deterministic for agent in run.learner.league.agents] == [deterministic] * 2
    assert run.inputs.evaluation_opponent.deterministic
    assert run.inputs.evaluation_opponent.digest == load("expert", RULES).digest


@pytest.mark.parametrize(
    ("settings", "warning"),
    [
        ({"algorithm": "td", "opponents": "greedy"}, "opponents is ignored: the algorithm is td"),
        ({"algorithm": "td", "league__self_play": 0.5, "ppo__epochs": 3}, "ppo.epochs, league.self_play are ignored"),
        ({"td__trace": 0.5}, "td.trace is ignored: the algorithm is ppo"),
        ({"imitation__epochs": 1}, "there is no init"),
        ({"league__snapshots": 2}, "league.self_play is 0"),
        ({"ppo__miss_penalty": 1}, "asks no questions"),
        ({"evaluation__challenge_games": 10}, "evaluation.challengers is 0"),
        ({"algorithm": "lookahead", "lookahead": {"compare": 0, "margin_weight": 1}}, "lookahead.compare is 0"),
        (
            {"algorithm": "reply", "league": {"deterministic": False, "focus": 1}},
            "ppo.minibatch, league.focus are ignored",
        ),
        ({"ppo__foresight": 1, "net__policy": "mlp"}, "ppo.foresight is ignored: it needs the afterstate policy"),
        ({"ppo__foresight": 1, "rules": {"game": "times_table", "answers": "agent"}}, "a game without answers"),
    ],
)
def test_an_ignored_setting_warns(settings, warning):
    with pytest.warns(UserWarning, match=warning), pytest.raises(SorryError, match="abacus"):
        tiny_train(device="abacus", **settings)


class AtFirstStep(BaseCallback):
    def __init__(self, deed):
        super().__init__()
        self.deed = deed

    def _on_step(self):
        if self.n_calls == 1:
            self.result = self.deed(self.model)
        return True


def test_a_callback_may_not_change_the_opponents_behind_the_leagues_back():
    with pytest.raises(SorryError, match="changed the opponents"):
        tiny_train("a", AtFirstStep(lambda model: model.env.set_attr("opponents", "random")))


def test_a_policy_that_a_callback_copies_follows_the_weights_that_it_is_given():
    copier = AtFirstStep(lambda model: copy.deepcopy(model.policy))
    tiny_train("a", copier)
    twin, policy = copier.result, copier.model.policy
    twin.load_state_dict(policy.state_dict())
    observations = torch.from_numpy(SorryVecEnv(RULES, 8, seed=0).reset())
    torch.testing.assert_close(twin.predict_values(observations), policy.predict_values(observations))
