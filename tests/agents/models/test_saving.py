"""A checkpoint plays as its model did, or is not written."""

import copy
import csv
import gc
import json
import pickle
import subprocess
import sys

import gymnasium
import numpy as np
import onnx
import pytest
import torch
from gymnasium.wrappers import NormalizeObservation, TransformAction, TransformObservation
from onnx import helper
from sb3_contrib import MaskablePPO
from stable_baselines3.common.vec_env import VecEnvWrapper, VecFrameStack, VecNormalize
from torch import nn

from sorry_agents import Episodes, MoveScorer, arena, load, save
from sorry_agents.cli import main
from sorry_agents.models import saving
from sorry_agents.models.saving.pipeline import by_tracing
from sorry_agents.store.checkpoints import Checkpoint
from sorry_env import AgentError, Classic, Game
from sorry_env.sb3 import SorryVecEnv

from support import GOLDEN, models
from support.agents import LAYOUTS, choices
from support.models import ACTIONS, KINDS, RULES, SIZE, gym_envs, new, vec

FLAGS = ["--trust", "--players", "2", "--pawns", "2", "--max-turns", "150"]
# Each step's games are asked about in two batches, whose sizes keep changing.
REPLAY = """
import json, sys, pathlib
import numpy as np, sorry_agents, sorry_env
rules, shares = sorry_env.Classic(players=2, pawns=2, max_turns=150), {}
for file in sorted(pathlib.Path(sys.argv[1]).glob("*.npz")):
    agent = sorry_agents.load(file.with_suffix(""), rules)
    observations, masks, starts, expected = np.load(file).values()
    games = starts.shape[1]
    ids, agreed = starts.cumsum(axis=0) * games + np.arange(games), 0
    for step in range(len(ids)):
        for rows in filter(len, np.split(np.arange(games), [step % games])):
            episodes = sorry_agents.Episodes(ids[step, rows], np.zeros_like(rows), starts[step, rows])
            actions = agent.act(observations[step, rows], masks[step, rows], episodes=episodes)
            agreed += int((actions == expected[step, rows]).sum())
    shares[file.stem] = [agreed, expected.size, int(starts[1:].sum()), len(np.unique(expected))]
assert "torch" not in sys.modules
print(json.dumps(shares))
"""
QUICK = ["custom mlp_extractor", "normalised, then stacked", "RecurrentPPO"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "kinds", [QUICK, pytest.param([kind for kind in KINDS if kind not in QUICK], marks=pytest.mark.slow)]
)
def test_each_kind_of_model_plays_as_it_did_in_a_process_without_torch(kinds, tmp_path):
    for kind in kinds:
        model, options = KINDS[kind]()
        save(model, tmp_path / kind, RULES, **options)
        np.savez(tmp_path / f"{kind}.npz", *models.played_by(model, 5000))
    results = json.loads(subprocess.check_output([sys.executable, "-c", REPLAY, tmp_path]))
    assert sorted(results) == sorted(kinds)
    for kind, (agreed, asked, games_ended, distinct_actions) in results.items():
        assert asked >= 5000 and games_ended > 50 and distinct_actions > 10, kind
        assert agreed >= 0.999 * asked, kind


class Live:
    """A model with memory as a hand-written agent, one row at a time."""

    has_memory = True

    def __init__(self, model, frames):
        self.model, self.frames, self.memories = model, frames, {}

    def act(self, observations, masks, seeds=None, episodes=None):
        actions = []
        for observation, mask, *key, first in zip(
            observations, masks, episodes.ids, episodes.seats, episodes.new, strict=True
        ):
            stack, state = (np.zeros(self.frames * SIZE, "f4"), None) if first else self.memories[tuple(key)]
            stack = np.concatenate([stack[SIZE:], observation])
            action, state = models.best_legal(self.model, stack[None], mask[None] != 0, state, np.array([first]))
            self.memories[tuple(key)] = stack, state
            actions += [action[0]]
        return actions


