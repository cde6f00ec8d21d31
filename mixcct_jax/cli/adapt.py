"""`mixcct adapt`: go on with an encoder's pretraining, on your raw text."""

import shlex
from dataclasses import replace
from pathlib import Path

from mixcct_jax.cli.options import TEXT, TextFlags, check_inputs
from mixcct_jax.config import Config, ModelConfig, Precision, TrainConfig, encoder_name, flag
from mixcct_jax.corpora.catalog import locate
from mixcct_jax.errors import InputError, renaming_flag
from mixcct_jax.messages import log
from mixcct_jax.validation import check_ranges


def run(
    files: tuple[str, ...],
    /,
    output: Path,
    encoder: str = ModelConfig.encoder,
    dev: str | None = None,
    test: str | None = None,
    passes: int = 3,
    learning_rate: float = 1e-4,
    precision: Precision = "auto",
    seed: int = 0,
    reading: TextFlags = TEXT,
) -> None:
    """Train an encoder to guess masked pieces of raw text. Run again, the same command resumes.

    Args:
        files: Files or folders of raw text.
        output: A new folder for the encoder, which --model.encoder and --plus.teacher can name.
        encoder: A hub name or a folder. It must have its masked-language head, which MiniLM lacks.
        dev: Your labelled dev set. Raw sentences that overlap it are left out.
        test: The same for your test set.
        passes: Passes over the text, each with other masks.
        learning_rate: The peak rate.
        precision: The type of matrix products. Auto asks the hardware.
        seed: Decides the order, the masks and dropout.
    """
    check_inputs(reading)
    config = Config(
        seed=seed,
        model=ModelConfig(encoder=encoder_name(encoder, reading.language), precision=precision),
        train=TrainConfig(learning_rate=learning_rate),
    )
    check_ranges(config, lambda name: flag(name.removeprefix("train.")))
    if passes < 1:
        raise InputError(f"--passes must be at least 1, but is {passes}.")
    if not files:
        raise InputError("Name files or folders of raw text, before the flags.")
    text = [locate(name, reading) for name in files]
    held_out = {
        part: locate(name, replace(reading, format=None), part)
        for part, name in {"dev": dev, "test": test}.items()
        if name
    }
    from mixcct_jax.adaptation.run import adapt

    with (
        renaming_flag("--model.encoder", "--encoder"),
        renaming_flag("--workdir", "--output"),
        renaming_flag(" with --data.unlabeled, or train without it with --method supervised", ""),
    ):
        adapt(config, text, held_out, passes, output)
    log.info(f"To train a tagger on it, add --model.encoder {shlex.quote(str(output))}")
