"""The shipped experts, and the searches over them."""

import re

import pytest

from sorry_agents import arena, load, solver
from sorry_agents.cli import main
from sorry_agents.coach import Coach
from sorry_agents.compiled import net
from sorry_agents.store import shipped
from sorry_agents.store.checkpoints import Checkpoint
from sorry_agents.training.recipe_files import read_recipe
from sorry_env import AgentError, CardRevenge, Classic, Game, TimesTable
from sorry_env.internal import SeatedGames
from sorry_env.lowlevel import state_of

from support.agents import ONE_PAWN, choices
from support.secrets import with_other_secrets

EXPERTS = ["classic_2", "classic_3", "classic_4", "hand_2", "hand_4", "teams", "times_table", "card_revenge"]
HIDDEN = [Classic(), Classic(hand_size=5), TimesTable(), CardRevenge()]


@pytest.mark.parametrize("name", EXPERTS)
def test_an_expert_is_small_comes_from_its_recipe_and_beats_greedy(name):
    recipe, path = read_recipe(f"expert_{name}"), shipped.FOLDER / f"{name}.safetensors"
    checkpoint = Checkpoint.read(path)
    assert shipped.expert_path(recipe.rules) == path
    assert path.stat().st_size < 500_000
    assert (checkpoint.rules, checkpoint.notes["algorithm"]) == (recipe.rules, "td")
    assert checkpoint.notes["steps"] == pytest.approx(recipe.steps, rel=0.01)
    result = arena.run(["expert", "greedy"], recipe.rules, 600)
    assert result.agents[0].low > result.par + 0.08


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "rules",
    [
        Classic.adult(players=3, fast_start=True),
        Classic(players=2, colors=["red", "blue"], easy_start=True, free_pass=True),
        Classic(teams=True, players=2, hand_size=5),
        Classic(sorry_starts=True, displaced_slides=True),
        TimesTable.printed(players=2, miss="undo"),
        CardRevenge(players=3, any_play_after_tap=True),
    ],
    ids=str,
)
def test_expert_plays_the_other_variants_of_its_layout(rules):
    result = arena.run(["expert", "greedy"], rules, 600)
    assert result.agents[0].low > result.par


def test_a_layout_without_an_expert_names_the_recipe_that_trains_one():
    rules = TimesTable(answers="agent")
    with pytest.raises(AgentError, match="sorry train times_table_answers"):
        load("expert", rules)
    assert read_recipe("times_table_answers").rules == rules


def middle_games(rules, every=9):
    game, greedy = Game(rules, seed=1), load("greedy", rules)
    for move in range(100):
        if move % every == 0 and len(game.legal_actions()) > 1:
            yield game.copy()
        game.step(greedy.move(game))


def twins_in(rules):
    """Pairs of games that the mover cannot tell apart."""
    pairs = [(game, with_other_secrets(game, 1)) for game in middle_games(rules)]
    assert all((game.observation() == twin.observation()).all() for game, twin in pairs)
    assert sum(game.hands != twin.hands for game, twin in pairs) > 3
    return pairs


@pytest.mark.parametrize("rules", HIDDEN[1:], ids=str)
@pytest.mark.parametrize("name", ["search:3000:expert", "search:1:greedy"])
def test_search_moves_the_same_when_only_hidden_cards_change(name, rules):
    agent = load(name, rules)
    assert all(agent.move(game) == agent.move(twin) for game, twin in twins_in(rules))


@pytest.mark.parametrize("rules", HIDDEN[1:], ids=str)
@pytest.mark.parametrize("name", ["expert", "greedy"])
def test_a_coach_hints_the_same_when_only_hidden_cards_change(name, rules):
    coach, pairs = Coach(rules, name), twins_in(rules)
    assert all(coach.hint(game) == coach.hint(twin) for game, twin in (pairs[-1:] if coach.by_rollouts else pairs))


