"""Games that differ only in what the mover cannot see."""

import json

from sorry_env import Game


def with_other_secrets(game, seed):
    """The same game, seed and count of moves, but with other cards wherever the mover cannot see."""
    guess = Game.from_observation(game.rules, game.observation(), seed, seat=game.turn)
    content, guessed = json.loads(game.to_json()), json.loads(guess.to_json())["state"]
    hidden = {"hands", "pile", "known", "deck_stream", "dice_stream"} & set(guessed)
    content["state"] |= {name: guessed[name] for name in hidden}
    return Game.from_json(json.dumps(content))
