"""Checks on what users pass: names, numbers, paths, arrays and actions; and their words in our messages."""

import contextlib
import decimal
import difflib
import functools
import inspect
import operator
import os
import re
import secrets
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from ..errors import IllegalActionError, SorryError, UnknownArgumentError, UnknownNameError

Array = NDArray[Any]

MAX_GAMES = 1_000_000

_PLAIN_ACTIONS = (int, np.int64)
_MAX_ACTION = 2**29  # No game has so many.
_TERMINAL_CODES = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_Value = TypeVar("_Value")


def shown(value: object) -> str:
    """A value as a message quotes it."""
    try:
        text = repr(value) if not isinstance(value, int) or value.bit_length() < 200 else "a huge number"
    except (ValueError, RecursionError):  # It holds a huge number, or is nested too deeply.
        text = f"a huge {type(value).__name__}"
    return text if len(text) <= 80 else f"{text[:77]}..."


def printable(text: str, lines: bool = False) -> str:
    """With whatever would steer a terminal spelt out. Unless `lines` is set, it is on one line."""
    text = _TERMINAL_CODES.sub(lambda code: ascii(code[0])[1:-1], text.replace("\r\n", "\n")).rstrip()
    return text if lines else re.sub(r"\s*[\n\t]\s*", " ", text)


def suggest(word: object, choices: Iterable[str]) -> str:
    """The end of a message about an unknown word."""
    choices = list(choices)
    spelt = {choice.lower(): choice for choice in choices}
    close = difflib.get_close_matches(str(word)[:100].lower(), spelt, n=1)
    return f"did you mean {spelt[close[0]]!r}?" if close else f"choose from {', '.join(choices)}"


def check_keywords(function: Callable[..., object], given: Iterable[str], more: Iterable[str] = ()) -> None:
    """Refuse a keyword that is neither a parameter of the function or class, nor among `more`."""
    known = dict.fromkeys([*_keywords_of(function), *more])
    for name in given:
        if name not in known:
            raise UnknownArgumentError(f"got an unexpected keyword argument {shown(name)}; {suggest(name, known)}")


@functools.cache
def _keywords_of(function: Callable[..., object]) -> list[str]:
    parameters = inspect.signature(function).parameters.values()
    return [each.name for each in parameters if each.kind is not each.VAR_KEYWORD and each.name != "self"]


def tidy(word: object) -> str:
    """A name as people type it: any letter case, stray spaces."""
    return " ".join(str(word).lower().split())


def as_choice(value: object, name: str, choices: Iterable[str], error: type[SorryError] = SorryError) -> int:
    """The position of `value` among `choices`."""
    choices = list(choices)
    if tidy(value) not in choices:
        raise error(f"unknown {name} {shown(value)}; {suggest(value, choices)}")
    return choices.index(tidy(value))


def look_up(table: Mapping[str, _Value], name: str, what: str) -> _Value:
    """`table[name]`, with the choices in the error."""
    try:
        return table[name]
    except (KeyError, TypeError):
        raise UnknownNameError(f"unknown {what} {shown(name)}; {suggest(name, table)}") from None


def as_int(value: Any, name: str, low: int, high: int) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        number = None
    if number is None or isinstance(value, bool) or not low <= number <= high:
        raise SorryError(f"{name} must be a whole number from {low:,} to {high:,}, not {shown(value)}")
    return number


def as_count(text: str, name: str) -> int:
    """A whole number as people write it: 20000, 20,000, 20_000 or 2e4. One that could mean two things is refused."""
    text = text.strip()
    if re.fullmatch(r"[1-9]\d{0,2}(\.\d{3})+", text):
        raise SorryError(f"{name} is ambiguous: {text} may be a fraction, or mean {text.replace('.', '')}")
    if "," in text and not re.fullmatch(r"\d{1,3}(,\d{3})+", text):
        raise SorryError(f"{name} is ambiguous: in {shown(text)} the comma does not mark thousands")
    try:
        number = decimal.Decimal(text.replace(",", ""))
        if number.adjusted() < 30 and number == int(number):
            return int(number)
    except (ArithmeticError, ValueError):
        pass
    raise SorryError(f"{name} must be a whole number, not {shown(text)}")


