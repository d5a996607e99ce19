"""Other processes: workers, child programs, signals and warming up."""
