"""What to say when an optional library is not installed."""

import contextlib
from collections.abc import Iterator


@contextlib.contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Put around the library's imports."""
    try:
        yield
    except ModuleNotFoundError as error:
        advice = f'run pip install "sorry-env[{extra}]"'
        raise ModuleNotFoundError(f"sorry_env.{extra} needs {error.name}: {advice}", name=error.name) from None
