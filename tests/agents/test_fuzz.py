"""Recipes, checkpoints, run folders, journals and rows: sound ones are read rightly, and damage gives only our errors.

Files get a fresh checksum after the damage, as if another program had written them, so that it reaches the readers.
"""

import csv
import json
import shutil
import tomllib

import numpy as np
import pytest
import safetensors
import safetensors.numpy
from hypothesis import strategies as st

from sorry_agents import arena, load, train
from sorry_agents.coach import review
from sorry_agents.store.checkpoints import Checkpoint, digest, read_tensors, write_tensors
from sorry_agents.training.recipe import Recipe
from sorry_agents.training.recipe_files import packaged_recipes, read_recipe
from sorry_agents.training.run import Run
from sorry_env import Classic, Game, Replay, SorryError
from sorry_env.games.registry import read_rules

from support import GOLDEN
from support.agents import FirstLegal, choices, files_in, log_of
from support.damage import changed, damaged_json, every_short_game, fuzz, spliced, values

pytestmark = pytest.mark.filterwarnings("ignore:.*was trained on")

_TENSOR_CHANGES = {
    "one row less": lambda tensor: tensor[:-1],
    "one row more": lambda tensor: np.concatenate([tensor, tensor[:1]]),
    "one column": lambda tensor: tensor[..., :1],
    "empty": lambda tensor: tensor[:0],
    "transposed": lambda tensor: tensor.T,
    "one axis more": lambda tensor: tensor[None],
    "one number": lambda tensor: tensor.dtype.type(1),
    "negative": lambda tensor: -abs(tensor) - 1,
    "large": lambda tensor: np.full_like(tensor, 100),
    "largest": lambda tensor: np.full_like(
        tensor, (np.finfo if tensor.dtype.kind == "f" else np.iinfo)(tensor.dtype).max
    ),
    "NaN": lambda tensor: np.full(tensor.shape, np.nan, tensor.dtype if tensor.dtype.kind == "f" else float),
    "infinite": lambda tensor: np.full(tensor.shape, np.inf, tensor.dtype if tensor.dtype.kind == "f" else float),
    "flags": lambda tensor: tensor > 0,
    "doubles": lambda tensor: tensor.astype(np.float64),
    "whole numbers": lambda tensor: np.ones(tensor.shape, np.int64),
}


def header_and_tensors(path):
    with safetensors.safe_open(path, "numpy") as file:
        return json.loads(file.metadata()["sorry"]), safetensors.numpy.load_file(path)


def with_checksum(header, tensors):
    return safetensors.numpy.save(tensors, {"sorry": json.dumps(header | {"sha256": digest(tensors)})})


def undamaged(path):
    """A file's bytes. Tensors are written anew as damaged ones are, to show that those get past the checksum."""
    return with_checksum(*header_and_tensors(path)) if path.suffix == ".safetensors" else path.read_bytes()


@st.composite
def damaged_tensors(draw, path):
    """The bytes of one of our safetensors files."""
    header, tensors = header_and_tensors(path)
    name = draw(st.sampled_from(sorted(tensors)))
    match draw(st.sampled_from(["header", "header", "tensor", "tensor", "tensor", "name", "bytes"])):
        case "header":
            header = draw(changed(header))
        case "tensor":
            change = _TENSOR_CHANGES[draw(st.sampled_from(list(_TENSOR_CHANGES)))]
            tensors[name] = np.array(change(tensors[name]), order="C")
        case "name":
            tensors[draw(st.sampled_from(["", "x", name + "x", name.replace("0", "99")]))] = tensors.pop(name)
        case "bytes":
            content = path.read_bytes()
            return draw(spliced(content[:1000])) + content[1000:]
    return with_checksum(header, tensors)


@st.composite
def damaged_file(draw, paths):
    """One of the paths, and bytes to stand in for its own."""
    path = draw(st.sampled_from(paths))
    match path.suffix:
        case ".toml":
            return path, draw(spliced(path.read_bytes()))
        case ".json":
            return path, draw(damaged_json(path.read_text()))
    return path, draw(damaged_tensors(path))


def copy_of(folder, tmp_path):
    shutil.rmtree(tmp_path / "copy", ignore_errors=True)
    return shutil.copytree(folder, tmp_path / "copy")


def copy_with(folder, tmp_path, path, content):
    """A copy of the folder, in which one file has this content."""
    copy = copy_of(folder, tmp_path)
    (copy / path.relative_to(folder)).write_bytes(content)
    return copy


def by_full_name(table, prefix=""):
    settings = {}
    for name, value in table.items():
        settings |= by_full_name(value, f"{prefix}{name}.") if isinstance(value, dict) else {prefix + name: value}
    return settings


