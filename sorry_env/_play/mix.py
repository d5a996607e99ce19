"""The rules of a table's games, which need not all be the same."""

import functools
from typing import Any

import numpy as np

from ..engine.records import Array
from ..games.rules import MixedRules, Rules, as_rules_list


class RulesMix:
    """Game `row` is played under `listed[index[row]]`."""

    def __init__(self, rules: MixedRules, size: int) -> None:
        self.listed = as_rules_list(rules)
        self.index = np.zeros(size, np.int64)

    def __getstate__(self) -> dict[str, Any]:
        return {"listed": self.listed, "index": self.index}

    @functools.cached_property
    def records(self) -> Array:
        return rules_records(self.listed)

    def of(self, row: int) -> Rules:
        return self.listed[self.index[row]]


def rules_records(listed: tuple[Rules, ...]) -> Array:
    if len(listed) == 1:
        return listed[0]._record
    records = np.zeros(len(listed), listed[0]._record.dtype)  # NumPy's concatenate would pack the fields anew.
    for index, rules in enumerate(listed):
        records[index] = rules._record[0]
    return records
