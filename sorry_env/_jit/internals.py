"""The parts of numba that it does not promise to keep. A newer release may lack any of them."""

import pkgutil
from typing import Any


def internal(name: str) -> Any:
    """What `numba.core` has under this dotted name."""
    module, _, attributes = name.partition(".")
    return pkgutil.resolve_name(f"numba.core.{module}:{attributes}")


def lacks(name: str) -> bool:
    try:
        internal(name)
    except (ImportError, AttributeError):
        return True
    return False