@pytest.mark.slow
def test_nets_with_memory_play_whole_games_alike_on_two_workers(tmp_path):
    def games(name, entrants, executor=None):
        arena.run(dict(zip("ab", entrants, strict=True)), RULES, 48, csv=tmp_path / name, executor=executor)
        rows = csv.DictReader((tmp_path / name).read_text().splitlines())
        apart = "digest", "played"  # Only checkpoints have digests, and their names are their paths.
        return [{column: value for column, value in row.items() if not column.startswith(apart)} for row in rows]

    recurrent, stacked = KINDS["RecurrentPPO"]()[0], KINDS["VecFrameStack"]()[0]
    paths = [tmp_path / "recurrent", tmp_path / "stacked"]
    for model, path in zip((recurrent, stacked), paths, strict=True):
        save(model, path, RULES)
    with arena.executor_for(2) as executor:
        assert (
            games("two", paths, executor)
            == games("one", paths)
            == games("live", [Live(recurrent, 1), Live(stacked, 3)])
        )


def test_a_net_with_memory_refuses_rows_whose_episodes_it_does_not_know():
    agent, (observations, masks, _) = load(KINDS["VecFrameStack"]()[0], RULES), choices(RULES, 2)
    with pytest.raises(AgentError, match="has memory: give act"):
        agent.act(observations, masks)
    with pytest.raises(AgentError, match="whose beginning it has not seen"):
        agent.act(observations, masks, episodes=Episodes([1, 2], [0, 0], [False, False]))
    arena.run([agent, "greedy"], RULES, 8)
    assert agent._memories == {}


def test_a_team_has_one_memory_as_its_learner_had():
    rules = Classic(teams=True, pawns=1)
    model = new(MaskablePPO, VecFrameStack(SorryVecEnv(rules, 1, "random"), 2), net_arch=[8])
    agent, env = load(model, rules), model.get_env()
    seen, seats = env.reset(), []
    while len(set(seats)) < 2 or len(seats) < 8:
        game = env.unwrapped._games.game(0)
        seats.append(game.player)
        episodes = Episodes([0], seats[-1:], [seats.count(game.player) == 1])
        row = game.observation()[None], game.action_mask()[None]
        with torch.no_grad():
            expected = model.policy.get_distribution(torch.from_numpy(seen), row[1]).distribution.probs
        assert agent.probabilities(*row, episodes) == pytest.approx(expected.numpy(), abs=1e-4)
        seen, _, ended, _ = env.step(agent.act(*row, episodes=episodes))
        assert not ended


def refused(model, message, tmp_path, rules=RULES, **options):
    with pytest.raises(AgentError, match=message):
        save(model, tmp_path / "refused", rules, **options)
    assert not (tmp_path / "refused").exists()


def test_statistics_that_were_left_behind_are_asked_for(tmp_path, capsys):
    model = new(MaskablePPO, VecFrameStack(VecNormalize(vec()), 2), net_arch=[4])
    archive, statistics = str(tmp_path / "m.zip"), str(tmp_path / "m.pkl")
    model.save(archive)
    model.get_vec_normalize_env().save(statistics)
    save(model, tmp_path / "direct", RULES)
    save(model.policy, tmp_path / "policy", RULES)
    refused(MaskablePPO.load(archive), "behind VecNormalize.*pass normalize=", tmp_path, frames=2)
    refused(MaskablePPO.load(archive, VecFrameStack(vec(), 2)), "behind VecNormalize", tmp_path)
    model.num_timesteps = 64
    refused(model, "its normalizer has seen nothing", tmp_path, normalize=VecNormalize(vec()))
    for flags, advice in [([], "pass --normalize, the"), (["--normalize", statistics], "pass --frames 2")]:
        assert main(["convert", archive, *FLAGS, *flags]) == 1
        assert advice in capsys.readouterr().err
    assert main(["convert", archive, *FLAGS, "--normalize", statistics, "--frames", "2"]) == 0
    assert len({load(tmp_path / name, RULES).digest for name in ("direct", "policy", "m.safetensors")}) == 1


def test_a_policy_whose_model_is_gone_is_refused_until_told(tmp_path):
    policy = new(MaskablePPO, VecNormalize(vec()), net_arch=[4]).policy
    gc.collect()
    refused(policy, "a policy without its model", tmp_path)
    save(policy, tmp_path / "told", RULES, transform=lambda seen: seen)


