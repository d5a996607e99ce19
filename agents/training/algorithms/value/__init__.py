"""The algorithms that train a value net of afterstates: their settings, checks and limits."""

from dataclasses import dataclass
from typing import Annotated, Any

from msgspec import Meta

from sorry_env.internal import answer_count, has_hidden_cards, spec_of

from ....errors import RecipeError
from ....nets import TacticalAgent, ValueAgent
from ...recipe import Algorithm, Minibatch, Rate, Recipe, Section, Share, Weight
from ..ppo import LeagueSettings

_BYTES_PER_MOVE = 1500  # its features and targets
_SAFE_WARM_UP = 0.85


@dataclass(frozen=True)
class TDSettings(Section):
    # An update carries a game's result back only a few moves, so a run needs many, or it never reaches the middle game.
    moves: Annotated[int, Meta(ge=2, le=2**20)] = 8192
    minibatch: Minibatch = 2048
    learning_rate: Rate = 2e-3
    trace: Share = 0.6
    explore: Share = 0.02
    without_luck: Share = 0.0


@dataclass(frozen=True)
class LookaheadSettings(Section):
    moves: Annotated[int, Meta(ge=2, le=2**20)] = 4096  # Its trace fades with any seat's move, so it needs more still.
    minibatch: Minibatch = 2048
    epochs: Annotated[int, Meta(ge=1, le=100)] = 2
    learning_rate: Rate = 4e-3
    trace: Share = 0.7
    explore: Share = 0.01
    warm_up: Share = 0.2
    compare: Weight = 1.0
    margin_weight: Weight = 4.0


class ValueAlgorithm(Algorithm):
    plays_opponents = False

    def architecture(self, recipe: Recipe) -> str:
        return (TacticalAgent if recipe.net.policy == "tactical" else ValueAgent).architecture

    def check(self, recipe: Recipe) -> None:
        if recipe.net.policy == "mlp":
            raise RecipeError(f'algorithm = "{self.name}" needs net.policy = "afterstate" or "tactical"')
        if answer_count(recipe.rules):
            raise RecipeError('a value net cannot learn answers; use algorithm = "ppo" with answers = "agent"')

    def memory_needs(self, recipe: Recipe, bytes_per_position: int) -> dict[str, int]:
        own: Any = recipe.section(self.sections[0])
        return {
            f"{own.heading()}.moves": own.moves * _BYTES_PER_MOVE,
            f"{own.heading()}.minibatch": min(own.minibatch, own.moves) * bytes_per_position,
        }


class TD(ValueAlgorithm):
    name = "td"
    learner = f"{__name__}.learners:TDLearner"
    sections = (TDSettings,)
    former_defaults = (("td.moves", 65536),)


class Lookahead(ValueAlgorithm):
    name = "lookahead"
    learner = f"{__name__}.learners:LookaheadLearner"
    sections = (LookaheadSettings,)
    former_defaults = (("lookahead.moves", 65536),)

    def ignored_settings(self, recipe: Recipe) -> dict[str, list[str]]:
        return {"lookahead.compare is 0": ["lookahead.margin_weight"] * (not recipe.section(LookaheadSettings).compare)}

    def risks(self, recipe: Recipe) -> list[str]:
        own, rules = recipe.section(LookaheadSettings), recipe.rules
        hands = spec_of(rules).has_board and has_hidden_cards(rules)
        tried = own == LookaheadSettings() and recipe.steps <= Recipe().steps  # in benchmarks/defaults.py
        if tried or not (hands and own.compare * own.margin_weight and own.warm_up < _SAFE_WARM_UP):
            return []
        return [
            "with hands, margins can feed on themselves at a high learning rate until games no longer end; "
            f"watch the log's games, or set lookahead.warm_up to {_SAFE_WARM_UP} or more"
        ]


class Reply(ValueAlgorithm):
    name = "reply"
    learner = f"{__name__}.learners:ReplyLearner"
    sections = (TDSettings, LeagueSettings)  # It has no league, but its opponents can sample.
    plays_opponents = True

    def ignored_settings(self, recipe: Recipe) -> dict[str, list[str]]:
        unused = ("self_play", "snapshots", "focus", "snapshot_partners")
        return {"the algorithm is reply": [f"league.{name}" for name in unused]}

    def opponents_sample(self, recipe: Recipe) -> bool:
        return not recipe.section(LeagueSettings).deterministic
