"""Agents that play by a checkpoint's net: a module for each architecture. None of them needs torch."""

from .afterstate import PolicyAgent, ValueAgent
from .base import NetAgent, agent_from, register_architecture
from .mlp import MlpAgent

__all__ = ["MlpAgent", "NetAgent", "PolicyAgent", "ValueAgent", "agent_from", "register_architecture"]
