"""Reads a pretrained encoder's tokenizer."""

from pathlib import Path

from tokenizers import Tokenizer, models, pre_tokenizers

from mixcct_jax.batches.pieces import SpecialIds, Splitter
from mixcct_jax.messages import log
from mixcct_jax.model.pretrained import Pretrained, import_transformers, reading
from mixcct_jax.storage import read_json


def read_splitter(encoder: str, lowercase: bool | None, max_length: int) -> Splitter:
    source, tokenizer = Pretrained(encoder), None
    if full := source.find("tokenizer.json"):
        with reading(full):
            tokenizer = Tokenizer.from_file(str(full))
    if tokenizer is None or isinstance(tokenizer.model, models.WordPiece):
        if path := source.find("vocab.txt") if full is None else full:
            return _word_pieces(source, path, tokenizer, lowercase, max_length)
        tokenizer = _byte_pairs(source)
    if lowercase:
        raise source.error("keeps case, so leave out --model.lowercase.")
    if isinstance(tokenizer.pre_tokenizer, pre_tokenizers.ByteLevel):
        tokenizer.pre_tokenizer.add_prefix_space = True  # Each word is split on its own.
    if special := _special_ids(tokenizer):
        return Splitter(tokenizer, special, max_length)
    raise source.error("has neither BERT's special pieces nor RoBERTa's.")


def _special_ids(tokenizer: Tokenizer) -> SpecialIds | None:
    for names in [("[CLS]", "[SEP]", "[UNK]", "[PAD]"), ("<s>", "</s>", "<unk>", "<pad>")]:
        ids = [id for id in map(tokenizer.token_to_id, names) if id is not None]
        if len(ids) == len(names):
            return SpecialIds(*ids)
    return None


def _lowercases(tokenizer: Tokenizer) -> bool:
    return bool(tokenizer.normalizer) and tokenizer.normalizer.normalize_str("A") == "a"


def _byte_pairs(source: Pretrained) -> Tokenizer:
    vocabulary, merges = source.find("vocab.json"), source.find("merges.txt")
    if not (vocabulary and merges):
        raise source.absent("tokenizer.json or vocab.txt")
    with reading(vocabulary):
        loaded = import_transformers().RobertaTokenizer.from_pretrained(vocabulary.parent)
    return loaded.backend_tokenizer


def _word_pieces(
    source: Pretrained, path: Path, full: Tokenizer | None, lowercase: bool | None, max_length: int
) -> Splitter:
    decider = "--model.lowercase"
    if (settings := source.find("tokenizer_config.json")) and lowercase is None:
        lowercase, decider = read_json(settings).get("do_lower_case"), settings.name
    if lowercase is None and full:
        lowercase, decider = _lowercases(full), path.name
    if lowercase is None:
        with reading(path):
            pieces = path.read_text("utf-8").split()
        lowercase = not any(piece != piece.lower() and piece.isalpha() for piece in pieces)
        decider = "a guess from vocab.txt, which --model.lowercase overrides"
    log.info(f"Casing: text is {'lowercased' if lowercase else 'kept as it is'}, by {decider}.")

    if full and _lowercases(full) == lowercase and (special := _special_ids(full)):
        return Splitter(full, special, max_length)  # It saves seconds not to import transformers.
    tokenizer_class = import_transformers().BertTokenizer
    with reading(path):
        loaded = tokenizer_class.from_pretrained(path.parent, do_lower_case=lowercase)
    special = SpecialIds(
        loaded.cls_token_id, loaded.sep_token_id, loaded.unk_token_id, loaded.pad_token_id
    )
    return Splitter(loaded.backend_tokenizer, special, max_length)
