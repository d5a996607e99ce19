"""torch's usual tools work on our nets, and `save` takes what they make."""

import pytest
import torch
from sb3_contrib import MaskablePPO
from torch import nn

from sorry_agents import MoveScorer, load, save
from sorry_agents.cli import main
from sorry_agents.training.policy import AfterstatePolicy
from sorry_env import AgentError, SorryError

from support.agents import choices
from support.models import ACTIONS, RULES, SIZE, vec


def seen():
    observations, masks, _ = choices(RULES, 16, 10)
    return torch.from_numpy(observations), torch.from_numpy(masks != 0)


def compiled(thing):
    return torch.compile(thing, backend="aot_eager")  # It needs no C++ compiler.


def outputs_and_gradients(scorer):
    scorer.zero_grad()
    logits, values = scorer(*seen())
    (logits.logsumexp(1) + values).sum().backward()
    return logits, values, [each.grad for each in scorer.parameters()]


def assert_plays_as(net, path):
    observations, masks = seen()
    scores = net(observations, masks)[0].masked_fill(~masks, -torch.inf)
    assert load(path, RULES).act(observations.numpy(), masks.numpy()).tolist() == scores.argmax(1).tolist()


def test_a_move_scorer_is_the_same_compiled_and_under_autocast():
    scorer = MoveScorer(RULES)
    plain = outputs_and_gradients(scorer)
    torch.testing.assert_close(outputs_and_gradients(compiled(scorer)), plain, rtol=0, atol=0)
    with torch.autocast("cpu", torch.bfloat16):
        mixed = outputs_and_gradients(scorer)
    torch.testing.assert_close(mixed, plain, rtol=0, atol=0)


@pytest.mark.filterwarnings("ignore")
def test_what_would_give_wrong_numbers_is_refused():
    with pytest.raises(SorryError, match="cannot trace"):
        torch.jit.trace(MoveScorer(RULES), seen())
    with pytest.raises(SorryError, match="needs float32 weights"):
        MoveScorer(RULES).bfloat16()(*seen())
    scorer = MoveScorer(RULES)
    (slope,) = torch.autograd.grad(scorer(*seen())[1].square().sum(), scorer.net.hidden.weight, create_graph=True)
    with pytest.raises(RuntimeError, match="differentiate twice"):
        slope.square().sum().backward()


def test_a_compiled_move_scorer_is_saved_as_a_plain_one(tmp_path):
    save(scorer := MoveScorer(RULES), tmp_path / "plain", RULES)
    save(compiled(scorer), tmp_path / "compiled", RULES)
    assert load(tmp_path / "compiled", RULES).digest == load(tmp_path / "plain", RULES).digest


class Masked(nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = nn.Linear(SIZE, ACTIONS)

    def forward(self, observations, masks):
        return (self.layer(observations) * masks,)


class WithLen(Masked):
    def forward(self, observations, masks):
        return (self.layer(observations.view(len(observations), -1)) + torch.zeros(len(masks), 1),)


class Branching(WithLen):
    def forward(self, observations, masks):
        return super().forward(observations if observations.sum() > 0 else -observations, masks)


@pytest.mark.parametrize("kind", [Masked, pytest.param(WithLen, marks=pytest.mark.slow)])
def test_any_compiled_net_is_saved(kind, tmp_path):
    save(compiled(net := kind()), tmp_path / "net", RULES)
    assert_plays_as(net, tmp_path / "net")


@pytest.mark.slow
def test_a_net_that_branches_on_the_data_is_refused_for_that(tmp_path):
    with pytest.raises(AgentError, match=r"plays as this model does: [^.]*[Dd]ata-dependent"):
        save(Branching(), tmp_path / "net", RULES)


@pytest.mark.slow
@pytest.mark.parametrize(("policy", "options"), [(AfterstatePolicy, {"rules": RULES}), ("MlpPolicy", {})])
def test_a_model_whose_policy_is_compiled_is_saved_and_converted(policy, options, tmp_path):
    model = MaskablePPO(policy, vec(), n_steps=8, batch_size=8, policy_kwargs=options)
    model.policy = compiled(model.policy)
    model.learn(1).save(tmp_path / "model.zip")
    save(model, tmp_path / "saved", RULES)
    flags = ["--trust", "--players", "2", "--pawns", "2", "--max-turns", "150"]
    assert main(["convert", str(tmp_path / "model.zip"), *flags]) == 0
    assert load(tmp_path / "model.safetensors", RULES).digest == load(tmp_path / "saved", RULES).digest