@pytest.mark.parametrize("name", ["league", "times_table_answers", "expert_card_revenge"])
def test_recipes(name, tmp_path):
    def read(content):
        try:
            if isinstance(content, dict):
                recipe = Recipe.from_dict(content)
            else:
                path.write_bytes(content)
                recipe = read_recipe(path)
        except SorryError:
            return None
        given = by_full_name(content if isinstance(content, dict) else tomllib.loads(path.read_text("utf-8-sig")))
        path.write_text(recipe.to_toml(), encoding="utf-8")
        assert read_recipe(path) == recipe
        assert recipe.with_absolute_paths().rules == recipe.rules
        Game(recipe.rules)._check("the recipe's game")
        settings = by_full_name(recipe.to_dict())
        for setting in given.keys() & settings.keys() - {"threads"}:  # 0 threads are all that the machine has.
            if isinstance(given[setting], int | float) and isinstance(settings[setting], int | float):
                assert settings[setting] == given[setting]
        return settings

    path, packaged = tmp_path / "my.toml", packaged_recipes()[name]
    original = read_recipe(packaged)
    table, text = original.to_dict(), original.to_toml().encode()
    meaning = by_full_name(table) | by_full_name(tomllib.loads(packaged.read_text()))  # The file has the last word.
    fuzz(read, sound=[(table, meaning), (text, meaning)], damaged=changed(table) | spliced(text), examples=100)


def first_moves(agent, rules):
    game, moves = Game(rules), []
    for _ in range(8):
        moves.append(agent.move(game))
        assert moves[-1] in game.legal_actions()
        game.step(moves[-1])
    return moves


@pytest.mark.parametrize("name", ["mlp-classic", "policy-times_table_answers", "value-card_revenge"])
def test_checkpoints(name, tmp_path):
    def read(case):
        content, search, deterministic = case
        (tmp_path / "agent").write_bytes(content)
        try:
            agent = load(f"{search}{tmp_path / 'agent'}", rules, deterministic=deterministic)
        except SorryError:
            return None
        moves = first_moves(agent, rules)
        return moves if search else agent.act(*asked).tolist()  # To search so many positions would take seconds.

    original = GOLDEN / f"{name}.safetensors"
    rules, content = Checkpoint.read(original).rules, undamaged(original)
    asked = choices(rules)
    sound = [
        ((content, "", True), json.loads((GOLDEN / "checkpoint-actions.json").read_text())[original.name]),
        ((content, "", False), load(original, rules, deterministic=False).act(*asked).tolist()),
        ((content, "search:20:", True), first_moves(load(f"search:20:{original}", rules), rules)),
    ]
    damaged = st.tuples(damaged_tensors(original), st.sampled_from(["", "search:20:"]), st.booleans())
    fuzz(read, sound=sound, damaged=damaged, examples=100)


@pytest.mark.parametrize("name", ["league", "td"])
def test_run_folders(name, tmp_path):
    def read(file):
        folder = copy_with(original, tmp_path, *file)
        before = files_in(folder)
        try:
            run = Run.resume(folder)
        except SorryError:
            assert files_in(folder) == before
            return None
        done, planned = run.learner.steps, run.recipe.steps
        assert 0 <= done <= 2 * planned
        run.learner.reseed()
        assert run.learner.update()["games"] >= 0
        return done, planned

    original = GOLDEN / f"run-{name}"
    state, (checkpoint,) = original / "resume.safetensors", original.glob("checkpoints/*")
    others, steps = [original / "recipe.toml", checkpoint], int(log_of(original)[-1]["steps"])
    sound = [((path, undamaged(path)), (steps, 2048)) for path in [state, *others]]
    fuzz(read, sound=sound, damaged=damaged_file([state] * 8 + others), examples=30)

    # With one step to go the learning rate is all but 0, so the next checkpoint shows the weights that were read.
    folder = copy_with(original, tmp_path, state, undamaged(state))
    train(resume=folder, settings={"steps": steps + 1})
    old, new = (safetensors.numpy.load_file(path) for path in sorted(folder.glob("checkpoints/*")))
    assert new.keys() == old.keys()
    for layer, weights in old.items():
        np.testing.assert_allclose(new[layer], weights, atol=1e-3)


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        ("optimizer.1.exp_avg", "one row less", "does not fit the net"),
        ("optimizer.1.exp_avg_sq", "negative", "does not fit the net"),
        ("optimizer.1.step", "NaN", "finite"),
        ("league", "negative", "league's record"),
        ("log", "one row less", "log does not end"),
    ],
)
def test_a_state_that_training_cannot_have_left_is_refused(name, change, cause, tmp_path):
    path = copy_of(GOLDEN / "run-league", tmp_path) / "resume.safetensors"
    facts, tensors = read_tensors(path, "sorry-run")
    write_tensors(path, "sorry-run", facts, tensors | {name: _TENSOR_CHANGES[change](tensors[name])})
    with pytest.raises(SorryError, match=cause):
        Run.resume(path.parent)


