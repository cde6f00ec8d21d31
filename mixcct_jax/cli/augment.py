"""`mixcct augment`: print SeqMix sentences."""

import itertools
import sys
from dataclasses import replace
from typing import Annotated

import tyro

from mixcct_jax.cli.options import TEXT, TextFlags, check_inputs
from mixcct_jax.config import Config, ModelConfig, Precision, SeqMixConfig, encoder_name, flag
from mixcct_jax.corpora.catalog import locate
from mixcct_jax.errors import InputError, renaming_flag
from mixcct_jax.text.language import as_sentences
from mixcct_jax.text.raw import read_sentences
from mixcct_jax.text.read import read_labelled
from mixcct_jax.text.write import write_record
from mixcct_jax.validation import check_ranges

_DEFAULTS = SeqMixConfig(variant="sub-sequence")


def run(
    file: str,
    /,
    count: Annotated[int | None, tyro.conf.arg(aliases=["-n"])] = None,
    seqmix: tyro.conf.OmitArgPrefixes[SeqMixConfig] = _DEFAULTS,
    encoder: str = ModelConfig.encoder,
    unlabeled: tuple[str, ...] = (),
    precision: Precision = "auto",
    seed: int = 0,
    reading: TextFlags = TEXT,
) -> None:
    """Mix pairs of labelled sentences into new ones, and print those as records.

    Args:
        file: Labelled sentences: a file, a folder, or - for standard input.
        count: How many sentences to make, in place of --rate.
        encoder: The encoder whose embeddings are mixed: a hub name, a folder or a trained model.
        unlabeled: Files or folders of raw text, whose words the mix may also produce.
        precision: The type of the language model's matrix products. Auto asks the hardware.
        seed: Decides the pairs and lambda.
    """
    check_ranges(Config(seqmix=seqmix, seed=seed), _flag)
    if seqmix.variant == "none" or (count is not None and count < 1):
        raise InputError("--variant none, or -n below 1, would make nothing. Leave it out.")
    check_inputs(reading, file, *unlabeled)
    gold = list(as_sentences(read_labelled(*locate(file, reading)), reading.language))
    if not gold:
        raise InputError(f"{file} is empty. Name a file of labelled sentences.")
    raw = [read_sentences(*locate(name, replace(reading, format=None))) for name in unlabeled]
    from mixcct_jax.encoder import Encoder
    from mixcct_jax.seqmix.generate import SeqMix, load_lexicon

    with renaming_flag("--model.encoder", "--encoder"):
        model = ModelConfig(encoder=encoder_name(encoder, reading.language))
        lexicon = load_lexicon(Encoder(model), itertools.chain(gold, *raw))
    for mixed in SeqMix(seqmix, lexicon, precision, _flag).generate(gold, [seed], count).accepted:
        write_record(mixed.record(), sys.stdout)


def _flag(name: str) -> str:
    return flag(name.removeprefix("seqmix."))
