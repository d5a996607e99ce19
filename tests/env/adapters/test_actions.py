"""Actions as people pass them, in every view: they are played, or refused with every game as it was."""

import copy

import numpy as np
import pytest
import torch

import sorry_env
from sorry_env import Batch, CardRevenge, Classic, Game, IllegalActionError
from sorry_env.adapters.gym import SorryGymEnv, SorryVectorEnv
from sorry_env.sb3 import SorryVecEnv

from support.games import Seeded

SIZE = 3
every_kernel = pytest.mark.parametrize("rules", [Classic(hand_size=5), CardRevenge()], ids=["board", "revenge"])


def open_view(name, rules, on_illegal="raise"):
    """Its step function, and a function that gives its games."""
    learner = {"opponents": Seeded(), "on_illegal": on_illegal}
    match name:
        case "Game":
            game = Game(rules)
            return game.step, lambda: [game]
        case "Batch":
            batch = Batch(rules, SIZE)
            return batch.step, lambda: [batch.game(row) for row in range(SIZE)]
        case "AEC":
            env = sorry_env.env(rules, on_illegal=on_illegal)
        case "Parallel":
            env = sorry_env.parallel_env(rules, on_illegal=on_illegal)
            env.reset(seed=0)
            return lambda action: env.step({env.active_agent: action}), lambda: [env.game]
        case "Gymnasium":
            env = SorryGymEnv(rules, **learner)
        case "Gymnasium, rendered":
            env = SorryGymEnv(rules, render_mode="ansi", **learner)
        case "vector":
            env = SorryVectorEnv(rules, SIZE, **learner)
        case "SB3":
            env = SorryVecEnv(rules, SIZE, seed=0, **learner)
    env.reset(**{} if name == "SB3" else {"seed": 0})
    if name in BATCHED_VIEWS:
        return env.step, lambda: [env._games.game(row) for row in range(SIZE)]
    return env.step, lambda: [env.game]


SINGLE_VIEWS = ["Game", "AEC", "Parallel", "Gymnasium", "Gymnasium, rendered"]
BATCHED_VIEWS = ["Batch", "vector", "SB3"]


def saved(games):
    return [game.to_json() for game in games()]


def legal_for(view, games):
    actions = [game.legal_actions()[0] for game in games()]
    return actions if view in BATCHED_VIEWS else actions[0]


def read_only(values):
    array = np.array(values)
    array.flags.writeable = False
    return array


WHOLE_NUMBERS = {
    **{kind.__name__: kind for kind in (np.int64, np.int32, np.int16, np.uint8, np.uint64, np.array, torch.tensor)},
    "torch int32": lambda legal: torch.tensor(legal, dtype=torch.int32),
    "big-endian": lambda legal: np.array(legal, ">i4"),
    "read-only": read_only,
}
ROWS = {
    "tuple": tuple,
    "list of NumPy integers": lambda legal: list(np.array(legal)),
    "list of 0-d arrays": lambda legal: list(map(np.array, legal)),
    "list of tensors": lambda legal: list(torch.tensor(legal)),
    "column of a table": lambda legal: np.stack([legal, legal], axis=1)[:, 0],
    "reversed in memory": lambda legal: np.array(legal[::-1])[::-1],
}


def cases(views, forms):
    return [pytest.param(view, form, id=f"{view}-{name}") for view in views for name, form in forms.items()]


@pytest.mark.parametrize(
    ("view", "form"), cases(SINGLE_VIEWS, WHOLE_NUMBERS) + cases(BATCHED_VIEWS, WHOLE_NUMBERS | ROWS)
)
def test_any_kind_of_whole_number_is_played(view, form):
    (step, games), (twin_step, twins) = (open_view(view, Classic(hand_size=5)) for _ in range(2))
    before, legal = saved(games), legal_for(view, games)
    given = form(copy.copy(legal))
    step(given)
    twin_step(legal)
    assert saved(games) == saved(twins) != before
    assert np.asarray(given).tolist() == legal