def test_journals(tmp_path):
    def read(file):
        path, folder = file[0], copy_with(original, tmp_path, *file)
        try:
            result = arena.run({"a": FirstLegal(), "b": "greedy"}, Classic(players=2, pawns=2), 8, journal=folder)
        except SorryError as error:
            assert path.name == "plan.json" or "its games do not repeat" in str(error)
            return None
        assert (result.games, result.truncated) == (8, 0)
        assert sum(agent.win_rate for agent in result.agents) == 1
        assert 0 < result.mean_turns <= result.rules.max_turns
        assert all(np.isfinite([agent.mean_score, agent.seconds_per_decision]).all() for agent in result.agents)
        # Damage may cost time, but it must not change who won.
        assert result.mean_turns == recorded["mean_turns"]
        for agent, old in zip(result.agents, recorded["agents"], strict=True):
            assert (agent.win_rate, agent.mean_score) == (old["win_rate"], old["mean_score"])
        return [agent.seconds_per_decision for agent in result.agents]

    original, recorded = GOLDEN / "journal", json.loads((GOLDEN / "arena.json").read_text())
    paths = sorted(original.iterdir())
    # A chunk that is refused is played again, to the same end. Only its times show that it was read.
    times = pytest.approx([agent["seconds_per_decision"] for agent in recorded["agents"]])
    fuzz(read, sound=[((path, undamaged(path)), times) for path in paths], damaged=damaged_file(paths), examples=150)


ROW = next(csv.DictReader((GOLDEN / "games.csv").read_text().splitlines())) | {"agent_0": "greedy", "agent_1": "random"}
ROW |= {"winner": "0", "turns": "51", "score_0": "2", "score_1": "1"}  # as those two play it
# A short line leaves None in a row, and a data frame has numbers.
CELLS = values | values.map(str) | st.sampled_from(["search:1:greedy", "greedy #2", "2.39E+18", "0x" + "f" * 17])


def read_row(changes):
    row = ROW | changes
    try:
        positions = arena.play_again(row)
    except SorryError:
        return None
    first, last = positions[0], positions[-1]
    assert last.over
    last._check("the game")
    assert (last.winners, last.turns, last.scores) == ((0,), 51, (2, 1))  # No change touches these columns.
    assert first.rules == read_rules(json.loads(row["rules"]))
    return first.rules, first.seed, first.player


def test_rows_of_games():
    meaning = (Classic(players=2, pawns=2), 0x2130748AAAC80268, 0)
    sound = [({}, meaning), ({"first": 0.0}, meaning), ({"agent_0": "greedy #2"}, meaning)]
    cells = st.dictionaries(st.sampled_from(["version", "seed", "first", "agent_0", "rules"]), CELLS, max_size=1)
    rules = damaged_json(ROW["rules"]).map(lambda content: {"rules": content.decode(errors="replace")})
    fuzz(read_row, sound=sound, damaged=cells | rules, examples=200)


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (ROW | {"version": "2"}, "format version 2"),
        (ROW | {"seed": "2.39E+18"}, "seed cannot be '2.39E"),
        (ROW | {"first": 0.5}, "first cannot be 0.5"),
        (ROW | {"agent_1": None}, "no 'agent_1'"),
        (list(ROW.values()), "maps its columns"),
    ],
)
def test_a_damaged_row_names_its_column(row, cause):
    with pytest.raises(SorryError, match=cause):
        arena.play_again(row)


def test_a_row_may_come_from_a_spreadsheet_or_a_data_frame():
    saved = {column.replace("version", "\ufeffVersion"): cell for column, cell in ROW.items()} | {"first": np.int64(0)}
    assert arena.play_again(saved)[-1].to_json() == arena.play_again(ROW)[-1].to_json()


@every_short_game
def test_a_replay_that_stops_anywhere_can_be_reviewed(rules):
    whole = Replay.record(rules, ["greedy"])
    for count in range(len(whole.events) + 1):
        result = review(Replay(rules, whole.first, whole.events[:count]))
        assert sum(account.result for account in result.accounts) == pytest.approx(1, abs=1e-3)
