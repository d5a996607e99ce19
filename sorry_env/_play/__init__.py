"""Games between agents: seats, episodes, start positions, and what each seat sees and hears."""
