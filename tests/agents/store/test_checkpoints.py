import json
import pickle
import random

import numpy as np
import pytest
import safetensors
import safetensors.numpy
import torch
from hypothesis import strategies as st
from sb3_contrib import MaskablePPO
from stable_baselines3 import DQN, PPO

from sorry_agents import load, save
from sorry_agents.cli import main
from sorry_agents.models.policy import AfterstatePolicy
from sorry_agents.store.checkpoints import Checkpoint
from sorry_env import AgentError, Classic, SorryError
from sorry_env.sb3 import SorryVecEnv

from support import GOLDEN
from support.agents import LAYOUTS, choices
from support.damage import fuzz

RULES = Classic(players=2)


def model_of(algorithm=MaskablePPO, policy="MlpPolicy", game=RULES, **options):
    """With weights so large that its choices are clear."""
    extra = {"buffer_size": 8} if algorithm is DQN else {"n_steps": 32}
    model = algorithm(policy, SorryVecEnv(game, 2), policy_kwargs=options, seed=0, **extra)
    for weights in model.policy.parameters():
        torch.nn.init.normal_(weights, std=0.3)
    return model


@pytest.fixture
def path(tmp_path):
    save(model_of(net_arch=[4]), tmp_path / "agent.safetensors", RULES)
    return tmp_path / "agent.safetensors"


@pytest.mark.parametrize("activation", ["Tanh", "ReLU", "LeakyReLU", "ELU", "SiLU", "GELU"])
def test_a_users_model_plays_as_it_did(activation, tmp_path):
    model = model_of(activation_fn=getattr(torch.nn, activation), net_arch={"pi": [16, 12, 8], "vf": [4]})
    save(model, tmp_path / "mine", RULES)
    observations, masks, _ = choices(RULES)
    expected, _ = model.predict(observations, action_masks=masks, deterministic=True)
    assert load(tmp_path / "mine", RULES).act(observations, masks).tolist() == expected.tolist()


@pytest.mark.parametrize("algorithm", [PPO, DQN])
def test_an_unmasked_model_takes_its_best_legal_action(algorithm, tmp_path):
    model = model_of(algorithm)
    save(model, tmp_path / "mine", RULES)
    observations, masks, _ = choices(RULES)
    seen = torch.from_numpy(observations)
    scores = model.q_net(seen) if algorithm is DQN else model.policy.get_distribution(seen).distribution.logits
    expected = np.where(masks, scores.detach().numpy(), -np.inf).argmax(axis=1)
    assert load(tmp_path / "mine", RULES).act(observations, masks).tolist() == expected.tolist()


@pytest.mark.parametrize("rules", LAYOUTS.values(), ids=LAYOUTS)
def test_the_compiled_policy_equals_the_one_that_was_trained(rules, tmp_path):
    policy = model_of(policy=AfterstatePolicy, game=rules, rules=rules, hidden=(16, 8)).policy
    save(policy, tmp_path / "mine", rules)
    observations, masks, _ = choices(rules)
    seen, played = torch.from_numpy(observations), load(tmp_path / "mine", rules).act(observations, masks)
    with torch.no_grad():
        dense = policy.get_distribution(seen, masks).distribution
        _, log_probs, entropy = policy.evaluate_actions(seen, torch.from_numpy(played), masks)
        best = policy(seen, deterministic=True, action_masks=masks)[2]
    # Scores are compared, since two actions may lead to the same board.
    assert log_probs.tolist() == pytest.approx(dense.logits.max(dim=1).values.tolist(), abs=1e-3)
    assert best.tolist() == pytest.approx(log_probs.tolist(), abs=1e-3)
    assert entropy.tolist() == pytest.approx(dense.entropy().tolist(), abs=1e-3)


def test_sampling_follows_the_policy_in_training_and_in_play(tmp_path):
    policy = MaskablePPO(AfterstatePolicy, SorryVecEnv(RULES, 2), policy_kwargs={"rules": RULES}, seed=0).policy
    policy.net.output.weight.data *= 1000
    save(policy, tmp_path / "mine", RULES)
    observations, masks, _ = choices(RULES)
    row = np.full(4000, (masks.sum(axis=1) == 4).argmax())
    seen = torch.from_numpy(observations[row])
    with torch.no_grad():
        odds = policy.get_distribution(seen[:1], masks[row[:1]]).distribution.probs[0].numpy()
        trained = policy(seen, action_masks=masks[row])[0].numpy()
    played = load(tmp_path / "mine", RULES, deterministic=False).act(observations[row], masks[row])
    assert np.ptp(odds[odds > 0]) > 0.05
    for actions in (trained, played):
        assert np.bincount(actions, minlength=len(odds)) / len(row) == pytest.approx(odds, abs=0.025)


