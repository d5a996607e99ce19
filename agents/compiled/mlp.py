"""Running a stock multilayer perceptron on observations, row by row."""

import math

from sorry_env.lowlevel import Array, jit

from .net import dense

ACTIVATIONS = ("Tanh", "ReLU", "LeakyReLU", "ELU", "SiLU", "GELU")
_TANH, _RELU, _LEAKY_RELU, _ELU, _SILU, _GELU = range(len(ACTIVATIONS))


@jit
def _activated(value: float, activation: int) -> float:
    if activation == _TANH:
        return 1 - 2 / (math.exp(2 * value) + 1)
    if activation == _SILU:
        return value / (1 + math.exp(-value))
    if activation == _GELU:
        return value * (1 + math.erf(value / math.sqrt(2))) / 2
    if value > 0:
        return value
    if activation == _ELU:
        return math.expm1(value)
    return 0.01 * value if activation == _LEAKY_RELU else 0.0


@jit
def run_layer(weights: Array, bias: Array, activation: int, inputs: Array, out: Array) -> None:
    for row in range(len(out)):
        dense(weights, bias, inputs[row], out[row])
        for unit in range(out.shape[1]):
            out[row, unit] = _activated(out[row, unit], activation)


@jit
def score_actions(weights: Array, bias: Array, inputs: Array, masks: Array, scores: Array) -> None:
    """The last layer, for the legal actions only."""
    for row in range(len(masks)):
        for action in range(masks.shape[1]):
            if masks[row, action]:
                dense(weights[action:], bias[action:], inputs[row], scores[row, action : action + 1])
