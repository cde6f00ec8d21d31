"""Reads a pretrained encoder's size and tokenizer."""

import dataclasses

from tokenizers import Tokenizer

from mixcct_jax.batches.pieces import SpecialIds, Splitter
from mixcct_jax.messages import log
from mixcct_jax.model.bert import BertSize
from mixcct_jax.model.pretrained import Pretrained, import_transformers, reading
from mixcct_jax.storage import read_json


def read_size(encoder: str) -> BertSize:
    supported = {"model_type": "bert", "hidden_act": "gelu", "position_embedding_type": "absolute"}
    written = Pretrained(encoder).config(supported)
    config = import_transformers().BertConfig.from_dict(written)
    return BertSize(**{f.name: getattr(config, f.name) for f in dataclasses.fields(BertSize)})


def read_splitter(encoder: str, lowercase: bool | None, max_length: int) -> Splitter:
    names = ("tokenizer.json", "vocab.txt", "tokenizer_config.json")
    full, vocabulary, settings = map(Pretrained(encoder).find, names)
    path = full or vocabulary
    if path is None:
        raise Pretrained(encoder).absent("tokenizer.json or vocab.txt")

    source = "--model.lowercase"
    if lowercase is None and settings:
        lowercase, source = read_json(settings).get("do_lower_case"), settings.name
    if lowercase is None and full:
        with reading(full):
            normalizer = Tokenizer.from_file(str(full)).normalizer
        lowercase, source = bool(normalizer) and normalizer.normalize_str("A") == "a", full.name
    if lowercase is None:
        with reading(path):
            pieces = path.read_text("utf-8").split()
        lowercase = not any(piece != piece.lower() and piece.isalpha() for piece in pieces)
        source = "a guess from vocab.txt, which --model.lowercase overrides"
    log.info(f"Casing: text is {'lowercased' if lowercase else 'kept as it is'}, by {source}.")

    tokenizer_class = import_transformers().BertTokenizer
    with reading(path):
        loaded = tokenizer_class.from_pretrained(path.parent, do_lower_case=lowercase)
    special = SpecialIds(
        loaded.cls_token_id, loaded.sep_token_id, loaded.unk_token_id, loaded.pad_token_id
    )
    return Splitter(loaded.backend_tokenizer, special, max_length)
