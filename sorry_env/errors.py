"""Every error that bad input causes is one of these, and names the cause."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar


class SorryError(ValueError):
    """Something given to sorry-env cannot be used. Nothing was changed. The other errors are subclasses of this."""


class RulesError(SorryError):
    """A rule is unknown, out of range, or does not combine with another."""


class PositionError(SorryError):
    """A position, observation or saved game could not occur under the rules."""


class IllegalActionError(SorryError):
    """An action or chance outcome is not possible now."""


class AgentError(SorryError):
    """An agent cannot be loaded, or failed while it played."""


class UnknownNameError(SorryError, KeyError):
    """A name that was looked up is not there."""

    __str__ = SorryError.__str__  # KeyError would put the message in quotes.


class UnknownArgumentError(RulesError, TypeError):
    """A keyword is unknown. It is a TypeError in Python's own words, since libraries probe an env's keywords."""


class Setting(NamedTuple):
    """An argument or a rule that a message names, with or without a value. A form or a flag spells it otherwise."""

    name: str
    value: object = None

    def __str__(self) -> str:
        return self.name if self.value is None else f"{self.name}={self.value}"


_Error = TypeVar("_Error", bound=SorryError)


def with_fields(kind: type[_Error], template: str, **fields: object) -> _Error:
    """An error that keeps the parts of its message, so that nobody has to read them back from the English."""
    error = kind(template.format(**fields))
    vars(error).update(_template=template, _fields=fields)
    return error


def fields_of(error: BaseException) -> dict[str, Any]:
    return getattr(error, "_fields", {})


def reworded(error: SorryError, spell: Callable[[Setting], str]) -> str:
    """The message, with each setting that it names spelt in another way."""
    fields = {name: spell(each) if isinstance(each, Setting) else each for name, each in fields_of(error).items()}
    return vars(error)["_template"].format(**fields) if fields else str(error)
