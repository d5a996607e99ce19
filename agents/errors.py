"""The errors and warnings of this package alone. The rest are `sorry_env`'s."""

from sorry_env import AgentError, SorryError


class RecipeError(SorryError):
    """A recipe or a run folder cannot be used."""


class IllegalMoveError(AgentError):
    """A bot returned something other than one of its moves."""


class Fault(AgentError):
    """An agent in another process failed. `kind` is "crash", "exit", "timeout", "illegal" or "start"."""

    # If the process can go on: for each row that it was asked about, the action or the kind of failure.
    choices: list[int | str] | None = None

    def __init__(self, kind: str, message: str = "", traceback: str = "", summary: str = "") -> None:
        super().__init__(kind, message, traceback)
        self.kind, self.message, self.traceback = kind, message, traceback
        self.summary = summary  # the message without what the traceback repeats

    def __str__(self) -> str:
        return self.message


class OtherRulesWarning(UserWarning):
    """A checkpoint was loaded for rules that differ from those it was trained on."""
