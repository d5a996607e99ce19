"""Compiled code of the agents. It runs on the kernel interface and holds no rule of its own."""
