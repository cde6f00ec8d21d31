"""`mixcct export`: write a Hugging Face model folder."""

from mixcct_jax.messages import log


def run(model: str, folder: str, /) -> None:
    """Write a folder that transformers loads, and show how to tag text with it.

    Args:
        model: A work folder, or the model folder in it.
        folder: A new folder, for the weights, the tokenizer and a model card.
    """
    from mixcct_jax.exporting import export, usage

    export(model, folder)
    log.info(f"Wrote {folder}. In Python, with PyTorch installed:\n\n{usage(folder).rstrip()}")
