"""A game's record, seen from Python: making one, setting it up, saving it, and its history."""
