"""Compiled code that serves every game: what kernels stand on, their interface, and the loops that run on it."""
