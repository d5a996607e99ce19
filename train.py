"""The same as `sorry train`: python train.py configs/quick.toml"""

import sys

from sorry_agents.cli import main

if __name__ == "__main__":
    sys.exit(main(["train", *sys.argv[1:]]))
