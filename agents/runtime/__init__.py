"""Other processes: workers, child programs and signals."""
