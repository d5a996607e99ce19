"""Damaged recipes, checkpoints, run folders, journals and rows: only our own errors come out.

Files get a fresh checksum after the damage, as if another program had written them, so that it reaches the readers.
"""

import csv
import json
import shutil

import numpy as np
import pytest
import safetensors
import safetensors.numpy
from hypothesis import given
from hypothesis import strategies as st

from sorry_agents import arena, load
from sorry_agents.store.checkpoints import Checkpoint, digest, read_tensors, write_tensors
from sorry_agents.training.recipe import Recipe, packaged_recipes, read_recipe
from sorry_agents.training.run import Run
from sorry_env import Classic, Game, SorryError

from support import GOLDEN
from support.agents import FirstLegal, files_in
from support.damage import changed, damaged_json, fuzzed, spliced, values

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


@st.composite
def damaged_tensors(draw, path):
    """The bytes of one of our safetensors files."""
    with safetensors.safe_open(path, "numpy") as file:
        header = json.loads(file.metadata()["sorry"])
    tensors = safetensors.numpy.load_file(path)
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
    return safetensors.numpy.save(tensors, {"sorry": json.dumps(header | {"sha256": digest(tensors)})})


def copy_of(folder, tmp_path):
    shutil.rmtree(tmp_path / "copy", ignore_errors=True)
    return shutil.copytree(folder, tmp_path / "copy")


@pytest.mark.parametrize("name", ["league", "times_table_answers", "expert_card_revenge"])
@fuzzed(100)
@given(data=st.data())
def test_recipes(name, tmp_path, data):
    path, original = tmp_path / "my.toml", read_recipe(packaged_recipes()[name])
    try:
        if data.draw(st.booleans()):
            recipe = Recipe.from_dict(data.draw(changed(original.to_dict())))
        else:
            path.write_bytes(data.draw(spliced(original.to_toml().encode())))
            recipe = read_recipe(path)
    except SorryError:
        return
    path.write_text(recipe.to_toml(), encoding="utf-8")
    assert read_recipe(path) == recipe
    assert recipe.with_absolute_paths().rules == recipe.rules
    Game(recipe.rules)._check("the recipe's game")


@pytest.mark.parametrize("name", ["mlp-classic", "policy-times_table_answers", "value-card_revenge"])
@fuzzed(100)
@given(data=st.data())
def test_checkpoints(name, tmp_path, data):
    original = GOLDEN / f"{name}.safetensors"
    game = Game(Checkpoint.read(original).rules)
    (tmp_path / "agent").write_bytes(data.draw(damaged_tensors(original)))
    search, deterministic = data.draw(st.sampled_from(["", "search:20:"])), data.draw(st.booleans())
    try:
        agent = load(f"{search}{tmp_path / 'agent'}", game.rules, deterministic=deterministic)
    except SorryError:
        return
    for _ in range(8):
        action = agent.move(game)
        assert action in game.legal_actions()
        game.step(action)


@pytest.mark.parametrize("name", ["league", "td"])
@fuzzed(30)
@given(data=st.data())
def test_run_folders(name, tmp_path, data):
    folder = copy_of(GOLDEN / f"run-{name}", tmp_path)
    others = [folder / "recipe.toml", *folder.glob("checkpoints/*")]
    path = data.draw(st.sampled_from([folder / "resume.safetensors"] * 8 + others))
    path.write_bytes(data.draw(spliced(path.read_bytes()) if path.suffix == ".toml" else damaged_tensors(path)))
    before = files_in(folder)
    try:
        run = Run.resume(folder)
    except SorryError:
        assert files_in(folder) == before
        return
    assert 0 <= run.learner.steps <= 2 * run.recipe.steps
    run.learner.reseed()
    assert run.learner.update()["games"] >= 0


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


@fuzzed(150)
@given(data=st.data())
def test_journals(tmp_path, data):
    folder = copy_of(GOLDEN / "journal", tmp_path)
    path = data.draw(st.sampled_from(sorted(folder.iterdir())))
    path.write_bytes(data.draw(damaged_json(path.read_text()) if path.suffix == ".json" else damaged_tensors(path)))
    try:
        result = arena.run({"a": FirstLegal(), "b": "greedy"}, Classic(players=2, pawns=2), 8, journal=folder)
    except SorryError as error:
        assert path.name == "plan.json" or "its games do not repeat" in str(error)
        return
    assert (result.games, result.truncated) == (8, 0)
    assert sum(agent.win_rate for agent in result.agents) == 1
    assert 0 < result.mean_turns <= result.rules.max_turns
    assert all(np.isfinite([agent.mean_score, agent.seconds_per_decision]).all() for agent in result.agents)


ROW = next(csv.DictReader((GOLDEN / "games.csv").read_text().splitlines())) | {"agent_0": "greedy", "agent_1": "random"}
ROW |= {"winner": "0", "turns": "51", "score_0": "2", "score_1": "1"}  # as those two play it
# A short line leaves None in a row, and a data frame has numbers.
CELLS = values | values.map(str) | st.sampled_from(["search:1:greedy", "greedy #2", "2.39E+18", "0x" + "f" * 17])


@fuzzed(200)
@given(
    st.dictionaries(st.sampled_from(["version", "seed", "first", "agent_0", "rules"]), CELLS, max_size=1)
    | damaged_json(ROW["rules"]).map(lambda content: {"rules": content.decode(errors="replace")})
)
def test_rows_of_games(changes):
    try:
        positions = arena.play_again(ROW | changes)
    except SorryError:
        return
    assert positions[-1].over
    positions[-1]._check("the game")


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
