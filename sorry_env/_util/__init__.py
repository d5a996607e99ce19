"""Plumbing that knows no game: files, checks on input, and threads."""
