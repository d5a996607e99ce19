"""Compiled code that serves every game: the kernel interface, and the loops that run on it."""
