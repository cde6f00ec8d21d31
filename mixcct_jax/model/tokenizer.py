"""Reads a pretrained model's tokenizer.

No folder goes to transformers' `from_pretrained`. It passes every key of tokenizer_config.json on
to the tokenizer's class, and some of those name files.
"""

import json
import math
import os
from pathlib import Path
from typing import Any

import tokenizers
from tokenizers import Tokenizer, models, pre_tokenizers

from mixcct_jax.batches.pieces import SpecialIds, Splitter
from mixcct_jax.errors import InputError
from mixcct_jax.messages import log
from mixcct_jax.model.exported_tokenizer import for_words
from mixcct_jax.model.pretrained import Pretrained
from mixcct_jax.model.size import read_size
from mixcct_jax.storage import parsing, read_json, read_text

_SETTINGS = "tokenizer_config.json"
_BERT_SPECIAL = {"cls": "[CLS]", "sep": "[SEP]", "unk": "[UNK]", "pad": "[PAD]"}
_MAX_GROWTH = 2000
_MAX_PIECE_LENGTH = 2000


def read_splitter(encoder: str, lowercase: bool | None, max_length: int) -> Splitter:
    source, embeddings = Pretrained(encoder), read_size(encoder).vocab_size
    full = source.find("tokenizer.json")
    is_export = "mixcct" in source.settings("config.json")
    tokenizer = read_tokenizer(full, is_export) if full else None
    names = [tuple(_BERT_SPECIAL.values()), ("<s>", "</s>", "<unk>", "<pad>")]
    is_bert = tokenizer is None or isinstance(tokenizer.model, models.WordPiece)
    if is_bert and (path := full or source.find("vocab.txt")):
        special = {role: _special_piece(source, role, name) for role, name in _BERT_SPECIAL.items()}
        tokenizer = _word_pieces(source, path, tokenizer, lowercase, special)
        names = [tuple(special.values()), *names]
    else:
        tokenizer = tokenizer or _byte_pairs(source, "Roberta", "tokenizer.json or vocab.txt")
        if lowercase:
            raise source.error("keeps case, so leave out --model.lowercase.")
        if isinstance(tokenizer.pre_tokenizer, pre_tokenizers.ByteLevel):
            tokenizer.pre_tokenizer.add_prefix_space = True  # Each word is split on its own.
    check_ids(source, tokenizer, embeddings)
    for group in names:
        ids = [id for id in map(tokenizer.token_to_id, group) if id is not None]
        if len(ids) == len(group):
            return Splitter(tokenizer, SpecialIds(*ids), max_length)
    raise source.error("has neither BERT's special pieces nor RoBERTa's.")


def read_gpt2_tokenizer(source: Pretrained, embeddings: int) -> tuple[Tokenizer, int]:
    """With the id that starts a text."""
    if path := source.find("tokenizer.json"):
        tokenizer = read_tokenizer(path)
    else:
        tokenizer = _byte_pairs(source, "GPT2", "tokenizer.json, or vocab.json with merges.txt")
    check_ids(source, tokenizer, embeddings)
    name = _special_piece(source, "bos", "<|endoftext|>")
    if (start := tokenizer.token_to_id(name)) is None:
        raise source.error(f"has no piece {name[:60]!r} to start a text with.")
    return tokenizer, start


def read_tokenizer(path: Path, is_export: bool = False) -> Tokenizer:
    """From a tokenizer.json, without padding, truncation or chance."""
    if not tokenizers.__version__.startswith("0."):  # An upgrade by hand can pass our bound.
        raise InputError(
            f"tokenizers {tokenizers.__version__} is installed, but mixcct-jax and transformers "
            'need a version below 1. Run: pip install "transformers>=5,<6" "tokenizers<1".'
        )
    with parsing(path):
        written = for_words(read_json(path)) if is_export else read_json(path)
        written.update(padding=None, truncation=None, post_processor=None)
        model = written["model"]
        steps = [*_steps(written.get("normalizer")), *_steps(written.get("pre_tokenizer"))]
        inserted = [step.get("content") or step.get("prepend") or " " for step in steps]
        if math.prod(1 + len(text) for text in inserted[:_MAX_GROWTH]) > _MAX_GROWTH:
            raise ValueError(f"its steps could make a text {_MAX_GROWTH:,} times as long")
        # Unigram's tree of pieces is freed by recursion, which a long one turns into a crash.
        pairs = model["vocab"] if isinstance(model["vocab"], list) else []
        if any(len(piece) > _MAX_PIECE_LENGTH for piece, _ in pairs):
            raise ValueError(f"a piece has more than {_MAX_PIECE_LENGTH:,} characters")
        if "dropout" in model:
            model["dropout"] = None
        tokenizer = Tokenizer.from_str(json.dumps(written))
        tokenizer.encode("Any \U00013000")  # A missing unknown piece shows only when it is needed.
    return tokenizer


