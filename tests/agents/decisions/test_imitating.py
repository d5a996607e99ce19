"""`init = "games.parquet"`."""

import shutil

import numpy as np
import pandas as pd
import pytest

from sorry_agents import arena, record, train
from sorry_agents.errors import OtherRulesWarning
from sorry_agents.training.demonstrations import read_recorded
from sorry_agents.training.run import Run
from sorry_env import Classic, SorryError

from support import GOLDEN
from support.agents import tiny_recipe, tiny_train, weights_of

FILE = GOLDEN / "games.parquet"
SHORT = {"steps": 256, "evaluation__games": 0, "evaluation__final_games": 0}


def test_a_file_that_pandas_has_filtered_and_saved_gives_its_rows(tmp_path):
    frame = pd.read_parquet(FILE).query("agent == 'greedy'").drop(columns=["move", "deal"])
    frame["action_mask"] = frame["action_mask"].map(lambda mask: mask.astype(int))
    frame.assign(mine=1).to_parquet(tmp_path / "Mine.PARQUET")
    found = read_recorded(tmp_path / "Mine.PARQUET", tiny_recipe()).demonstrations
    assert 0 < len(frame) < len(pd.read_parquet(FILE))
    np.testing.assert_array_equal(found.observations, np.stack(frame["observation"]))
    np.testing.assert_array_equal(found.masks, np.stack(frame["action_mask"]))
    assert found.actions.tolist() == frame["action"].tolist()
    assert (found.outcomes[np.arange(len(frame)), found.seats] == (frame["return"] > 0)).all()


@pytest.mark.filterwarnings("ignore:.*has not learned well")
@pytest.mark.parametrize("algorithm", ["ppo", "td"])
def test_a_run_imitates_its_own_copy_of_the_file(algorithm, tmp_path):
    recipe = tiny_recipe(init=str(shutil.copy(FILE, tmp_path)), algorithm=algorithm, **SHORT)
    assert f"Imitating the {len(pd.read_parquet(FILE))} choices" in Run.start(recipe, tmp_path / "killed").beginning()
    Run.start(recipe, tmp_path / "calm").train()
    (tmp_path / FILE.name).unlink()
    run = train(resume=tmp_path / "killed")
    assert weights_of(run) == weights_of(tmp_path / "calm")
    assert weights_of(run) != weights_of(tiny_train(tmp_path / "untaught", algorithm=algorithm, **SHORT))
    assert run.to_frame().index.tolist() == [row["steps"] for row in run.progress]


def changed(frame, column, change):
    values = frame[column].tolist()
    values[3] = change(values[3])
    return frame.assign(**{column: values})


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda frame: frame.drop(columns="return"), "writes: return"),
        (lambda frame: frame.drop(columns="position"), "writes: position"),
        (lambda frame: frame[:0], "has no rows"),
        (lambda frame: changed(frame, "action", lambda _: 197), "row 3 of .* action 197, outside its mask"),
        (lambda frame: changed(frame, "action", lambda _: -1), "row 3 of .* has -1 for its action"),
        (lambda frame: changed(frame, "action", lambda _: 1.5), "column 'action'"),
        (lambda frame: changed(frame, "return", lambda _: None), "blank in the column 'return'"),
        (lambda frame: changed(frame, "seat", lambda _: 2), "2 for its seat"),
        (lambda frame: changed(frame, "observation", lambda row: row[:9]), "9 numbers in an observation"),
        (lambda frame: changed(frame, "observation", lambda row: row * 0), "row 3 of .* no game of"),
        (lambda frame: changed(frame, "position", lambda text: text.replace("pawns=2", "pawns=3")), "games of both"),
        (lambda frame: frame.assign(observation="text"), "column 'observation'"),
    ],
)
def test_a_faulty_file_is_refused_by_name_before_a_folder_is_made(damage, message, tmp_path):
    damage(pd.read_parquet(FILE)).to_parquet(tmp_path / "bad.parquet")
    with pytest.raises(SorryError, match=message) as raised:
        tiny_train(tmp_path / "run", init=tmp_path / "bad.parquet")
    assert "bad.parquet" in str(raised.value)
    assert not (tmp_path / "run").exists()


def test_a_file_that_is_cut_short_or_has_a_changed_byte_is_refused(tmp_path):
    whole = FILE.read_bytes()
    middle = len(whole) // 3
    for content in b"", whole[:-9], whole[:middle] + bytes([whole[middle] ^ 1]) + whole[middle + 1 :]:
        (tmp_path / "bad.parquet").write_bytes(content)
        with pytest.raises(SorryError, match=r"bad\.parquet is cut short, damaged"):
            read_recorded(tmp_path / "bad.parquet", tiny_recipe())


def test_other_rules_are_refused_unless_the_rows_fit_them():
    with pytest.raises(SorryError, match="whose encoding is teams and not classic"):
        read_recorded(FILE, tiny_recipe(rules__teams=True))
    with pytest.raises(SorryError, match=r"rules\.players=2"):
        read_recorded(FILE, tiny_recipe(rules__players=4))
    with pytest.raises(SorryError, match="but the recipe is for"):
        read_recorded(FILE, tiny_recipe(rules__hand_size=5))
    with pytest.warns(OtherRulesWarning, match="max_turns=500"):
        read_recorded(FILE, tiny_recipe(rules__max_turns=500))


@pytest.mark.slow
def test_a_clone_of_a_thousand_games_of_the_expert_wins_two_thirds(tmp_path):
    rules = Classic(players=2)
    record(["expert"], rules, 1000, out=tmp_path / "games.parquet")
    settings = {"rules.players": 2, "init": tmp_path / "games.parquet", "steps": 1, "evaluation.final_games": 0}
    clone = train("quick", tmp_path / "run", settings).folder / "checkpoints" / "step-000000000000.safetensors"
    assert arena.run([clone, "greedy"], rules).agents[0].win_rate > 0.67
