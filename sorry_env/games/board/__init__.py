"""The two games on the board, which share a kernel."""
