"""A file of games that is written as they are played, and keeps those that were finished if the rest are not."""

import contextlib
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any

from sorry_env.internal import is_stream, open_atomically


@contextlib.contextmanager
def games_file(path: Path, mode: str, has_games: Callable[[], object]) -> Iterator[IO[Any]]:
    """After Ctrl-C the file has the games so far. After an error they go to a file such as NAME.partial.csv."""
    stopped = None
    with open_atomically(path, mode, or_beside=True) as file:
        try:
            yield file
        except KeyboardInterrupt as stop:
            if not has_games():
                raise
            stopped = stop
        except Exception as error:
            if has_games() and not is_stream(path):
                with contextlib.suppress(OSError), open(file.name, "rb") as rows:
                    file.flush()
                    with open_atomically(partial := path.with_suffix(f".partial{path.suffix}"), "wb") as copy:
                        shutil.copyfileobj(rows, copy)
                    error.add_note(f"The games that were finished are in {partial}")
            raise
    if stopped:
        raise stopped
