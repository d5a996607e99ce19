"""Profiles, and the action values that they stand on."""

import dataclasses
import io
import json
import pickle
import shlex

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from sorry_agents import arena, load, record
from sorry_agents.cli import main
from sorry_agents.coach import Coach, profile, review
from sorry_agents.coach.plot import profile_plot
from sorry_agents.solver import solve
from sorry_env import AgentError, CardRevenge, Classic, Game, Replay, SorryError, TimesTable

from support import GOLDEN
from support.agents import ONE_PAWN, choices

SMALL = Classic(players=2, pawns=2)


@pytest.mark.parametrize(("name", "rules"), [("expert", SMALL), ("master", Classic()), ("perfect", ONE_PAWN)])
def test_action_values_are_the_coachs_chances(name, rules):
    agent, (observations, masks, _) = load(name, rules), choices(rules, 8, 5)
    values = agent.action_values(observations, masks)
    assert (np.isnan(values) == (masks == 0)).all()
    assert np.nanargmax(values, axis=1).tolist() == agent.act(observations, masks).tolist()
    for observation, row in zip(observations, values, strict=True):
        hints = Coach(rules, agent).hint(Game.from_observation(rules, observation))
        assert [hint.chance for hint in hints] == pytest.approx([row[hint.action] for hint in hints], abs=1e-6)


def test_other_agents_say_that_they_have_no_action_values():
    with pytest.raises(AgentError, match="greedy has no action values"):
        load("greedy", SMALL).action_values(*choices(SMALL, 2, 1)[:2])


@pytest.mark.parametrize(("rules", "coach"), [(SMALL, "expert"), (ONE_PAWN, "perfect")])
def test_a_mistake_has_its_two_moves(rules, coach):
    replays = [Replay.record(rules, ["random"], seed) for seed in range(4)]
    mistakes = [(replay, each) for replay in replays for each in review(replay, Coach(rules, coach)).mistakes]
    assert mistakes
    for replay, each in mistakes:
        assert (str(each.played_move), str(each.better_move)) == (each.played, each.better)
        assert each.played_move.action == replay.events[each.event]
        assert each.better_move in replay.game(each.event).legal_moves()


