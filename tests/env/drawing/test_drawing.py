import io
import pickle
import sys
from collections import Counter

import gymnasium
import numpy as np
import pytest
from PIL import Image, ImageColor

import sorry_env
from sorry_env import CardRevenge, Classic, Game, Replay, TimesTable, drawing
from sorry_env._play import story as story
from sorry_env.drawing import spots
from sorry_env.drawing.pen import PAINT


@pytest.mark.parametrize("rules", [Classic(teams=True, hand_size=5, max_turns=300), TimesTable(miss="undo")], ids=repr)
def test_the_pawns_ways_lead_from_each_position_to_the_next(rules):
    for before, event, after in Replay.record(rules, ["random"], seed=2).steps():
        places = Counter((pawn.color, pawn.place) for pawn in spots.pawns(before))
        for leg in story.motions(before, event, after):
            assert places[leg.color, leg.start] > 0
            places[leg.color, leg.start] -= 1
            places[leg.color, leg.end] += 1
        assert places == Counter((pawn.color, pawn.place) for pawn in spots.pawns(after))


def test_only_cards_that_are_played_get_named():
    names = ["A", "B", "C", "D"]
    for step in Replay.record(CardRevenge(), ["random"], seed=1).steps():
        told = " ".join(story.tell(*step, names))
        named = {card for card in step.before.rules._spec.outcomes[:52] if f"{card} " in f"{told} "}
        assert named <= {step.after.top_card}


def test_a_picture_shows_pawns_and_the_last_move():
    game = Game.from_position(Classic(players=2), {"red": [20]}, "red", {"red": ["3"]})
    game.step(game.legal_actions()[0])
    image, unmarked = drawing.picture(game), drawing.picture(Game.from_json(game.to_json()))
    pawn, footprint = (tuple(round(8 + 34 * each) for each in spots.square_center(square)) for square in (23, 21))
    assert image.getpixel((pawn[0] + 2, pawn[1] - 8)) == image.getpixel(footprint) == ImageColor.getrgb(PAINT["red"])
    assert unmarked.getpixel(footprint) == (255, 255, 255)
    assert Image.open(io.BytesIO(game._repr_png_())).tobytes() == image.tobytes()
    assert drawing.text(game).startswith("red plays 3: red 20 to 23\n")


@pytest.mark.parametrize("rules", [TimesTable(answers="agent", max_turns=15), CardRevenge(max_turns=15)], ids=repr)
def test_every_position_can_be_drawn(rules):
    frames = [drawing.picture(step.after) for step in Replay.record(rules, ["greedy"]).steps()]
    assert {frame.size for frame in frames} == {(848, 560)}
    assert len({frame.tobytes() for frame in frames}) > len(frames) / 2


def test_a_gif_has_a_frame_for_each_move(tmp_path):
    drawing.save_gif(Replay.record(Classic(max_turns=12), ["greedy"]), tmp_path / "a.gif", width=424)
    with Image.open(tmp_path / "a.gif") as gif:
        assert (gif.n_frames, gif.size) == (13, (424, 280))


def test_record_video(tmp_path):
    env = gymnasium.make("sorry/classic-v0", render_mode="rgb_array")
    with gymnasium.wrappers.RecordVideo(env, str(tmp_path / "videos"), video_length=4) as env:
        _, info = env.reset(seed=0)
        for _ in range(4):
            *_, info = env.step(np.argmax(info["action_mask"]))
    assert next(tmp_path.glob("videos/*.mp4")).stat().st_size > 10_000


def test_human_mode_prints_where_there_is_no_screen(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "tkinter", None)
    env = sorry_env.env(Classic(), "human")
    env.reset(seed=0)
    assert "to play" in capsys.readouterr().out
    assert pickle.loads(pickle.dumps(env)).game.hands == env.game.hands
