"""TRL's GRPO trains a language model on positions that the coach grades. It needs the extra "llm".

python examples/llm_grpo.py HuggingFaceTB/SmolLM2-135M-Instruct
"""

import argparse
import random
from typing import ClassVar

import numpy as np
import torch
from datasets import Dataset
from transformers import pipeline, set_seed
from trl import GRPOConfig, GRPOTrainer

import sorry_agents
import sorry_env
from sorry_env.text import parse_move, prompt

RULES = sorry_env.Classic(players=2)
FOLDER = "runs/llm_grpo"
MAX_TOKENS = 5  # Enough for "Answer: 12". Give a larger model room to reason.
ON_GPU = torch.cuda.is_available()  # If not, we use float32: the default, bfloat16, is very slow on many CPUs.


def chat(view, moves):
    """A model this small makes nothing of the rules. Give a larger one `view.rules.describe()` as a system message."""
    return [{"role": "user", "content": prompt(view, moves)}]


def exercises(count, seed):
    """One position with a choice from each of so many random games."""
    rng, rows = random.Random(seed), []
    while len(rows) < count:
        game, choices = sorry_env.Game(RULES, rng.getrandbits(64)), []
        while not game.over:
            choices += [game.copy()] * (len(game.legal_actions()) > 1)
            game.step(rng.choice(game.legal_actions()))
        game = rng.choice(choices)
        rows.append({"prompt": chat(game.view(), game.legal_moves()), "position": game.to_json()})
    return Dataset.from_list(rows)


def loss_of(env, position, reply):
    """The winning chance that a reply gives away, or None if it names no move."""
    env.reset(seed=0, options={"game": sorry_env.Game.from_json(position)})
    return env.step(reply)[-1].get("loss")


class Model(sorry_agents.Bot):
    """It is copied for each seat, so the weights are kept in the class."""

    loaded: ClassVar = {}

    def __init__(self, name):
        self.name = name

    def reply(self, messages):
        if self.name not in self.loaded:
            self.loaded[self.name] = pipeline("text-generation", self.name, dtype="auto" if ON_GPU else "float32")
        replies = self.loaded[self.name](messages, max_new_tokens=MAX_TOKENS, do_sample=False)
        return replies[0]["generated_text"][-1]["content"]

    def choose(self, view, moves):
        return parse_move(self.reply(chat(view, moves)), moves)


def report(name, env, tests, reply):
    """An unreadable reply counts as a random move, as it does in the arena."""
    readable, losses = 0, []
    for test in tests:
        loss = loss_of(env, test["position"], reply(test["prompt"]))
        readable += loss is not None
        moves = sorry_env.Game.from_json(test["position"]).legal_moves()
        losses.append(np.mean([loss_of(env, test["position"], str(move)) for move in moves]) if loss is None else loss)
    mean, margin = 100 * np.mean(losses), 196 * np.std(losses) / np.sqrt(len(losses))
    print(f"{name}: {readable / len(tests):.0%} readable, {mean:.2f} +- {margin:.2f} points lost for each choice")


def main(model, steps=20, tests=200, games=8, arena_rules=RULES):
    set_seed(0)
    env, unseen = sorry_env.text_env(RULES, coach="expert"), exercises(tests, seed=1)

    def reward(completions, position, **_):
        losses = [loss_of(env, each, reply[0]["content"]) for each, reply in zip(position, completions, strict=True)]
        return [-1.0 if loss is None else -loss for loss in losses]

    report("random", env, unseen, lambda messages: "")
    report("before", env, unseen, Model(model).reply)
    settings = GRPOConfig(
        FOLDER, max_steps=steps, per_device_train_batch_size=8, num_generations=8, max_completion_length=MAX_TOKENS,
        learning_rate=2e-5, temperature=0.6, use_cpu=not ON_GPU, bf16=ON_GPU, gradient_checkpointing=False,
        logging_steps=5, save_strategy="no", report_to="none",
    )  # fmt: skip
    trainer = GRPOTrainer(model, reward, settings, train_dataset=exercises(steps, seed=2))
    trainer.train()
    trainer.save_model(FOLDER)
    report("after", env, unseen, Model(FOLDER).reply)
    Model.loaded.clear()  # The arena sends the class to a process of its own, which loads the weights again.
    print(sorry_agents.arena.run([Model(FOLDER), "random"], arena_rules, games, on_failure="random"))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model", help="a name on the Hugging Face hub, or a folder")
    parser.add_argument("--steps", type=int, default=20)
    main(**vars(parser.parse_args()))
