"""Users' names and messages, made safe to show."""

import re

_CODES = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str, lines: bool = False) -> str:
    """With whatever would steer a terminal spelt out. Unless `lines` is set, it is on one line."""
    text = _CODES.sub(lambda code: ascii(code[0])[1:-1], text.replace("\r\n", "\n")).rstrip()
    return text if lines else re.sub(r"\s*[\n\t]\s*", " ", text)
