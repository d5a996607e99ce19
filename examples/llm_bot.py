"""A Bot that asks a language model on any OpenAI-compatible server. It needs the extra "llm".

transformers serve HuggingFaceTB/SmolLM2-135M-Instruct --port 8000 --dtype float32
python examples/llm_bot.py http://localhost:8000/v1 HuggingFaceTB/SmolLM2-135M-Instruct
"""

import argparse
import os

import openai

import sorry_agents
import sorry_env
from sorry_env.text import parse_move, prompt

RULES = sorry_env.Classic(players=2)


class Asker(sorry_agents.Bot):
    def __init__(self, address, model, max_tokens=256, concurrency=8):
        self.address, self.name, self.max_tokens, self.concurrency = address, model, max_tokens, concurrency

    def choose(self, view, moves):
        return parse_move(self.ask(view.rules.describe(), prompt(view, moves)), moves)

    def ask(self, system, user):
        chat = [{"role": "system", "content": system}, {"role": "user", "content": user}]
        # The key has a name of its own, so that one for OpenAI is never sent to another server.
        with openai.OpenAI(base_url=self.address, api_key=os.environ.get("LLM_API_KEY", "none")) as client:
            reply = client.chat.completions.create(
                model=self.name, messages=chat, max_tokens=self.max_tokens, temperature=0
            )
        return reply.choices[0].message.content or ""


def main(address, model, games=20, rules=RULES, **options):
    bot = Asker(address, model, **options)
    bot.ask("Be brief.", "Hello.")  # A wrong address or name fails now, and not as a match of random moves.
    result = sorry_agents.arena.run([bot, "random"], rules, games, on_failure="random", time_limit=300)
    print(result)
    return result


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("address", help="the server's, which usually ends in /v1")
    parser.add_argument("model", help="its name on that server")
    parser.add_argument("--games", type=int, default=20)
    main(**vars(parser.parse_args()))
