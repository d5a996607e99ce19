"""Sending work to other processes or machines, through any `concurrent.futures` executor."""

import contextlib
import multiprocessing
import os
import signal
import threading
from collections.abc import Iterator
from concurrent.futures import Executor, ProcessPoolExecutor

from sorry_env import SorryError
from sorry_env._inputs import as_int


def _begin_work() -> None:
    """Ctrl-C is the parent's business, and a worker must not outlive a parent that was killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def follow_parent() -> None:
        parent = multiprocessing.parent_process()
        if parent:
            parent.join()
            os._exit(1)

    threading.Thread(target=follow_parent, daemon=True).start()


@contextlib.contextmanager
def executor_for(workers: int = 1, scheduler: str | None = None) -> Iterator[Executor | None]:
    """A Dask cluster's executor, a pool of local processes, or None to work in this process."""
    if scheduler:
        try:
            import distributed
        except ImportError:
            raise SorryError('a scheduler needs Dask: run pip install ".[dask]" in the sorry-env folder') from None
        try:
            client = distributed.Client(scheduler, set_as_default=False, timeout=10)
        except (OSError, ValueError) as error:
            raise SorryError(f"cannot reach the Dask scheduler at {scheduler}: {error}") from None
        with client:
            yield client.get_executor(pure=False)
    elif as_int(workers, "workers", 1, 1024) == 1:
        yield None
    else:
        others = set(multiprocessing.active_children())
        # Spawned, because a forked copy of torch's or a BLAS's threads can hang.
        with ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), _begin_work) as pool:
            try:
                yield pool
            except BaseException:
                for worker in set(multiprocessing.active_children()) - others:
                    worker.terminate()  # Its work may take minutes, and nobody waits for it now.
                raise
