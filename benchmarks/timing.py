"""How rates are taken. A run is an endless generator that yields how much it has just done."""

import gc
import statistics
import time

SECONDS = 0.5
ROUNDS = 7


def rate(run, clock):
    done, began = 0, clock()
    while (spent := clock() - began) < SECONDS:
        done += next(run)
    return done / spent


def rates(runs, clock=time.process_time, rounds=ROUNDS, summary=statistics.median):
    """Each run's rate. Rounds take turns, so that a slow spell of the machine falls on all alike."""
    for run in runs.values():
        next(run)  # compiles
    gc.freeze()  # or a peer that makes many objects would pay for sweeping torch's
    taken = [{name: rate(run, clock) for name, run in runs.items()} for _ in range(rounds)]
    return {name: summary(each[name] for each in taken) for name in runs}


def print_table(header, *rows):
    """In Markdown, as the docs hold it."""
    widths = [max(len(row[column]) for row in (header, *rows)) for column in range(len(header))]
    for row in (header, ["-" * width for width in widths], *rows):
        print("|", " | ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)), "|")
    print(flush=True)


def figure(number):
    """To three digits, which is all that repeats."""
    return f"{float(f'{number:.3g}'):,.10g}"


def print_ratios(header, measured, peers):
    rows = [
        (name, figure(measured[name]), peer, figure(measured[peer]), figure(measured[name] / measured[peer]))
        for name, peer in peers.items()
    ]
    print_table((header, "a second", "peer", "a second", "ratio"), *rows)
