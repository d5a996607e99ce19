"""The language-model examples, with a small real model. They download it once, and need the extra "llm"."""

import contextlib
import re
import socket
import subprocess
import sys
import time
import urllib.request
from pathlib import Path

from openenv.core import GenericEnvClient

import sorry_env

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
EXAMPLES = Path(__file__).parents[2] / "examples"
SHORT = sorry_env.Classic(players=2, hand_size=2, max_turns=1)  # one choice in a game


@contextlib.contextmanager
def serving(*command):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    server = subprocess.Popen([sys.executable, "-m", *command, "--host", "127.0.0.1", "--port", str(port)])
    try:
        for _ in range(600):
            assert server.poll() is None
            with contextlib.suppress(OSError):
                urllib.request.urlopen(f"http://127.0.0.1:{port}/health", timeout=5).close()
                break
            time.sleep(0.5)
        yield f"http://127.0.0.1:{port}"
    finally:
        server.kill()
        server.wait()


def test_the_bot_asks_a_real_server(example):
    with serving("transformers.cli.transformers", "serve", MODEL, "--dtype", "float32") as address:
        own = example("llm_bot")["main"](f"{address}/v1", MODEL, games=8, rules=SHORT, max_tokens=4).agents[0]
    assert own.choices > 0
    assert own.failures.keys() <= {"illegal"}  # Every request got a reply, though few can be read.


def test_grpo_trains_and_the_model_enters_the_arena(example, capsys):
    example("llm_grpo")["main"](MODEL, steps=1, tests=2, arena_rules=SHORT)
    printed = capsys.readouterr().out
    assert re.findall(r"(\w+): \d+% readable", printed) == ["random", "before", "after"]
    assert Path("runs/llm_grpo/model.safetensors").exists()
    assert re.search(r"^runs/llm_grpo +[\d.]+%", printed, re.MULTILINE) and "crash in game" not in printed


def test_openenv_serves_the_text_env():
    env = sorry_env.text_env(players=2)
    with (
        serving("uvicorn", "--app-dir", str(EXAMPLES), "openenv_server:app") as address,
        GenericEnvClient(base_url=address).sync() as client,
    ):
        assert client.reset(seed=1).observation["text"] == env.reset(seed=1)[0]
        while not (step := client.step({"text": "Answer: 1"})).done:
            assert step.observation["text"] == env.step("1")[0]
        assert step.reward == env.step("1")[1] != 0
