"""`python -m sorry_agents` is the `sorry` command."""

import sys

from .cli import main

if __name__ == "__main__":
    sys.exit(main())
