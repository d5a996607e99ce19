"""Checks on what users pass: numbers, actions, settings and the text of files."""

import codecs
import contextlib
import dataclasses
import decimal
import difflib
import functools
import operator
import os
import re
import secrets
import typing
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import numpy as np
from numpy.typing import NDArray

from ..errors import IllegalActionError, SorryError, UnknownNameError

Array = NDArray[Any]

MAX_GAMES = 1_000_000
MAX_TEXT_BYTES = 8_000_000

_PLAIN_ACTIONS = (int, np.int64)
_Settings = TypeVar("_Settings")
_Value = TypeVar("_Value")


def shown(value: object) -> str:
    """A value as a message quotes it."""
    try:
        text = repr(value) if not isinstance(value, int) or value.bit_length() < 200 else "a huge number"
    except (ValueError, RecursionError):  # It holds a huge number, or is nested too deeply.
        text = f"a huge {type(value).__name__}"
    return text if len(text) <= 80 else f"{text[:77]}..."


def suggest(word: object, choices: Iterable[str]) -> str:
    """The end of a message about an unknown word."""
    choices = list(choices)
    spelt = {choice.lower(): choice for choice in choices}
    close = difflib.get_close_matches(str(word)[:100].lower(), spelt, n=1)
    return f"did you mean {spelt[close[0]]!r}?" if close else f"choose from {', '.join(choices)}"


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
    try:
        # Python and torch would take a truth value as 0 or 1.
        if type(action) in _PLAIN_ACTIONS or "bool" not in str(getattr(action, "dtype", type(action))):
            return max(-1, min(operator.index(action), 2**31))
    except TypeError:
        pass
    raise IllegalActionError(f"an action is one whole number, not {shown(action)}")


def as_actions(actions: Any, count: int) -> Array:
    try:
        return as_array(actions, "actions", np.int64, (count,))
    except SorryError as error:
        raise IllegalActionError(str(error)) from None


def plain(value: Any) -> Any:
    """NumPy values and paths as the built-in values that files hold."""
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    return str(value) if isinstance(value, Path) else value


@functools.cache
def field_types(settings: Any) -> dict[str, Any]:
    hints = typing.get_type_hints(settings, include_extras=True)
    return {field.name: hints[field.name] for field in dataclasses.fields(settings)}


def check_fields(settings: Any, error: type[SorryError], prefix: str = "") -> None:
    """Check a frozen dataclass's values against its annotations, and store them in the annotated types."""
    for name, hint in field_types(settings.__class__).items():
        value = getattr(settings, name)
        if typing.get_origin(hint) is typing.Literal and isinstance(value, str):
            choices = [str(choice) for choice in typing.get_args(hint)]
            value = typing.get_args(hint)[as_choice(value, prefix + name, choices, error)]
        if isinstance(value, float) and value.is_integer() and typing.get_args(hint)[:1] == (int,):
            value = int(value)  # People write 2e6, which TOML and JSON make a float.
        try:
            object.__setattr__(settings, name, msgspec.convert(plain(value), hint))
        except (msgspec.ValidationError, RecursionError, OverflowError, UnicodeError) as problem:
            reason = str(problem).replace("`", "").replace("Expected", "expected")
            if typing.get_origin(hint) is typing.Literal:
                reason = f"choose from {', '.join(map(str, typing.get_args(hint)))}"
            raise error(f"{prefix}{name} cannot be {shown(value)}: {reason}") from None


def tidy_keys(values: Any, what: str, error: type[SorryError]) -> dict[str, Any]:
    if not isinstance(values, Mapping):
        raise error(f"{what} must be a table of names and values, not {shown(values)}")
    tidied = {tidy(key).replace("-", "_"): value for key, value in values.items()}
    if len(tidied) < len(values):
        raise error(f"{what} has a name twice, spelt in two ways: {shown(list(values))}")
    return tidied


def build(settings: type[_Settings], values: Any, what: str, error: type[SorryError]) -> _Settings:
    """A dataclass from a table in a file, with a suggestion for a misspelt name."""
    values = tidy_keys(values, what, error)
    known = [field.name for field in dataclasses.fields(settings)]  # type: ignore[arg-type]
    for name in values:
        if name not in known:
            raise error(f"{what} has no setting {shown(name)}; {suggest(name, known)}")
    return settings(**values)


def decode_text(content: bytes | str, what: str, error: type[SorryError]) -> str:
    """Text as editors save it: UTF-8 or UTF-16, with or without a byte-order mark."""
    if not isinstance(content, bytes | str):
        raise error(f"{what} must be text, not {shown(content)}")
    if len(content) > MAX_TEXT_BYTES:
        raise error(f"{what} is larger than the limit of {MAX_TEXT_BYTES // 10**6} MB")
    if isinstance(content, bytes):
        wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        try:
            content = content.decode("utf-16" if wide else "utf-8")
        except UnicodeDecodeError:
            raise error(f"{what} is not text in UTF-8; save it in that encoding") from None
    return content.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def read_text(path: Path, error: type[SorryError]) -> str:
    try:
        with path.open("rb") as file:
            return decode_text(file.read(MAX_TEXT_BYTES + 1), str(path), error)
    except OSError as problem:
        raise error(f"cannot read {path}: {problem.strerror}") from None


def _located(problem: str, text: str) -> str:
    """msgspec counts bytes, but whoever edits a file needs its line."""
    found = re.fullmatch(r"(.*) \(byte (\d+)\)", problem)
    if not found:
        return problem
    before = text.encode()[: int(found[2])].decode(errors="ignore")
    line, column = before.count("\n") + 1, len(before.rpartition("\n")[2])
    near = text[len(before) - min(column, 15) : len(before) + 15].partition("\n")[0]
    return f"{found[1]} at line {line}, column {column + 1}, near {near!r}"


def parse_json(text: bytes | str, what: str, kind: str, version: int, error: type[SorryError]) -> dict[str, Any]:
    """The object in one of our JSON formats, all of which name their kind and version."""
    text = decode_text(text, what, error)
    try:
        content = msgspec.json.decode(text)
    except (msgspec.DecodeError, RecursionError, UnicodeError) as problem:
        reason = _located(str(problem), text) if text.strip() else "it is empty"
        raise error(f"{what} is damaged: {reason}") from None
    if not isinstance(content, dict) or content.get("format") != kind:
        raise error(f"{what} is not in the format {kind!r}")
    if content.get("version") != version:
        raise error(f"{what} has format version {shown(content.get('version'))}; this sorry-env reads {version}")
    return content


@contextlib.contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Put around the library's imports."""
    try:
        yield
    except ModuleNotFoundError as error:
        advice = f'run pip install "sorry-env[{extra}]"'
        raise ModuleNotFoundError(f"sorry_env.{extra} needs {error.name}: {advice}", name=error.name) from None