def test_loading_neither_unpickles_nor_touches_global_generators(path, monkeypatch):
    def states():
        return random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist()

    before = states()
    with monkeypatch.context() as patch:
        for name in ("load", "loads", "Unpickler"):
            patch.delattr(pickle, name)
        agent = load(path, RULES, deterministic=False)
    agent.act(*choices(RULES)[:2])
    assert states() == before


def test_metadata_names_format_rules_encoding_and_architecture(path):
    assert (
        header_of(path).items()
        >= {
            "format": "sorry-checkpoint",
            "version": 1,
            "rules": {"game": "classic", "version": 0, "players": 2},
            "layout": "classic",
            "encoding_version": 0,
            "architecture": {"name": "mlp", "activation": "Tanh"},
        }.items()
    )


def test_another_layout_is_refused_and_other_rules_warn(path):
    with pytest.raises(AgentError, match=r"encoding \(classic\).*\(teams\)"):
        load(path, Classic(teams=True))
    with pytest.warns(UserWarning, match=r"trained on Classic\(players=2\)"):
        load(path, Classic(hand_size=5))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda content: content[:-5], "damaged"),
        (lambda content: b"", "damaged"),
        (lambda content: content[:-1] + bytes([content[-1] ^ 1]), "checksum"),
        (lambda content: safetensors.numpy.save({"x": np.zeros(1)}), "not in the format"),
    ],
)
def test_a_damaged_file_is_refused(path, damage, message):
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(AgentError, match=message):
        load(path, RULES)


def header_of(path):
    with safetensors.safe_open(path, "numpy") as file:
        return json.loads(file.metadata()["sorry"])


def with_header(source, target, **changes):
    header = json.dumps(header_of(source) | changes)
    safetensors.numpy.save_file(safetensors.numpy.load_file(source), target, {"sorry": header})
    return target


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"version": 2}, "format version 2"),
        ({"encoding_version": 1}, "encoding version 1"),
        ({"architecture": {"name": "os.system"}}, "architecture"),
        ({"architecture": {"name": "afterstate-value"}}, "embedding is missing"),
        ({"rules": {"players": 9}}, "players"),
    ],
)
def test_metadata_that_does_not_fit_is_named(path, changes, message):
    with pytest.raises(AgentError, match=message):
        load(with_header(path, path.with_name("changed"), **changes), RULES)


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from(["mlp", "classic", "\\", ""]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["name", "game", "players"]), inner),
    max_leaves=4,
)


@pytest.mark.filterwarnings("ignore:.*was trained on")
def test_any_metadata_gives_an_agent_or_our_error(path):
    def read(change):
        try:
            agent = load(with_header(path, path.with_name("fuzzed"), **dict([change])), RULES)
        except SorryError:
            return None
        actions = agent.act(observations, masks)
        assert masks[range(len(masks)), actions].all()
        return actions.tolist()

    observations, masks, _ = choices(RULES, size=8)
    sound = [(("notes", {}), load(path, RULES).act(observations, masks).tolist())]
    fuzz(read, sound=sound, damaged=st.tuples(st.sampled_from(sorted(header_of(path))), JSON), examples=150)


def test_weights_that_are_not_finite_are_refused(path):
    checkpoint = Checkpoint.read(path)
    checkpoint.tensors["0.bias"][0] = np.nan
    checkpoint.write(path)
    with pytest.raises(AgentError, match="finite"):
        load(path, RULES)


def test_models_that_a_checkpoint_cannot_hold_are_refused(tmp_path):
    for model, rules, message in [
        (model_of(), Classic(teams=True), "was made for"),
        ("model.zip", RULES, "cannot save a str"),
    ]:
        with pytest.raises(AgentError, match=message):
            save(model, tmp_path / "mine", rules)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("options", [{}, {"policy": AfterstatePolicy, "rules": RULES}], ids=["mlp", "afterstate"])
def test_a_zip_is_converted_only_on_trust(options, tmp_path, capsys):
    model, archive = model_of(**options), str(tmp_path / "model.zip")
    model.save(archive)
    with pytest.raises(AgentError, match="convert --trust"):
        load(archive, RULES)
    assert main(["convert", archive, "--players", "2"]) == 1
    assert "--trust" in capsys.readouterr().err
    assert main(["convert", archive, "--players", "2", "--trust"]) == 0
    save(model, tmp_path / "direct", RULES)
    assert (tmp_path / "model.safetensors").read_bytes() == (tmp_path / "direct").read_bytes()


@pytest.mark.parametrize("name", json.loads((GOLDEN / "checkpoint-actions.json").read_text()))
def test_old_checkpoints_play_as_they_did(name):
    rules = Checkpoint.read(GOLDEN / name).rules
    expected = json.loads((GOLDEN / "checkpoint-actions.json").read_text())[name]
    assert load(GOLDEN / name, rules).act(*choices(rules)).tolist() == expected
