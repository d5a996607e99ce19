"""A spec for each game: its kernel, and all that is said or shown about it in people's terms."""
