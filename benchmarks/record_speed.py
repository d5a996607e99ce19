"""Recording beside the arena on the same games, and a recording's peak memory by its size."""

import resource
import statistics
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from sorry_agents import arena, record
from sorry_env import CardRevenge, Classic, TimesTable

GAMES, ROUNDS = 4000, 3


def timed(work, *arguments, **keywords):
    """In seconds: by the clock, and of the processor."""
    began = time.perf_counter(), time.process_time()
    work(*arguments, **keywords)
    return time.perf_counter() - began[0], time.process_time() - began[1]


def peak_memory(games, out):
    rows = record(["expert"], Classic(players=2), games, out=out)
    return rows, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000, out.stat().st_size / rows


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "games.parquet")
        for games in 1900, 19_000:  # first, since a child's peak begins at its parent's
            with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
                rows, megabytes, size = fresh.submit(peak_memory, games, out).result()
            print(f"{rows:,} rows: {megabytes:.0f} MB at most, and {size:.0f} bytes a row on disk")
        for rules in Classic(players=2), Classic(), TimesTable(), CardRevenge():
            arena.run(["expert"], rules, 8)
            record(["expert"], rules, 8, out=out)
            pairs = [
                (timed(arena.run, ["expert"], rules, GAMES), timed(record, ["expert"], rules, GAMES, out=out))
                for _ in range(ROUNDS)
            ]
            clock, processor = (statistics.median(plain[kind] / kept[kind] for plain, kept in pairs) for kind in (0, 1))
            print(f"{rules}: {clock:.2f} of the arena's speed, or {processor:.2f} by processor time")
