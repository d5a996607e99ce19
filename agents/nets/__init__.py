"""Agents that play by a checkpoint's net: a module for each architecture. None of them needs torch."""

from .afterstate import PolicyAgent, TacticalAgent, ValueAgent
from .base import NetAgent, agent_from, register_architecture
from .mlp import MlpAgent
from .onnx import OnnxAgent

__all__ = [
    "MlpAgent",
    "NetAgent",
    "OnnxAgent",
    "PolicyAgent",
    "TacticalAgent",
    "ValueAgent",
    "agent_from",
    "register_architecture",
]
