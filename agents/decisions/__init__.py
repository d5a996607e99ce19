"""Games as a table with a row for each choice. Recordings, imitation and profiles all stand on it."""