def _steps(step: dict[str, Any] | None) -> list[dict[str, Any]]:
    if step is None:
        return []
    inner = step.get("normalizers") or step.get("pretokenizers")
    return [leaf for each in inner for leaf in _steps(each)] if inner else [step]


def check_ids(source: Pretrained, tokenizer: Tokenizer, embeddings: int) -> None:
    """Ids may have gaps, so their number does not tell."""
    if max(tokenizer.get_vocab().values(), default=0) >= embeddings:
        raise source.error(f"has more pieces than its {embeddings} embeddings.")


def _special_piece(source: Pretrained, role: str, default: str) -> str:
    key = f"{role}_token"
    name = source.settings(_SETTINGS).get(key) or default
    name = name.get("content") if isinstance(name, dict) else name
    if not isinstance(name, str) or not name.isprintable():
        raise source.error(f"has a {key} that is no text, in {_SETTINGS}.")
    return name


def _lowercases(tokenizer: Tokenizer) -> bool:
    return tokenizer.normalizer is not None and tokenizer.normalizer.normalize_str("A") == "a"


def _byte_pairs(source: Pretrained, family: str, wanted: str) -> Tokenizer:
    vocabulary, merges = source.find("vocab.json"), source.find("merges.txt")
    if not (vocabulary and merges):
        raise source.absent(wanted)
    lines = [line for line in read_text(merges).split("\n") if not line.startswith("#version")]
    pairs = [tuple(line.split(" ")) for line in lines if line]
    with parsing(vocabulary):
        tokenizer = _build(family, vocab=read_json(vocabulary), merges=pairs)
    return _with_added_pieces(source, tokenizer)


def _word_pieces(
    source: Pretrained,
    path: Path,
    full: Tokenizer | None,
    lowercase: bool | None,
    special: dict[str, str],
) -> Tokenizer:
    settings, decider = source.settings(_SETTINGS), "--model.lowercase"
    for key in ("do_lower_case", "strip_accents", "tokenize_chinese_chars"):
        if settings.get(key) not in (None, True, False):
            raise source.error(f"has a {key} that is neither true nor false, in {_SETTINGS}.")
    pieces = [] if full else read_text(path).removesuffix("\n").split("\n")
    if lowercase is None:
        lowercase, decider = settings.get("do_lower_case"), _SETTINGS
    if lowercase is None and full:
        lowercase, decider = _lowercases(full), path.name
    if lowercase is None:
        lowercase = not any(piece != piece.lower() and piece.isalpha() for piece in pieces)
        decider = (
            f"a guess from vocab.txt, which do_lower_case in {_SETTINGS} overrides, "
            "as does --model.lowercase for a tagger's own encoder"
        )
    log.info(f"Casing: text is {'lowercased' if lowercase else 'kept as it is'}, by {decider}.")
    if full and _lowercases(full) == lowercase:
        return full  # It saves seconds not to import transformers.

    vocabulary = full.get_vocab(False) if full else {piece: n for n, piece in enumerate(pieces)}
    if missing := [name for name in special.values() if name not in vocabulary]:
        raise source.error(f"has no piece {missing[0][:60]!r} in {path.name}.")
    with parsing(path):
        tokenizer = _build(
            "Bert",
            vocab=vocabulary,
            do_lower_case=lowercase,
            strip_accents=settings.get("strip_accents"),
            tokenize_chinese_chars=settings.get("tokenize_chinese_chars") is not False,
            mask_token="[MASK]" if "[MASK]" in vocabulary else None,
            **{f"{role}_token": name for role, name in special.items()},
        )
    if full is None:
        return _with_added_pieces(source, tokenizer)
    tokenizer.add_tokens([piece for _, piece in sorted(full.get_added_tokens_decoder().items())])
    return tokenizer


def _with_added_pieces(source: Pretrained, tokenizer: Tokenizer) -> Tokenizer:
    if path := source.find("added_tokens.json"):
        with parsing(path):
            ids = read_json(path)
            tokenizer.add_tokens(sorted(ids.keys() - tokenizer.get_vocab(), key=ids.__getitem__))
    return tokenizer


def _build(family: str, **arguments: Any) -> Tokenizer:
    os.environ.setdefault("TRANSFORMERS_NO_ADVISORY_WARNINGS", "1")  # "PyTorch was not found".
    import transformers  # Late, because it takes seconds and most models do not need it.

    return getattr(transformers, f"{family}Tokenizer")(**arguments).backend_tokenizer
