"""What a match shows and writes: tables, the CSV, the page, replays and logs."""
