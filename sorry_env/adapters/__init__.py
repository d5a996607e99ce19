"""One adapter for each outside API."""
