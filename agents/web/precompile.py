"""Loading all the compiled code that a table calls, so that no table ever waits for the compiler in mid-game."""

import threading
from collections import defaultdict

from sorry_env import Rules
from sorry_env.internal import spec_of
from sorry_env.internal import story as story

from .. import warm_up
from . import workers

_locks = defaultdict[bool, threading.Lock](threading.Lock)
_done: set[bool] = set()


def prepare(rules: Rules) -> None:
    """A worker compiles, into the cache on disk. This process has then only to read it."""
    has_board = spec_of(rules).has_board
    with _locks[has_board]:
        if has_board not in _done:
            workers.run(warm_up.use_positions, has_board)
            warm_up.use_positions(has_board)
            _done.add(has_board)


def rules_in(position: str) -> Rules:
    """The rules in a position's text, with their game prepared."""
    rules = story.rules_in(position)
    prepare(rules)
    return rules