def as_seed(seed: Any) -> np.uint64:
    """None asks the system for a seed. No global generator is ever used."""
    return np.uint64(secrets.randbits(64) if seed is None else as_int(seed, "seed", 0, 2**64 - 1))


def as_path(path: object, name: str = "a path") -> Path:
    """A path as people type it: `~` is the home folder, and stray spaces around text are dropped."""
    text = os.fspath(path) if isinstance(path, os.PathLike) else path.strip() if isinstance(path, str) else None
    if not isinstance(text, str) or not text or "\0" in text:
        raise SorryError(f"{name} must name a file or folder, not {shown(path)}")
    return Path(os.path.expanduser(text))


def as_array(values: Any, name: str, dtype: type, shape: tuple[int | None, ...]) -> Array:
    """A contiguous array of this dtype and shape (None for any length). Only floats may be given as floats."""
    if type(values) is np.ndarray and values.shape == shape and values.dtype == dtype and values.flags.carray:
        return values
    try:
        array = np.asarray(values)
    except (TypeError, ValueError, RuntimeError) as error:
        raise SorryError(f"{name} cannot be read as an array: {error}") from None
    kinds = {np.float32: "fiub", np.int8: "fiub", np.bool_: "iub"}.get(dtype, "iu")
    if array.dtype.kind not in kinds and array.size:
        raise SorryError(f"{name} must hold {'numbers' if 'f' in kinds else 'whole numbers'}, not {array.dtype}")
    if array.ndim != len(shape) or any(want not in (None, got) for want, got in zip(shape, array.shape, strict=True)):
        wanted = ", ".join("n" if length is None else str(length) for length in shape)
        raise SorryError(f"{name} must have shape ({wanted}{',' * (len(shape) == 1)}), not {array.shape}")
    if dtype is np.int8 and array.dtype != dtype:  # a mask, in which all but 0 allows
        array = array.astype(np.bool_).view(np.int8)
    if array.dtype != dtype or not (array.flags.c_contiguous and array.flags.writeable):
        array = np.array(array, dtype, order="C")  # Read-only arrays would be compiled for anew.
    return array


def as_seeds(seeds: Any, count: int) -> Array:
    if isinstance(seeds, np.ndarray) and seeds.dtype.kind == "u":
        return as_array(seeds, "seeds", np.uint64, (count,))
    if not isinstance(seeds, Iterable):
        raise SorryError(f"seeds must be a list of {count} seeds, not {shown(seeds)}")
    return as_array(np.array([as_seed(seed) for seed in seeds], np.uint64), "seeds", np.uint64, (count,))


def as_action(action: Any) -> int:
    """An action as a kernel can take it, legal or not."""
    if type(action) in _PLAIN_ACTIONS and 0 <= (number := operator.index(action)) < _MAX_ACTION:
        return number
    try:
        # Python and torch would take a truth value as 0 or 1.
        if "bool" not in str(getattr(action, "dtype", type(action))):
            return max(-1, min(operator.index(action), _MAX_ACTION))
    except TypeError:
        pass
    raise IllegalActionError(f"an action is one whole number, not {shown(action)}")


def as_actions(actions: Any, count: int) -> Array:
    try:
        return as_array(actions, "actions", np.int64, (count,))
    except SorryError as error:
        raise IllegalActionError(str(error)) from None


class MissingExtraError(ModuleNotFoundError):
    """A library that is not installed by default is needed."""


@contextlib.contextmanager
def needs_extra(extra: str, user: str = "") -> Iterator[None]:
    """Put around the library's imports. The message says that `user` needs it: by default, the extra's module."""
    try:
        yield
    except ModuleNotFoundError as error:
        advice = f'run pip install "sorry-env[{extra}]"'
        raise MissingExtraError(
            f"{user or f'sorry_env.{extra}'} needs {error.name}: {advice}", name=error.name
        ) from None