def test_a_normalizer_of_rewards_alone_changes_nothing(tmp_path):
    new(MaskablePPO, VecNormalize(vec(), norm_obs=False), net_arch=[4]).save(tmp_path / "m.zip")
    save(MaskablePPO.load(tmp_path / "m.zip"), tmp_path / "m", RULES)
    assert Checkpoint.read(tmp_path / "m").architecture["name"] == "mlp"


class Halving(VecEnvWrapper):
    def reset(self):
        return self.venv.reset() / 2

    def step_wait(self):
        seen, *rest = self.venv.step_wait()
        return seen / 2, *rest


def clipping(env):
    return TransformObservation(env, lambda seen: seen.clip(0, 30), env.observation_space)


def reversing(env):
    return TransformAction(env, lambda action: action, env.action_space)


@pytest.mark.parametrize(
    ("make_env", "options", "message", "in_a_zip"),
    [
        (lambda: gym_envs(NormalizeObservation, 2), {}, "normalises in its own way", "last observations are not"),
        (lambda: gym_envs(models.centring), {}, "changes the observations; pass transform=", r"shape \(\d+,\)"),
        (lambda: gym_envs(models.centring), {"transform": lambda seen: seen[:, ::2]}, "transform does not give", None),
        (lambda: gym_envs(clipping), {}, "changes the observations", None),
        (lambda: gym_envs(reversing), {}, "changes its actions", None),
        (lambda: Halving(vec()), {}, "last observations are not", "last observations are not"),
        (lambda: Halving(VecNormalize(vec())), {}, "Halving may change", "behind VecNormalize"),
        (vec, {"normalize": VecNormalize(vec())}, "not trained behind this normalizer", None),
    ],
)
def test_what_may_have_changed_the_observations_is_not_passed_over(make_env, options, message, in_a_zip, tmp_path):
    model = new(MaskablePPO, make_env(), net_arch=[4])
    refused(model, message, tmp_path, **options)
    if in_a_zip:
        model.save(tmp_path / "m.zip")
        refused(MaskablePPO.load(tmp_path / "m.zip"), in_a_zip, tmp_path)


def test_rules_come_from_the_model_and_are_never_contradicted(tmp_path, capsys):
    for kind in ("AfterstatePolicy", "MaskablePPO"):
        model = KINDS[kind]()[0]
        refused(model, r"was made for Classic\(players=2", tmp_path, Classic())
        model.save(tmp_path / f"{kind}.zip")
    assert main(["convert", str(tmp_path / "MaskablePPO.zip"), "--trust"]) == 1
    assert "give the rules that it was trained on" in capsys.readouterr().err
    assert main(["convert", str(tmp_path / "AfterstatePolicy.zip"), "--trust", "--players", "4"]) == 1
    assert main(["convert", str(tmp_path / "AfterstatePolicy.zip"), "--trust"]) == 0
    assert Checkpoint.read(tmp_path / "AfterstatePolicy.safetensors").rules == RULES
    with pytest.warns(UserWarning, match="was trained on"):
        assert load(model, Classic()).rules == Classic()


def test_a_stock_policy_with_a_hook_is_not_taken_for_a_plain_one(tmp_path):
    model = new(MaskablePPO, vec(), net_arch=[4])
    model.policy.action_net.register_forward_hook(lambda layer, inputs, output: -output)
    save(model, tmp_path / "m", RULES)
    observations, masks, _ = choices(RULES)
    expected = model.predict(observations, action_masks=masks, deterministic=True)[0]
    assert load(tmp_path / "m", RULES).act(observations, masks).tolist() == expected.tolist()


def test_a_model_whose_predict_does_more_than_its_net_is_refused(tmp_path):
    model = new(MaskablePPO, vec(), net_arch=[4])
    model.predict = lambda seen, action_masks, deterministic: (action_masks.argmax(axis=1), None)
    refused(model, r"predict\(\) does not take .* in \d+ of 1,\d+ choices", tmp_path)


def test_an_export_that_differs_is_not_written(tmp_path, monkeypatch):
    def of_another(module, inputs, outputs, strict=False):
        twin = copy.deepcopy(module)
        twin.net.bias.data[22:] += 0.05
        return exporter(twin, inputs, outputs)

    exporter = saving.by_tracing
    for name in ("by_tracing", "by_capture"):
        monkeypatch.setattr(saving, name, of_another)
    refused(nn.Linear(SIZE, ACTIONS), "the checkpoint differs from the model in", tmp_path)


