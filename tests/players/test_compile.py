"""`sorry compile` leaves nothing for the first use."""

import os
import subprocess
import sys

import pytest

from sorry_agents.cli import main


def test_an_unknown_part_is_refused(capsys):
    assert main(["compile", "trainig"]) == 1
    assert "training" in capsys.readouterr().err


@pytest.mark.slow
def test_the_commands_compile_nothing_afterwards(tmp_path):
    def sorry(words):
        environment = os.environ | {"SORRY_CACHE_DIR": str(tmp_path / "cache")}
        command = [sys.executable, "-m", "sorry_agents", *words.split()]
        return subprocess.run(command, env=environment, cwd=tmp_path, check=True, capture_output=True, text=True).stderr

    assert "compiling" in sorry("compile --game classic")
    for words in (
        "train quick --players 2 steps=1 evaluation.games=10 evaluation.final_games=10 --out run",
        "arena run expert search:32:expert --players 2 --games 12",
    ):
        assert "compiling" not in sorry(words)
