"""The sections of a recipe."""

from dataclasses import dataclass
from typing import Annotated, Literal

from msgspec import Meta

from sorry_env import SorryError
from sorry_env.internal import check_fields


class RecipeError(SorryError):
    """A recipe or a run folder cannot be used."""


_Share = Annotated[float, Meta(ge=0, le=1)]
_Weight = Annotated[float, Meta(ge=0, le=1000)]
_Rate = Annotated[float, Meta(gt=0, le=1)]
_Games = Annotated[int, Meta(ge=0, le=10**7)]
_Minibatch = Annotated[int, Meta(ge=2, le=2**17)]


@dataclass(frozen=True)
class Section:
    """A frozen dataclass of settings with defaults. Its name in lower case heads it in a recipe."""

    def __post_init__(self) -> None:
        check_fields(self, RecipeError, f"{type(self).__name__.lower()}.")


@dataclass(frozen=True)
class Net(Section):
    policy: Literal["afterstate", "tactical", "mlp"] = "afterstate"
    hidden: Annotated[tuple[Annotated[int, Meta(ge=1, le=4096)], ...], Meta(max_length=8)] = (64, 32)


@dataclass(frozen=True)
class PPO(Section):
    games: Annotated[int, Meta(ge=1, le=2**16)] = 512
    horizon: Annotated[int, Meta(ge=2, le=2**12)] = 32
    minibatch: _Minibatch = 2048
    epochs: Annotated[int, Meta(ge=1, le=100)] = 2
    learning_rate: _Rate = 3e-3
    gamma: _Share = 1.0
    gae_lambda: _Share = 0.7
    clip_range: _Rate = 0.2
    entropy: _Weight = 0.005
    shaping: _Weight = 1.0
    miss_penalty: _Weight = 0.0
    foresight: _Weight = 0.0


@dataclass(frozen=True)
class League(Section):
    self_play: _Share = 0.0
    snapshots: Annotated[int, Meta(ge=1, le=100)] = 4
    focus: Annotated[float, Meta(ge=0, le=20)] = 2.0
    deterministic: bool = True


@dataclass(frozen=True)
class TD(Section):
    moves: Annotated[int, Meta(ge=2, le=2**20)] = 65536
    minibatch: _Minibatch = 2048
    learning_rate: _Rate = 2e-3
    trace: _Share = 0.6
    explore: _Share = 0.02
    without_luck: _Share = 0.0


@dataclass(frozen=True)
class Lookahead(Section):
    moves: Annotated[int, Meta(ge=2, le=2**20)] = 65536
    minibatch: _Minibatch = 2048
    epochs: Annotated[int, Meta(ge=1, le=100)] = 2
    learning_rate: _Rate = 4e-3
    trace: _Share = 0.7
    explore: _Share = 0.01
    warm_up: _Share = 0.2
    compare: _Weight = 1.0
    margin_weight: _Weight = 4.0


@dataclass(frozen=True)
class Imitation(Section):
    choices: Annotated[int, Meta(ge=1, le=10**7)] = 50_000
    epochs: Annotated[int, Meta(ge=1, le=100)] = 3
    minibatch: _Minibatch = 512
    learning_rate: _Rate = 5e-3


@dataclass(frozen=True)
class Evaluation(Section):
    opponent: str = "greedy"
    games: _Games = 1000
    challengers: Annotated[int, Meta(ge=0, le=100)] = 0
    challenge_games: Annotated[int, Meta(ge=1, le=10**7)] = 40_000
    final_games: _Games = 10_000
