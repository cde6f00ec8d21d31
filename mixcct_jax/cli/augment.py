"""`mixcct augment`: print SeqMix sentences."""

import itertools
import sys
from typing import Annotated

import tyro

from mixcct_jax.config import Config, ModelConfig, Precision, SeqMixConfig, flag
from mixcct_jax.corpora.catalog import except_built_in, resolve
from mixcct_jax.errors import InputError
from mixcct_jax.text.read import read_labelled, read_text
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
    bare_tags: bool = False,
    encoding: str = "utf-8",
    precision: Precision = "auto",
    seed: int = 0,
) -> None:
    """Mix pairs of labelled sentences into new ones, and print those as records.

    Args:
        file: Labelled sentences: a file, a folder, or - for standard input.
        count: How many sentences to make, in place of --rate.
        encoder: The BERT whose word embeddings are mixed: a hub name, a folder or a trained model.
        unlabeled: Files or folders of raw text, whose words the mix may also produce.
        bare_tags: Read tags without a prefix, such as NOUN, as one-word spans.
        encoding: The text encoding of your files.
        precision: The type of the language model's matrix products. Auto asks the hardware.
        seed: Decides the pairs and lambda.
    """
    check_ranges(Config(seqmix=seqmix, seed=seed), _flag)
    if seqmix.variant == "none" or (count is not None and count < 1):
        raise InputError("--variant none, or -n below 1, would make nothing. Leave it out.")
    gold = read_labelled(resolve(file), except_built_in(encoding), bare_tags)
    if not gold:
        raise InputError(f"{file} is empty. Name a file of labelled sentences.")
    raw = [read_text(resolve(name), except_built_in(encoding)) for name in unlabeled]
    from mixcct_jax.encoder import Encoder
    from mixcct_jax.seqmix.generate import SeqMix, load_lexicon

    try:
        lexicon = load_lexicon(Encoder(ModelConfig(encoder=encoder)), itertools.chain(gold, *raw))
    except InputError as error:
        raise InputError(str(error).replace("--model.encoder", "--encoder")) from error
    for mixed in SeqMix(seqmix, lexicon, precision, _flag).generate(gold, [seed], count).accepted:
        write_record(mixed.record(), sys.stdout)


def _flag(name: str) -> str:
    return flag(name.removeprefix("seqmix."))
