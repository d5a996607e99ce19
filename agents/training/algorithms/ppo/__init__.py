"""MaskablePPO against a league: its settings, checks and limits."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

from msgspec import Meta

from sorry_env import Rules
from sorry_env.internal import answer_count, has_hidden_cards, has_partners, questions_of

from ....errors import RecipeError
from ....nets import MlpAgent, PolicyAgent
from ...recipe import Algorithm, Minibatch, Rate, Recipe, Section, Share, Weight

SB3_COLUMNS = ("approx_kl", "clip_fraction", "explained_variance", "policy_gradient_loss", "value_loss")
_MISS_PENALTY = 0.1  # With 0.5, the agent learns to avoid the dice, and never wins.
_MAX_ROLLOUT = 2**21
_MOVES = 8  # a generous mean of the legal moves, each of which goes through the afterstate net


@dataclass(frozen=True)
class PPOSettings(Section):
    games: Annotated[int, Meta(ge=1, le=2**16)] = 512
    horizon: Annotated[int, Meta(ge=2, le=2**12)] = 32
    minibatch: Minibatch = 2048
    epochs: Annotated[int, Meta(ge=1, le=100)] = 2
    learning_rate: Rate = 3e-3
    gamma: Share = 1.0
    gae_lambda: Share = 0.7
    clip_range: Rate = 0.2
    entropy: Weight = 0.005
    shaping: Weight = 1.0
    miss_penalty: Weight | Literal["auto"] = "auto"
    foresight: Weight = 0.0

    def miss_penalty_in(self, rules: Rules) -> float:
        """An agent that answers needs it, to learn the table. Where chance answers, it would only add noise."""
        return _MISS_PENALTY * bool(answer_count(rules)) if self.miss_penalty == "auto" else self.miss_penalty

    def sb3_options(self) -> dict[str, Any]:
        return {
            "n_steps": self.horizon, "batch_size": self.minibatch, "n_epochs": self.epochs, "gamma": self.gamma,
            "gae_lambda": self.gae_lambda, "clip_range": self.clip_range, "ent_coef": self.entropy,
        }  # fmt: skip


@dataclass(frozen=True)
class LeagueSettings(Section):
    self_play: Share = 0.0
    snapshots: Annotated[int, Meta(ge=1, le=100)] = 4
    focus: Annotated[float, Meta(ge=0, le=20)] = 2.0
    deterministic: bool = True
    snapshot_partners: Share = 0.0

    @property
    def keeps_snapshots(self) -> bool:
        return bool(self.self_play or self.snapshot_partners)


def can_foresee(recipe: Recipe) -> bool:
    """Whether each action has an afterstate that is scored, as `ppo.foresight` needs."""
    return recipe.net.policy == "afterstate" and not answer_count(recipe.rules)


class PPO(Algorithm):
    name = "ppo"
    learner = f"{__name__}.learner:PPOLearner"
    sections = (PPOSettings, LeagueSettings)
    columns = (*SB3_COLUMNS, "total_loss")
    takes_sb3_callbacks = takes_partners = takes_mixed_rules = True
    former_defaults = (("ppo.miss_penalty", 0.0),)

    def architecture(self, recipe: Recipe) -> str:
        return (MlpAgent if recipe.net.policy == "mlp" else PolicyAgent).architecture

    def check(self, recipe: Recipe) -> None:
        if recipe.net.policy == "tactical":
            raise RecipeError('net.policy = "tactical" is a value net; use algorithm = "lookahead" or "td"')
        for rules in recipe.all_rules if recipe.partners or recipe.section(LeagueSettings).snapshot_partners else ():
            if not has_partners(rules):
                raise RecipeError(f"{rules} has no seat for a partner; that takes teams = true and four players")
        ppo = recipe.section(PPOSettings)
        rollout = ppo.games * ppo.horizon
        if rollout > _MAX_ROLLOUT:
            raise RecipeError(f"ppo.games times ppo.horizon may be {_MAX_ROLLOUT:,} at most")
        if rollout % ppo.minibatch == 1:
            raise RecipeError(
                f"ppo.games times ppo.horizon is {rollout:,}, so ppo.minibatch = {ppo.minibatch} leaves a last "
                "minibatch of one step, whose advantage cannot be normalised; change one of the three"
            )

    def memory_needs(self, recipe: Recipe, bytes_per_position: int) -> dict[str, int]:
        ppo, layout = recipe.section(PPOSettings), recipe.rules.layout
        rollout, row = ppo.games * ppo.horizon, 4 * (layout.observation_size + layout.action_count)
        sample = row + bytes_per_position * (1 if recipe.net.policy == "mlp" else _MOVES)
        return {"ppo.games or ppo.horizon": 2 * rollout * row, "ppo.minibatch": min(ppo.minibatch, rollout) * sample}

    def ignored_settings(self, recipe: Recipe) -> dict[str, list[str]]:
        snapshots = recipe.section(LeagueSettings).keeps_snapshots
        return {
            "it needs the afterstate policy, and a game without answers": ["ppo.foresight"] * (not can_foresee(recipe)),
            "league.self_play is 0, and so is league.snapshot_partners": ["league.snapshots"] * (not snapshots),
            "this game asks no questions": ["ppo.miss_penalty"] * (not questions_of(recipe.rules)),
        }

    def risks(self, recipe: Recipe) -> list[str]:
        ppo, risks = recipe.section(PPOSettings), []
        if ppo.foresight and can_foresee(recipe) and not ppo.shaping:
            risks.append("with ppo.foresight and no shaping, learning is known to stall; set ppo.shaping to 1")
        team_hands = any(rules.layout.name == "teams" and has_hidden_cards(rules) for rules in recipe.all_rules)
        if ppo.foresight and can_foresee(recipe) and team_hands:
            risks.append("with ppo.foresight, teams and hands, learning is known to stall; use the recipe long instead")
        if answer_count(recipe.rules) and not ppo.miss_penalty:
            risks.append(
                "without a penalty for misses, the agent learns its answers slowly; set ppo.miss_penalty to 0.1"
            )
        return risks

    def opponents_sample(self, recipe: Recipe) -> bool:
        return not recipe.section(LeagueSettings).deterministic
