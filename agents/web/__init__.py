"""The page of `sorry play`. The server holds the rules; the page shows what it is sent, and reports clicks."""

from .lobby import Lobby
from .server import Server

__all__ = ["Lobby", "Server"]
