"""What every kernel stands on: compilation, records, random streams and observation layouts."""