class Branching(nn.Linear):
    def forward(self, observations):
        return super().forward(observations) * (-1 if observations.max() > 25 else 1)  # never, in the check's games


class Noisy(nn.Linear):
    def forward(self, observations):
        return super().forward(observations + 1e-7 * torch.randn_like(observations))


@pytest.mark.slow
@pytest.mark.parametrize("kind", [Branching, Noisy])
def test_a_net_that_no_graph_can_hold_is_refused(kind, tmp_path):
    refused(kind(SIZE, ACTIONS), "no checkpoint plays as this model does", tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["A2C, attention", "stacked, then normalised, recurrent", "custom mlp_extractor"])
def test_saving_works_where_torch_has_no_tracing_exporter(kind, tmp_path, monkeypatch):
    monkeypatch.setattr(saving, "by_tracing", None)
    save(KINDS[kind]()[0], tmp_path / "m", RULES)
    assert b"models.py" not in (tmp_path / "m").read_bytes()


@pytest.mark.parametrize(
    ("module", "message"),
    [(nn.Linear(SIZE, 5), r"scores of shape \(\d+, 5\)"), (nn.Linear(7, ACTIONS), "shapes cannot be multiplied")],
)
def test_a_module_of_the_wrong_size_is_refused(module, message, tmp_path):
    refused(module, message, tmp_path)


def test_saving_leaves_the_model_as_it_was(tmp_path):
    def state():
        env, policy = model.get_env(), model.policy
        weights = {name: value.tolist() for name, value in policy.state_dict().items()}
        generators = torch.get_rng_state().tolist(), np.random.get_state()[1].tolist()
        modes = [layer.training for layer in policy.modules()]
        return weights, generators, modes, env.obs_rms.mean.tolist(), env.training, model._last_obs.tolist()

    model = new(MaskablePPO, VecNormalize(vec()), net_arch=[4])
    model.policy.train()
    before = state()
    save(model, tmp_path / "m", RULES)
    assert state() == before
    assert Checkpoint.read(tmp_path / "m").made_with.keys() == {"sorry-env", "torch"}


@pytest.mark.parametrize("kind", ["MaskablePPO", "AfterstatePolicy", "custom mlp_extractor"])
def test_probabilities_and_values_are_the_models(kind):
    model, (observations, masks, _) = KINDS[kind]()[0], choices(RULES)
    agent, seen = pickle.loads(pickle.dumps(load(model, RULES))), torch.from_numpy(observations)
    with torch.no_grad():
        odds, values = model.policy.get_distribution(seen, masks).distribution.probs, model.policy.predict_values(seen)
    assert agent.probabilities(observations, masks) == pytest.approx(odds.numpy(), abs=1e-4)
    assert agent.values(observations, masks) == pytest.approx(values[:, 0].numpy(), abs=1e-4)


@pytest.mark.parametrize("rules", LAYOUTS.values(), ids=LAYOUTS)
def test_the_move_scorer_takes_any_leading_shape_and_learns(rules):
    scorer, (observations, masks, _) = MoveScorer(rules, (8, 8)), choices(rules, 6)
    logits, values = scorer(torch.tensor(observations).unflatten(0, (2, 3)), torch.tensor(masks).unflatten(0, (2, 3)))
    assert (logits.shape, values.shape) == ((2, 3, masks.shape[1]), (2, 3))
    assert ((logits.flatten(0, 1) > -1e7).numpy() == masks).all()
    assert scorer(observations)[1].tolist() == pytest.approx(values.flatten().tolist(), abs=1e-6)
    (logits.log_softmax(-1).max(-1).values.sum() + values.sum()).backward()
    assert scorer.net.rows.grad.abs().sum() > 0


def test_the_move_scorer_takes_an_ended_games_row():
    game = Game(Classic(players=2, pawns=1))
    while not game.over:
        game.step(game.legal_actions()[0])
    assert MoveScorer(game.rules)(game.observation(), np.eye(ACTIONS)[0])[0].argmax() == 0


def graph_of(node, weights=None, functions=(), width=ACTIONS):
    weights = weights or onnx.numpy_helper.from_array(np.ones((SIZE, width), "f4"), "weights")
    seen, scores = (helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None) for name in ("observations", "y"))
    graph = helper.make_graph([node], "net", [seen], [scores], [weights])
    return helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 18)], functions=functions)


