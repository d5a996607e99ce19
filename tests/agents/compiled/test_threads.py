"""Threads and compiled short cuts change no result."""

import threading

import gymnasium
import numpy as np
import pytest
import torch

import sorry_agents
from sorry_agents.compiled import self_play
from sorry_agents.compiled.sparse import FeatureRows
from sorry_agents.models.features import features_of
from sorry_agents.models.nets import AfterstateNet
from sorry_agents.store.checkpoints import Checkpoint
from sorry_agents.training.algorithms.value.self_play import SelfPlay
from sorry_env import Batch, CardRevenge, Classic, SorryError
from sorry_env.sb3 import SorryVecEnv

from support import GOLDEN


def golden_net(name, **options):
    path = GOLDEN / f"{name}.safetensors"
    return sorry_agents.load(path, Checkpoint.read(path).rules, **options)


def last_legal(masks):
    return masks.shape[1] - 1 - masks[:, ::-1].argmax(axis=1)


def played(env, steps):
    seen = [env.reset()]
    for _ in range(steps):
        seen += env.step(last_legal(env.action_masks()))[:3]
    return seen


def assert_same(first, second):
    assert all(np.array_equal(*pair) for pair in zip(first, second, strict=True))


class Asked:
    """Hides an agent's short cut."""

    def __init__(self, agent):
        self.name, self.rules, self.act = agent.name, agent.rules, agent.act


@pytest.mark.parametrize("rules", [Classic(max_turns=40), CardRevenge()], ids=str)
def test_a_batch_plays_the_same_games_on_three_threads(rules):
    one, three = Batch(rules, 1601), Batch(rules, 1601, threads=3)
    ended = 0
    for _ in range(120):
        results = one.step(last_legal(one.masks))
        assert_same(results, three.step(last_legal(three.masks)))
        assert_same((one.observations, one.players), (three.observations, three.players))
        ended += (results[1] | results[2]).sum()
    assert ended


@pytest.mark.parametrize("opponents", ["greedy", ["random", "greedy", "expert"]])
def test_a_vector_env_plays_the_same_games_on_two_threads(opponents):
    assert_same(*(played(SorryVecEnv(Classic(), 1030, opponents, threads=threads), 8) for threads in (1, 2)))


def test_make_vec_takes_threads():
    env = gymnasium.make_vec("sorry/classic-v0", 8, threads=2)
    assert env._games.table.threads == 2


@pytest.mark.parametrize("threads", [0, 257, 1.5, "2"])
def test_a_bad_number_of_threads_is_refused(threads):
    with pytest.raises(SorryError, match="threads"):
        Batch(Classic(), 4, threads=threads)


def test_stepping_a_batch_from_a_second_thread_is_refused():
    batch, inside, tried = Batch(Classic(), 4), threading.Event(), threading.Event()
    actions = last_legal(batch.masks)

    class Slow:
        def __array__(self, dtype=None, copy=None):
            inside.set()
            tried.wait(60)
            return actions

    thread = threading.Thread(target=batch.step, args=(Slow(),))
    thread.start()
    assert inside.wait(60)
    try:
        with pytest.raises(SorryError, match="another thread"):
            batch.step(actions)
    finally:
        tried.set()
        thread.join()
    batch.step(last_legal(batch.masks))


@pytest.mark.parametrize("deterministic", [True, False])
@pytest.mark.parametrize("file", ["value-classic", "value-teams", "value-card_revenge", "policy-times_table_answers"])
def test_a_net_plays_on_as_it_acts(file, deterministic):
    agent = golden_net(file, deterministic=deterministic)
    assert "_play_on" in vars(type(agent))
    assert_same(*(played(SorryVecEnv(agent.rules, 16, each), 100) for each in (agent, Asked(agent))))


@pytest.mark.parametrize("without_luck", [False, True])
def test_self_play_keeps_the_same_moves_on_three_threads(without_luck):
    agent = golden_net("value-classic")
    settings = self_play.SelfPlaySettings(np.uint64(1), 0.7, 0.1, without_luck)
    one, three = (SelfPlay(agent.rules, 3000, threads).play(agent.net, settings) for threads in (1, 3))
    assert one.games == three.games > 3
    assert_same(*((moves.steps["target"], moves.steps["absent"]) for moves in (one, three)))
    assert_same(*([moves.features[slice(*span)] for span in moves.steps["spans"][:, 0]] for moves in (one, three)))


@pytest.mark.parametrize("width", [16, 32, 64])
def test_the_blocked_passes_give_the_gradient_of_the_plain_net(width):
    torch.manual_seed(0)
    batch = Batch(Classic(), 1500)
    for _ in range(40):
        batch.step(last_legal(batch.masks))
    moves, net = features_of(batch.rules, batch.observations, batch.masks), AfterstateNet(batch.rules, (width, 8), 2)
    dense = np.zeros((len(moves.spans), len(net.rows)), np.float32)
    for row, span in zip(dense, moves.spans, strict=True):
        features = moves.features[slice(*span)]
        np.add.at(row, features["number"], features["strength"])

    def gradients(outputs):
        return torch.autograd.grad(outputs.sin().sum(), list(net.parameters()))

    plain = gradients(net.output(net.hidden((torch.from_numpy(dense) @ net.embedding_by_torch()).relu()).relu()))
    found = [gradients(net.by_layers(FeatureRows(moves.features, moves.spans), net.embedding()))]
    for net.threads in (1, 2):
        found.append(gradients(net(moves.features, moves.spans)))
    for each in found:
        torch.testing.assert_close(each, plain, rtol=1e-3, atol=1e-2)
