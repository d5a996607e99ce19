"""Run by `make test-lowest`, with the lowest version of each dependency that pyproject.toml states."""

import os
import subprocess
import sys
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement

from sorry_env._jit import TESTED


def test_the_versions_are_the_lowest():
    command = [sys.executable, Path(__file__).parents[2] / ".ci" / "lowest.py", *os.environ["NOT_LOWEST"].split()]
    pins = list(map(Requirement, subprocess.check_output(command, text=True).split()))
    assert len(pins) > 20
    assert [pin for pin in pins if metadata.version(pin.name) not in pin.specifier] == []
    assert TESTED