def judged_plainly(frame, coach):
    """Row by row, through hints."""
    frame = frame[~frame["kind"].isin(["answer", "too late"])]
    hints = [coach.hint(Game.from_text(position)) for position in frame["position"]]
    chosen = [
        next(hint for hint in own if hint.action == action) for own, action in zip(hints, frame["action"], strict=True)
    ]
    stages = np.take(["early", "middle", "late"], 3 * (frame["turn"] - 1) // frame["game_turns"], mode="clip")
    losses = [own[0].chance - hint.chance for own, hint in zip(hints, chosen, strict=True)]
    return frame.assign(loss=losses, stage=stages, card=frame["card"].fillna("no card"))


@pytest.mark.parametrize(
    "rules",
    [SMALL, TimesTable(players=2, answers="agent", max_turns=20), CardRevenge(players=2, max_turns=20)],
    ids=lambda rules: rules.name,
)
def test_the_figures_are_those_of_a_hint_for_each_choice(rules, tmp_path):
    agents, file = ["greedy", "random"], tmp_path / "games.parquet"
    record(agents, rules, 12, out=file)
    frame, played = judged_plainly(pd.read_parquet(file), Coach(rules)), profile(agents, rules, 12)
    for agent in *played.agents, *profile(file).agents:
        own = frame[frame["agent"] == agent.name]
        assert (agent.total.choices, agent.seats) == (len(own), 12)
        assert agent.total.per_choice.value == pytest.approx(own["loss"].mean(), abs=1e-5)
        assert agent.total.mistakes == pytest.approx((own["loss"] > 0.002).mean())
        by_deal = own.groupby("deal")["loss"].sum() / 2
        margin = 2.570582 * by_deal.sem()  # Student's, for six deals
        assert agent.total.per_game.high == pytest.approx(by_deal.mean() + margin, abs=1e-4)
        for split in "card", "kind", "stage":
            found = {name: losses.per_game.value for name, losses in agent.by[split].items()}
            assert found == pytest.approx((own.groupby(split)["loss"].sum() / 12).to_dict(), abs=1e-4)
        assert [each.cost for each in agent.costliest] == pytest.approx(own["loss"].nlargest(5).tolist(), abs=1e-5)
        worst = own.loc[own["loss"].idxmax()]
        assert agent.costliest[0][1:3] == (worst["position"], worst["move"])
    assert played.agents[0].counts == arena.run(agents, rules, 12, counts=True).agents[0].counts


def test_judged_by_perfect_it_agrees_with_the_solver():
    exact = solve(ONE_PAWN).loss("random", games=20_000)
    total = profile(["random", "perfect"], ONE_PAWN, 4000, coach="perfect").agents[0].total
    assert total.per_game.low < exact.per_game < total.per_game.high < 1.2 * exact.per_game
    assert total.per_choice.low < exact.per_decision < total.per_choice.high
    assert total.mistakes == pytest.approx(exact.mistakes, abs=0.02)


def test_the_command_prints_positions_that_hint_takes(tmp_path, capsys):
    assert (
        main(["profile", "greedy", "random", "--players", "2", "--games", "8", "--plot", str(tmp_path / "a.png")]) == 0
    )
    printed = capsys.readouterr().out.splitlines()
    assert Image.open(tmp_path / "a.png").width > 500
    place = next(number for number, line in enumerate(printed) if "sorry hint" in line)
    assert main(shlex.split(printed[place])[1:]) == 0
    assert capsys.readouterr().out.splitlines()[4].startswith(printed[place - 1].split("Better was [")[1][:-2])


def test_the_json_is_the_golden_files(capsys):
    def read(text):
        return json.loads(text, parse_float=lambda number: pytest.approx(float(number), abs=1e-4))

    assert main(["profile", str(GOLDEN / "games.parquet"), "--json", "--costliest", "2"]) == 0
    assert json.loads(capsys.readouterr().out) == read((GOLDEN / "profile.json").read_text())


def test_a_profile_becomes_a_frame_a_page_and_a_pickle():
    found = profile({"<b>": "greedy", "coach": "expert"}, SMALL, 8)
    first = found.agents[0]
    assert found.to_frame().loc["<b>", ["per_game_high", "bumps"]].tolist() == [
        first.total.per_game.high,
        first.counts["bumps"],
    ]
    assert found.to_frame("Card").loc[("<b>", "7"), "choices"] == first.by["card"]["7"].choices
    assert "<b>" not in found._repr_html_()
    assert "A coach finds no fault" in str(found)
    assert pickle.loads(pickle.dumps(found)).to_dict() == found.to_dict()


@pytest.mark.parametrize(("rules", "cut"), [(SMALL, False), (CardRevenge(players=2), True)])
def test_a_profile_says_when_a_table_leaves_rows_out(rules, cut):
    found = profile("greedy", rules, 8)
    assert (len(found.to_frame("card")) > 12) == cut
    assert ("Only the 12 costliest cards" in str(found)) == cut


def test_games_without_a_choice_have_a_profile():
    found = profile("greedy", Classic(players=2, max_turns=1), 4)
    assert (found.agents[0].total.choices, found.agents[0].total.per_game.value) == (0, 0)
    assert Image.open(io.BytesIO(profile_plot(found))).width > 500
    assert found.to_frame("kind").empty


def test_what_would_give_a_wrong_profile_is_refused(tmp_path):
    with pytest.raises(AgentError, match="rollouts by greedy are too slow"):
        profile("random", SMALL, coach="greedy")
    with pytest.raises(SorryError, match="the coach was made for"):
        profile("random", SMALL, coach=Coach(Classic()))
    with pytest.raises(SorryError, match="not of Classic"):
        profile(GOLDEN / "games.parquet", Classic())
    pd.concat([pd.read_parquet(GOLDEN / "games.parquet")] * 2).to_parquet(tmp_path / "twice.parquet")
    with pytest.raises(SorryError, match="two games with the same number"):
        profile(tmp_path / "twice.parquet")


def test_unfinished_games_are_left_out_and_counted(tmp_path):
    rules = Classic(players=2, pawns=2)
    whole = [Replay.record(rules, ["greedy", "random"], seed) for seed in range(4)]
    cut = [dataclasses.replace(replay, events=replay.events[: len(replay.events) * 3 // 4]) for replay in whole]
    for name, saved in {"whole": whole, "mixed": whole + cut, "cut": cut}.items():
        record(saved=saved, out=tmp_path / f"{name}.parquet")
    mixed = profile(tmp_path / "mixed.parquet")
    assert mixed.agents == profile(tmp_path / "whole.parquet").agents
    assert mixed.unfinished == 4 and "the file has 4" in str(mixed)
    with pytest.raises(SorryError, match="only unfinished games"):
        profile(tmp_path / "cut.parquet")
