"""The same as `mixcct train`. Try `python train.py --config configs/demo.py`."""

import sys

from mixcct_jax.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["train", *sys.argv[1:]]))
