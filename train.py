"""The same as `mixcct train`. Try `python train.py --config configs/demo.py`."""

from mixcct_jax.cli.main import program

if __name__ == "__main__":
    program("train")
