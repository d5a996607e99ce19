"""Agents that need no checkpoint, and what all agents share."""
