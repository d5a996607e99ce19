"""The afterstate net as PPO's policy: its first output is a move's logit, and its second the critic's estimate."""

from sorry_env.lowlevel import NO_ROW, Array, BaseRules, BaseState, board, hot, jit, kernel

from .choices import Choices, restore
from .net import Net, Workspace, forward, write_features
from .sparse import MAX_ACTIVE, FeatureRows

_DIE = 13  # the numbers that a die can show
ROLLS = _DIE * _DIE


@jit
def _forward(game: BaseState, rules: BaseRules, seat: int, net: Net, work: Workspace) -> None:
    forward(work.features[: write_features(game, rules, seat, work.features)], net, work)


@jit
def roll_of(observation: Array) -> int:
    """The observed dice as one number below ROLLS."""
    first = hot(observation, board.encoding.DICE, _DIE)
    second = hot(observation, board.encoding.DICE + _DIE, _DIE)
    return _DIE * max(first, 0) + max(second, 0)


@jit
def score_by_policy(choices: Choices, net: Net, work: Workspace, answers: Array, scores: Array) -> int:
    """Each legal action's logit. `answers` has a row of them for each roll, with a column for each last action."""
    game, rules = choices.games[0], choices.rules[0]
    for row in range(len(scores)):
        count = restore(choices, row, work.legal)
        if count <= 0:
            return row
        answering = kernel.right_action(game, rules) >= 0
        roll = roll_of(choices.observations[row]) if answering else 0
        for action in work.legal[:count]:
            if answering:
                scores[row, action] = answers[roll, action - scores.shape[1]]
            else:
                work.afterstate[0] = game
                kernel.act(work.afterstate[0], rules, action)
                _forward(work.afterstate[0], rules, game.player, net, work)
                scores[row, action] = work.outputs[0]
    return NO_ROW


@jit
def value_by_policy(choices: Choices, net: Net, work: Workspace, out: Array) -> int:
    """The critic's estimate for each observation."""
    game, rules = choices.games[0], choices.rules[0]
    for row in range(len(out)):
        if restore(choices, row, work.legal) < 0:
            return row
        _forward(game, rules, kernel.guess_seat(game, rules, choices.observations[row]), net, work)
        out[row] = work.outputs[1]
    return NO_ROW


@jit
def list_choices(choices: Choices, legal: Array, inputs: FeatureRows, actions: Array) -> int:
    """The inputs for training a policy: first each observation's features, and then the afterstates'.

    `actions` gets a row for each legal action: its observation, the action, and where its score is found:
    a row of `inputs` or, for an answer, -1 minus the roll.
    """
    game, afterstate, rules = choices.games[0], choices.games[1], choices.rules[0]
    used, states, listed = 0, len(choices.masks), 0
    for row in range(len(choices.masks)):
        count = restore(choices, row, legal)
        if count < 0:
            return row
        seat = kernel.guess_seat(game, rules, choices.observations[row])
        answering = kernel.right_action(game, rules) >= 0
        roll = roll_of(choices.observations[row]) if answering else 0
        for index in range(count):
            actions[listed, 0], actions[listed, 1] = row, legal[index]
            actions[listed, 2] = -1 - roll if answering else states
            listed += 1
            if not answering:
                choices.games[1] = game
                kernel.act(afterstate, rules, legal[index])
                used = _note_features(afterstate, rules, seat, inputs.features, used, inputs.spans[states])
                states += 1
        used = _note_features(game, rules, seat, inputs.features, used, inputs.spans[row])
    return NO_ROW


@jit
def _note_features(game: BaseState, rules: BaseRules, seat: int, features: Array, used: int, span: Array) -> int:
    """Append the game's features to the `used` ones, and note where they lie. Returns how many are used now."""
    end = used + write_features(game, rules, seat, features[used : used + MAX_ACTIVE])
    span[0], span[1] = used, end
    return end