def outside_weights():
    weights = onnx.numpy_helper.from_array(np.ones((SIZE, ACTIONS), "f4"), "weights")
    onnx.external_data_helper.set_external_data(weights, "weights.bin")
    return weights


PRODUCT = helper.make_node("MatMul", ["observations", "weights"], ["y"])
CUSTOM = helper.make_node("FusedMatMul", ["observations", "weights"], ["y"], domain="com.microsoft")
NESTED = helper.make_node("If", ["x"], ["y"], then_branch=graph_of(CUSTOM).graph, else_branch=graph_of(PRODUCT).graph)


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        (graph_of(PRODUCT, outside_weights()), "data outside the checkpoint"),
        (graph_of(helper.make_node("Constant", [], ["y"], value=outside_weights())), "data outside the checkpoint"),
        (graph_of(CUSTOM), "custom operator 'com.microsoft.FusedMatMul'"),
        (graph_of(NESTED), "custom operator"),
        (graph_of(helper.make_node("RunThis", [], ["y"])), "custom operator 'RunThis'"),
        (graph_of(PRODUCT, functions=[helper.make_function("mine", "f", [], [], [], [])]), "custom operator 'f'"),
        (graph_of(helper.make_node("RandomNormalLike", ["observations"], ["y"])), "random numbers"),
        (graph_of(PRODUCT, width=3), "does not give 32-bit floats of the shapes"),
        (
            graph_of(PRODUCT, onnx.numpy_helper.from_array(np.full((SIZE, ACTIONS), np.nan, "f4"), "weights")),
            "not a number",
        ),
        (None, "graph is refused"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_graph_that_is_more_than_arithmetic_on_its_own_weights_is_refused(graph, message, tmp_path):
    content = graph.SerializeToString() if graph else b"not a graph"
    Checkpoint(RULES, {"name": "onnx"}, {"graph": np.frombuffer(content, np.uint8)}).write(tmp_path / "m")
    with pytest.raises(AgentError, match=message):
        load(tmp_path / "m", RULES).act(*choices(RULES, 2))


@pytest.mark.parametrize("name", ["onnx-classic", "onnx-memory-classic"])
def test_stored_graphs_play_as_they_did(name):
    expected = json.loads((GOLDEN / "graph-actions.json").read_text())[name]
    assert moves_of(load(GOLDEN / f"{name}.safetensors", RULES)) == expected


def moves_of(agent):
    game, actions = Game(RULES, seed=5), []
    while not game.over:
        actions.append(agent.move(game))
        game.step(actions[-1])
    return " ".join(map(str, actions))


def test_a_model_is_an_opponent():
    env = gymnasium.make("sorry/classic-v0", rules=RULES, opponents=[KINDS["DQN"]()[0], KINDS["torch module"]()[0]])
    _, info = env.reset(seed=0)
    assert env.step(info["action_mask"].argmax())[4]["illegal_actions"] == 0


def test_an_operator_that_tracing_lacks_prints_nothing(capfd):
    class Exotic(torch.nn.Module):
        def forward(self, observations):
            return observations.lgamma()

    with pytest.raises(RuntimeError, match="lgamma"):
        by_tracing(Exotic(), {"observations": torch.ones(2, 3)}, ["scores"])
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("given", [{"transform": torch.neg}, {"frames": 2}])
def test_a_net_that_takes_our_observations_as_they_are_refuses_others(given, tmp_path):
    with pytest.raises(AgentError, match="takes no transform="):
        save(MoveScorer(RULES, (8, 8)), tmp_path / "net.safetensors", RULES, **given)


def test_a_checkpoint_does_not_replace_the_models_zip(tmp_path, capsys):
    (tmp_path / "model.zip").write_text("the model")
    with pytest.raises(AgentError, match=r"model\.safetensors"):
        save(MoveScorer(RULES, (8, 8)), tmp_path / "model.zip", RULES)
    assert main(["convert", *[str(tmp_path / "model.zip")] * 2, "--trust"]) == 1
    assert capsys.readouterr().err.endswith(f"be a .zip file; call it {tmp_path / 'model.safetensors'}\n")
    assert (tmp_path / "model.zip").read_text() == "the model"
