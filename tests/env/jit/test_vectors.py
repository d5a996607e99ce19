"""The single instructions, and the plain versions that stand in for them, give the same numbers."""

import numpy as np
import pytest

from sorry_env._jit import jit, vectors


@pytest.fixture(autouse=True, params=["instructions", "plain"])
def version(request, monkeypatch):
    monkeypatch.setattr(vectors, "_PLAIN", request.param == "plain")


@pytest.mark.parametrize("dtype", [np.int8, np.float32])
def test_a_stretch_is_written_and_added_to(dtype):
    write, add = vectors.writer(5), vectors.adder(5)

    @jit
    def both(out, values):
        write(out, 1, values, 0.1)
        add(out, 2, values, 1 / 3)

    out, values = np.ones(8, np.float32), np.array([3, -7, 0, 11, 127], dtype)
    expected = out.copy()
    expected[1:6] = np.float32(0.1) * values
    expected[2:7] += np.float32(1 / 3) * values
    both(out, values)
    assert out.tolist() == expected.tolist()


def test_counts_become_a_set():
    kinds_in = vectors.set_maker(11)
    assert jit(lambda counts: kinds_in(counts))(np.array([1, 0, 4, *[0] * 7, 2, 9], np.int8)) == 0b100_0000_0101


def test_bits_are_counted():
    count = vectors.bit_counter()
    compiled = jit(lambda members: count(members))
    assert [compiled(members) for members in (0, 1, 0b1011_0000, 2**63 - 1)] == [0, 1, 3, 63]
