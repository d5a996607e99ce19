"""Threads and compiled short cuts change no result."""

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
from sorry_env import Batch, Classic
from sorry_env.sb3 import SorryVecEnv

from support import GOLDEN
from support.games import assert_same, last_legal, seen_in_steps


def golden_net(name, **options):
    path = GOLDEN / f"{name}.safetensors"
    return sorry_agents.load(path, Checkpoint.read(path).rules, **options)


class Asked:
    """Hides an agent's short cut."""

    def __init__(self, agent):
        self.name, self.rules, self.act = agent.name, agent.rules, agent.act


@pytest.mark.parametrize("deterministic", [True, False])
@pytest.mark.parametrize("file", ["value-classic", "value-teams", "value-card_revenge", "policy-times_table_answers"])
def test_a_net_plays_on_as_it_acts(file, deterministic):
    agent = golden_net(file, deterministic=deterministic)
    assert "_as_player" in vars(type(agent))
    assert_same(*(seen_in_steps(SorryVecEnv(agent.rules, 16, each), 100) for each in (agent, Asked(agent))))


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
