"""Every error that bad input causes is one of these, and names the cause."""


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
