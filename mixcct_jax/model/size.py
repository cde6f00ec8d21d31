"""The shape of an encoder. BERT, RoBERTa, XLM-R and DistilBERT are settings of one network."""

from dataclasses import dataclass, fields
from typing import Any

from mixcct_jax.model.pretrained import Pretrained

# RoBERTa's table begins with two rows for padding. We drop them, and count from 0 as BERT does.
UNUSED_POSITIONS = {"bert": 0, "distilbert": 0, "roberta": 2, "xlm-roberta": 2}

_DISTILBERT_KEYS = {
    "hidden_size": "dim",
    "num_hidden_layers": "n_layers",
    "num_attention_heads": "n_heads",
    "intermediate_size": "hidden_dim",
}
# What transformers takes where a config is silent.
_DEFAULTS = {
    **{"vocab_size": 30522, "max_position_embeddings": 512, "hidden_size": 768},
    **{"num_hidden_layers": 12, "num_attention_heads": 12, "intermediate_size": 3072},
}


@dataclass(frozen=True, kw_only=True)
class BertSize:
    """The fields of a Hugging Face BERT config that shape the network."""

    vocab_size: int
    hidden_size: int
    num_hidden_layers: int
    num_attention_heads: int
    intermediate_size: int
    max_position_embeddings: int
    type_vocab_size: int = 2  # DistilBERT has none.
    layer_norm_eps: float = 1e-12
    model_type: str = "bert"

    def as_config(self) -> dict[str, Any]:
        """Under the names of this family's config.json."""
        config = dict(vars(self))
        config["max_position_embeddings"] += UNUSED_POSITIONS[self.model_type]
        if self.model_type != "distilbert":
            return config
        del config["type_vocab_size"], config["layer_norm_eps"]
        return {_DISTILBERT_KEYS.get(name, name): value for name, value in config.items()}


def read_size(encoder: str) -> BertSize:
    source = Pretrained(encoder)
    family = source.config({}).get("model_type", "bert")
    if family not in UNUSED_POSITIONS:
        raise source.error(
            f"has the architecture {family!r}, which is not supported. BERT, RoBERTa, XLM-R and "
            "DistilBERT are."
        )
    supported: dict[str, Any] = {"hidden_act": "gelu", "activation": "gelu", "is_decoder": False}
    supported |= {"position_embedding_type": "absolute"}
    supported |= {"pad_token_id": 1} if UNUSED_POSITIONS[family] else {}
    written: dict[str, Any] = _DEFAULTS | source.config(supported)
    written["max_position_embeddings"] -= UNUSED_POSITIONS[family]
    if family == "distilbert":
        written |= {"num_hidden_layers": 6, "type_vocab_size": 0}
        written |= {ours: written[key] for ours, key in _DISTILBERT_KEYS.items() if key in written}
    return BertSize(**{f.name: written[f.name] for f in fields(BertSize) if f.name in written})
