"""Slow second versions of the three games, written from the rules and sharing no code with sorry_env.

A game is a generator, `play()`, that yields a `Choice` or a `Chance` and is sent the option that was taken.
"""
