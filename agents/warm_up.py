"""Small uses of each part of the package, whose one effect is that its code is compiled."""

import tempfile
from pathlib import Path

import gymnasium

import sorry_env
from sorry_env import Batch, CardRevenge, Classic, Game, Replay, Rules, TimesTable
from sorry_env.internal import spec_of
from sorry_env.internal import story as story

from . import arena, coach
from .store.shipped import best_name

GAMES: dict[str, Rules] = {"classic": Classic(), "card_revenge": CardRevenge(), "times_table": TimesTable()}

# Between them, these positions call every kernel function that the page's server does in its own process.
_BOARD_POSITIONS = (
    f"{TimesTable.name} players=2; red 5 21 cards 1 3 4 7 10 11 sorry; yellow 26",
    f"{TimesTable.name} players=2 answers=agent; turn red; yellow 26; playing sorry; onto 26; asked start",
)
_CARD_POSITIONS = (
    f"{CardRevenge.name} players=2; red cards r1; top r2; phase sorry",
    f"{CardRevenge.name} players=2; red cards r1; top r2; phase take; victims yellow",
    f"{CardRevenge.name} players=2; red cards r1; top r2; phase turn",
)


def use_positions(has_board: bool) -> None:
    """Read, tell and step set positions, of the games on the board or of the card game."""
    for text in _BOARD_POSITIONS if has_board else _CARD_POSITIONS:
        game = Game.from_text(text, resolve_chance=False)
        for _ in range(3):
            if outcomes := game.chance_outcomes():
                story.tell(game, outcomes[0][0], story.after(game, outcomes[0][0]), game.rules.seat_names, hearer=0)
            game.resolve_chance()
            _ = game.scores, game.move_seed, game.observation(), game.action_mask(), game.to_text()
            if game.question:
                story.answer_event(game, 10**6)
                story.solution(game)
            game.step(game.legal_moves()[-1], resolve_chance=False)


def _env(rules: Rules) -> None:
    use_positions(spec_of(rules).has_board)
    env = sorry_env.env(rules)
    env.reset(seed=0)
    env.step(env.last()[0]["action_mask"].argmax())
    game = Game(rules)
    game.legal_moves()
    game.playouts(1)
    for batch in Batch(rules, 2), Batch(rules, 2, skip_forced=True):
        batch.step(batch.masks.argmax(axis=1))
        batch.reset(games=game)
    games = gymnasium.make_vec(f"sorry/{rules.name}-v0", 2, opponents=["greedy", "random"], shaping=1.0)
    games.step(games.reset(seed=0)[1]["action_mask"].argmax(axis=1))


def _agents(rules: Rules) -> None:
    replay = Replay.record(rules, ["greedy"] * rules.players, seed=0)
    arena.run(["search:16:greedy", "random"], rules, games=4)
    for net in dict.fromkeys(["expert", best_name(rules)]):
        arena.run([net, "greedy"], rules, games=4, luck=net)
        arena.run([f"search:16:{net}", "random"], rules, games=4)
        judge = coach.Coach(rules, net)
        judge.hint(Game(rules))
        coach.review(replay, judge)


def _training(rules: Rules) -> None:
    from .training.api import train  # Only this part needs torch.

    evaluation = {"games": 4, "final_games": 4}
    ppo = {"ppo": {"games": 8, "horizon": 8, "minibatch": 64, "shaping": 1.0}}
    td = {"moves": 256, "minibatch": 64}
    for recipe in ppo, {"algorithm": "td", "td": td}, {"algorithm": "reply", "td": td}:
        with tempfile.TemporaryDirectory() as folder:
            whole = {"version": 1, "steps": 64, "rules": rules.to_dict(), "evaluation": evaluation, **recipe}
            train(whole, Path(folder, "run"))


PARTS = {"training": _training, "agents": _agents, "env": _env}  # the slowest first


def run(job: tuple[str, str]) -> None:
    part, game = job
    PARTS[part](GAMES[game])
