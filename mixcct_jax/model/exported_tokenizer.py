"""Turns a model's tokenizer, which takes words, into one that takes raw text, and back.

Both directions work on the content of tokenizer.json, and keep every id.
"""

from collections.abc import Callable
from typing import Any

from tokenizers.pre_tokenizers import ByteLevel

from mixcct_jax.text.words import INVISIBLE, WORD_PATTERN

Json = dict[str, Any]

_SPACE = "Ġ"  # How byte-level pieces spell a space.
_INSIDE = "▁"  # No byte is spelled so, which lets it mark the pieces that continue a word.


def for_raw_text(written: Json) -> Json:
    """It splits text into our words first, so that it gives the pieces that training saw."""
    if _can_mark_continuations(written):
        written = _with_marked_continuations(written)
    drop = {"type": "Replace", "pattern": {"Regex": f"[{INVISIBLE}]"}, "content": ""}
    split = {"type": "Split", "pattern": {"Regex": WORD_PATTERN}, "behavior": "Removed"}
    normalizers = [drop, written["normalizer"]]
    splitters = [split | {"invert": True}, written["pre_tokenizer"]]
    return written | {
        "normalizer": {"type": "Sequence", "normalizers": [*filter(None, normalizers)]},
        "pre_tokenizer": {"type": "Sequence", "pretokenizers": [*filter(None, splitters)]},
    }


def for_words(written: Json) -> Json:
    """Undoes `for_raw_text`, whose steps could cut a given word into other pieces."""
    first, *rest = (written.get("pre_tokenizer") or {}).get("pretokenizers") or [{}]
    if not first.get("invert"):
        return written
    own = rest[0] if len(rest) == 1 else {"type": "Sequence", "pretokenizers": rest}
    written = written | {"pre_tokenizer": own}
    if written["model"].get("continuing_subword_prefix") != _INSIDE:
        return written
    model = _renamed(written, lambda name: name[1:] if name[:1] == _INSIDE else _SPACE + name)
    return written | {
        "model": model | {"continuing_subword_prefix": None, "unk_token": None},
        "pre_tokenizer": own | {"use_regex": True},
        "decoder": own,
    }


def marks_continuations(written: Json) -> bool:
    """Only then does transformers' pipeline find words. Otherwise it takes them from spaces."""
    return bool(written["model"].get("continuing_subword_prefix"))


def _can_mark_continuations(written: Json) -> bool:
    """Whether it is RoBERTa's kind of tokenizer, with nothing that new names would disturb."""
    model, step = written["model"], written["pre_tokenizer"] or {}
    if model["type"] != "BPE" or step.get("type") != "ByteLevel":
        return False
    vocabulary, added = model["vocab"].keys(), written["added_tokens"]
    merged = {left + right for left, right in model["merges"]}
    reserved = {piece["content"] for piece in added}
    return (
        step["add_prefix_space"]
        and step["use_regex"]
        and not (model["continuing_subword_prefix"] or model["end_of_word_suffix"])
        and not model["ignore_merges"]
        and vocabulary >= set(ByteLevel.alphabet())
        and all(piece["special"] for piece in added)
        and not any(name in merged or _SPACE + name in vocabulary for name in reserved)
    )


def _with_marked_continuations(written: Json) -> Json:
    """RoBERTa marks the pieces that start a word. This marks all others instead, as BERT does.

    The pipeline takes a piece for a word's start if its name is as long as its text.
    """
    model, step = written["model"], written["pre_tokenizer"]
    # A word holds no space, so these merges never apply, and their sides would have no names.
    merges = [pair for pair in model["merges"] if not pair[1].startswith(_SPACE)]
    model = _renamed(
        written | {"model": model | {"merges": merges}},
        lambda name: name[1:] if name[:1] == _SPACE else _INSIDE + name,
    )
    # The space before a word now has an empty name, and gets its id as the unknown piece.
    model |= {"continuing_subword_prefix": _INSIDE, "unk_token": "", "fuse_unk": False}
    decoders = [
        {"type": "WordPiece", "prefix": _INSIDE, "cleanup": False},
        {"type": "Replace", "pattern": {"String": " "}, "content": _SPACE},
        step,
    ]
    return written | {
        "model": model | {"byte_fallback": False},
        # Its pattern would cut "MP3" in two, and each part would pass for a word's start.
        "pre_tokenizer": step | {"use_regex": False},
        "decoder": {"type": "Sequence", "decoders": decoders},
    }


def _renamed(written: Json, rename: Callable[[str], str]) -> Json:
    """The byte-pair model with new names for all pieces but the special ones."""
    model, special = written["model"], {piece["content"] for piece in written["added_tokens"]}
    return model | {
        "vocab": {n if n in special else rename(n): id for n, id in model["vocab"].items()},
        "merges": [[rename(left), rename(right)] for left, right in model["merges"]],
    }