@pytest.mark.parametrize("rules", HIDDEN[1:], ids=str)
def test_greedys_short_cut_chooses_the_same_when_only_hidden_cards_change(rules):
    def seated(game):
        table = SeatedGames(rules, 1)
        table.games[:], table.owners[:] = state_of(game), 1
        table.take_over()
        return table

    greedy = load("greedy", rules)
    for game, twin in twins_in(rules):
        table = seated(twin)
        table.due[:] = 0  # for this one choice
        table.let_play([greedy], [0])
        twin.step(greedy.move(game), resolve_chance=False)
        assert table.game(0).to_json() == seated(twin).game(0).to_json()


def chances(expert, game, seat):
    """The net on the true game, as self-play and luck use it."""
    work = net.workspace_for(expert.net, game.rules)
    net.judge(*game.copy()._records, seat, expert.net, work)
    return work.chances.tolist()


@pytest.mark.parametrize("rules", HIDDEN[1:], ids=str)
def test_a_nets_features_hold_no_hidden_card(rules):
    expert = load("expert", rules)
    for game in middle_games(rules, every=3):
        assert chances(expert, game, game.player) == chances(expert, with_other_secrets(game, 1), game.player)


def test_search_is_expectimax_over_the_true_odds():
    rules = Classic(players=2)
    expert, search = load("expert", rules), load("search:200:expert", rules)

    def after(game, action):
        result = game.copy()
        result.step(action, resolve_chance=False)
        return result

    def deep_value(game, action):
        total, moved = 0, after(game, action)
        for card, odds in moved.chance_outcomes():
            drawn = moved.copy()
            drawn.apply_chance(card)
            total += odds * chances(expert, after(drawn, expert.move(drawn)), drawn.player)[game.player]
        return total

    game, overruled = Game(rules, seed=0), 0
    for seed in range(1, 200):
        game = Game(rules, seed) if game.over else game
        for _ in range(40):
            # With few kinds of card left, the budget would reach a second move.
            wide = len(after(game, game.legal_actions()[0]).chance_outcomes()) > 9
            if wide and len(game.legal_actions()) == 2 and search.move(game) != expert.move(game):
                assert deep_value(game, search.move(game)) > deep_value(game, expert.move(game))
                overruled += 1
            game.step(expert.move(game))
            if game.over:
                break
    assert overruled > 10


@pytest.mark.parametrize("name", ["search:300:expert", "search:300:greedy"])
def test_search_does_not_depend_on_the_batch(name):
    rules = CardRevenge()
    observations, masks, seeds = choices(rules, size=8)
    agent = load(name, rules)
    alone = [agent.act(observations[[row]], masks[[row]], seeds[[row]])[0] for row in range(8)]
    assert agent.act(observations, masks, seeds).tolist() == alone


def test_rollouts_estimate_the_exact_chances():
    game = Game.from_position(ONE_PAWN, {"red": [5], "yellow": [20]}, "red", {"red": ["11"]})
    seen = game.observation()[None], game.action_mask()[None]
    estimate = load("search:150000:perfect", ONE_PAWN).win_chances(*seen)
    assert estimate == pytest.approx(solver.solve(ONE_PAWN).action_values(*seen), abs=0.05, nan_ok=True)


@pytest.mark.slow
def test_rollouts_improve_on_random_play():
    assert arena.run(["search:4000:random", "random"], Classic(players=2, pawns=2), 100).agents[0].low > 0.5


def test_rollouts_do_not_look_up_the_answers():
    rules = TimesTable(players=2, answers="agent", max_turns=30)
    game = Game.from_position(rules, turn="red", hands={"red": ["1"]})
    game.step(game.legal_actions()[0])
    assert load("search:random", rules).move(game) == load("random", rules).move(game)


def test_the_help_of_solve_gives_its_own_defaults(capsys):
    with pytest.raises(SystemExit):
        main(["solve", "--help"])
    assert re.findall(r"--(players|pawns) X[^(]*\(default\s+(\d)\)", capsys.readouterr().out) == [
        ("players", "2"),
        ("pawns", "2"),
    ]


def test_the_commands_list_and_solve(capsys):
    assert main(["agents"]) == main(["solve", "greedy", "--pawns", "1", "--games", "100"]) == 0
    printed = capsys.readouterr().out
    assert all(f"expert_{name}" in printed for name in EXPERTS)
    assert f"{solver.solve(ONE_PAWN).win_probability():.3%}" in printed
