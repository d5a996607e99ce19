"""Ways to damage what our readers read, for hypothesis. FUZZ_FACTOR=100 tries a hundred times as many."""

import copy
import json
import os

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

_ODD = [
    None, True, False, 0.5, 1.0, -0.0, 1e-320, 1e308, float("nan"), float("inf"), 2**15, 2**31 - 1, 2**31, 2**63, 2**64,
    -(2**63), 10**30, 10**400, "", " ", "x", "-1", "1", "\x00", "\ud800", "\x1b[2J", "\N{SUPERSCRIPT TWO}", "x" * 5000,
    "red", "classic", "times_table", "card_revenge", [], [[]], [None], [0, 1], ["a", "b"], {}, {"a": 1}, {"": {}},
]  # fmt: skip
_KEYS = ["", "x", "self", "game", "Game", "players", "teams", "colors", "hand_size", "max_turns", "accuracy", "orders"]

values = st.integers(-2, 5) | st.sampled_from(_ODD) | st.integers(-130, 600) | st.sampled_from(_ODD[::-1])


def fuzzed(examples):
    return settings(
        max_examples=examples * int(os.environ.get("FUZZ_FACTOR", 1)),
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
    )


@st.composite
def changed(draw, original):
    """A copy of nested dicts and lists, with a value or two replaced, removed or added."""
    result = copy.deepcopy(original)
    for _ in range(draw(st.sampled_from([1, 1, 1, 2]))):
        holder = result
        while holder:
            key = draw(st.sampled_from(list(holder) if isinstance(holder, dict) else range(len(holder))))
            if isinstance(holder[key], dict | list) and holder[key] and draw(st.integers(0, 3)) < 3:
                holder = holder[key]
                continue
            change, value = draw(st.sampled_from(["set", "set", "set", "remove", "add"])), copy.deepcopy(draw(values))
            if change == "set":
                holder[key] = value
            elif change == "remove":
                del holder[key]
            elif isinstance(holder, dict):
                holder[draw(st.sampled_from(_KEYS))] = value
            else:
                holder.insert(key, copy.deepcopy(holder[key]))
            break
    return result


@st.composite
def spliced(draw, content):
    """The bytes, with a stretch cut out or replaced."""
    start, length = draw(st.integers(0, len(content))), draw(st.sampled_from([0, 1, 1, 8, len(content)]))
    pieces = [b"0", b"9", b"-", b"e9", b".", b'"', b",", b"\n", b"\\", b"[" * 5000, b"9" * 5000]
    return content[:start] + draw(st.sampled_from(pieces) | st.binary(max_size=3)) + content[start + length :]


def as_json(content):
    return json.dumps(content).encode()


def damaged_json(text):
    return changed(json.loads(text)).map(as_json) | spliced(text.encode())
