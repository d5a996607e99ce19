"""The text env, served through OpenEnv at http://127.0.0.1:8000. It needs the extra "llm"."""

import uvicorn
from openenv.core.env_server import Action, Environment, Observation, State, create_fastapi_app

import sorry_env


class Reply(Action):
    text: str


class Prompt(Observation):
    text: str


class Sorry(Environment):
    state = property(lambda self: State())

    def __init__(self):
        super().__init__()
        self.env = sorry_env.text_env(sorry_env.Classic(players=2), opponents="greedy")

    def reset(self, seed=None, episode_id=None, **options):
        return Prompt(text=self.env.reset(seed=seed)[0])

    def step(self, action, timeout_s=None, **options):
        text, reward, terminated, truncated, _ = self.env.step(action.text)
        return Prompt(text=text, reward=reward, done=terminated or truncated)


app = create_fastapi_app(Sorry, Reply, Prompt)

if __name__ == "__main__":
    uvicorn.run(app, host="127.0.0.1", port=8000)
