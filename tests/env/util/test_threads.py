"""Threads change no game."""

import threading

import gymnasium
import pytest

from sorry_env import Batch, CardRevenge, Classic, SorryError
from sorry_env.sb3 import SorryVecEnv

from support.games import assert_same, last_legal, seen_in_steps


@pytest.mark.parametrize("rules", [Classic(max_turns=40), CardRevenge()], ids=str)
def test_a_batch_plays_the_same_games_on_three_threads(rules):
    one, three = Batch(rules, 1601), Batch(rules, 1601, threads=3)
    ended = 0
    for _ in range(120):
        results = one.step(last_legal(one.masks))
        assert_same(results, three.step(last_legal(three.masks)))
        assert_same((one.observations, one.players), (three.observations, three.players))
        ended += (results[1] | results[2]).sum()
    assert ended


@pytest.mark.parametrize("opponents", ["greedy", ["random", "greedy", "expert"]])
def test_a_vector_env_plays_the_same_games_on_two_threads(opponents):
    assert_same(*(seen_in_steps(SorryVecEnv(Classic(), 1030, opponents, threads=threads), 8) for threads in (1, 2)))


def test_make_vec_takes_threads():
    env = gymnasium.make_vec("sorry/classic-v0", 8, threads=2)
    assert env._games.table.threads == 2


@pytest.mark.parametrize("threads", [0, 257, 1.5, "2"])
def test_a_bad_number_of_threads_is_refused(threads):
    with pytest.raises(SorryError, match="threads"):
        Batch(Classic(), 4, threads=threads)


def test_stepping_a_batch_from_a_second_thread_is_refused():
    batch, inside, tried = Batch(Classic(), 4), threading.Event(), threading.Event()
    actions = last_legal(batch.masks)

    class Slow:
        def __array__(self, dtype=None, copy=None):
            inside.set()
            tried.wait(60)
            return actions

    thread = threading.Thread(target=batch.step, args=(Slow(),))
    thread.start()
    assert inside.wait(60)
    try:
        with pytest.raises(SorryError, match="another thread"):
            batch.step(actions)
    finally:
        tried.set()
        thread.join()
    batch.step(last_legal(batch.masks))