NO_NUMBERS = {
    "float": float,
    "NumPy float": np.float32,
    "torch float": lambda legal: torch.tensor(float(legal)),
    "torch float with a gradient": lambda legal: torch.tensor(float(legal), requires_grad=True),
    "NaN": lambda legal: float("nan"),
    "infinity": lambda legal: float("inf"),
    "None": lambda legal: None,
    "text": str,
    "list": lambda legal: [legal, legal],
    "list of one": lambda legal: [legal],
    "array": lambda legal: np.array([legal, legal]),
    "list of a huge number": lambda legal: [10**5000],
    "dict": lambda legal: {"action": legal},
    "bool": lambda legal: True,
    "NumPy bool": lambda legal: np.True_,
    "torch bool": lambda legal: torch.tensor(True),
}
OUT_OF_RANGE = {
    "negative": lambda legal: -1,
    "counted from the end": lambda legal: legal - Classic().layout.action_count,
    "past the end": lambda legal: 10_000,
    "wraps in 16 bits": lambda legal: legal + 2**16,
    "wraps in 32 bits": lambda legal: legal + 2**32,
    "wraps in 64 bits": lambda legal: legal + 2**64,
    "smallest": lambda legal: np.int64(-(2**63)),
    "largest unsigned": lambda legal: np.uint64(2**64 - 1),
    "huge": lambda legal: 10**5000,
}
NO_ROWS = {
    "floats": lambda legal: np.array(legal, float),
    "torch floats": lambda legal: torch.tensor(legal).float(),
    "torch bfloat16": lambda legal: torch.tensor(legal).bfloat16(),
    "flags": lambda legal: np.ones(len(legal), bool),
    "objects": lambda legal: np.array(legal, object),
    "too few": lambda legal: legal[1:],
    "too many": lambda legal: legal * 2,
    "none": lambda legal: [],
    "one for all": lambda legal: legal[0],
    "column": lambda legal: np.array(legal)[:, None],
    "generator": iter,
    "dict": lambda legal: dict(enumerate(legal)),
    "None": lambda legal: None,
}


def in_the_last_game(forms):
    # NumPy takes a flag among integers as 0 or 1, which is then judged as any action.
    spoilers = {name: form for name, form in forms.items() if "bool" not in name}
    return {f"last {name}": lambda legal, form=form: [*legal[:-1], form(legal[-1])] for name, form in spoilers.items()}


def check_refusal(view, form, rules, on_illegal):
    step, games = open_view(view, rules, on_illegal)
    before, legal = saved(games), legal_for(view, games)
    with pytest.raises(IllegalActionError, match="action"):
        step(form(legal))
    assert saved(games) == before
    step(legal)
    twin_step, twins = open_view(view, rules, on_illegal)
    twin_step(legal)
    assert saved(games) == saved(twins)


@pytest.mark.parametrize(
    ("view", "form"), cases(SINGLE_VIEWS, NO_NUMBERS) + cases(BATCHED_VIEWS, NO_ROWS | in_the_last_game(NO_NUMBERS))
)
def test_what_is_no_whole_number_is_refused_whatever_on_illegal_says(view, form):
    check_refusal(view, form, CardRevenge(), "random")


@every_kernel
@pytest.mark.parametrize(
    ("view", "form"), cases(SINGLE_VIEWS, OUT_OF_RANGE) + cases(BATCHED_VIEWS, in_the_last_game(OUT_OF_RANGE))
)
def test_a_number_that_is_no_action_is_refused(view, form, rules):
    check_refusal(view, form, rules, "raise")


@pytest.mark.parametrize(("view", "form"), cases(SINGLE_VIEWS[1:], OUT_OF_RANGE))
def test_a_number_that_is_no_action_can_forfeit(view, form):
    step, games = open_view(view, Classic(players=2, hand_size=5), "forfeit")
    offender = games()[0].player
    step(form(legal_for(view, games)))
    assert games()[0].winners == (1 - offender,)


@pytest.mark.parametrize("form", (NO_NUMBERS | OUT_OF_RANGE).values(), ids=NO_NUMBERS | OUT_OF_RANGE)
def test_only_legal_actions_are_described(form):
    game = Game(Classic())
    with pytest.raises(IllegalActionError):
        game.describe(form(game.legal_actions()[0]))
