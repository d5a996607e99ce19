"""What all games share, and a folder for each: its kernel, rules, spec, words and notation."""
