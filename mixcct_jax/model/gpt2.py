"""GPT-2 on packed rows, for the perplexity of sentences."""

import dataclasses
import functools
import re
from collections.abc import Sequence
from dataclasses import dataclass

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from flax.traverse_util import unflatten_dict

from mixcct_jax.batches.rows import Rows
from mixcct_jax.config import Precision
from mixcct_jax.model import devices
from mixcct_jax.model.inference import run_packed
from mixcct_jax.model.layers import Dense, attend, product, same_segment
from mixcct_jax.model.network import Params
from mixcct_jax.model.pretrained import Pretrained, import_transformers, reading

_SUPPORTED = {
    "model_type": "gpt2",
    "activation_function": "gelu_new",
    "n_inner": None,
    "scale_attn_weights": True,
    "scale_attn_by_inverse_layer_idx": False,
    "tie_word_embeddings": True,
}


@dataclass(frozen=True, kw_only=True)
class Gpt2Size:
    """The fields of a Hugging Face GPT-2 config that shape the network."""

    vocab_size: int
    n_embd: int
    n_layer: int
    n_head: int
    n_positions: int
    layer_norm_epsilon: float


class Gpt2(nn.Module):
    """Parameters have the names that they have in transformers."""

    size: Gpt2Size
    bfloat16: bool = False

    @nn.compact
    def __call__(self, rows: Rows) -> jax.Array:
        """[R, T] the log-probability that each position gives the piece after it."""
        size, hidden = self.size, self.size.n_embd
        dense = functools.partial(Dense, bfloat16=self.bfloat16)
        norm = functools.partial(nn.LayerNorm, size.layer_norm_epsilon, use_fast_variance=False)
        pieces = nn.Embed(size.vocab_size, hidden, name="wte")
        h = pieces(rows.ids) + nn.Embed(size.n_positions, hidden, name="wpe")(rows.positions)
        mask = jnp.tril(same_segment(rows.segments))
        for block in (f"h.{index}" for index in range(size.n_layer)):
            qkv = dense(3 * hidden, name=f"{block}.attn.c_attn")(norm(name=f"{block}.ln_1")(h))
            attended = attend(qkv, mask, size.n_head, self.bfloat16)
            h += dense(hidden, name=f"{block}.attn.c_proj")(attended)
            inner = dense(4 * hidden, name=f"{block}.mlp.c_fc")(norm(name=f"{block}.ln_2")(h))
            h += dense(hidden, name=f"{block}.mlp.c_proj")(nn.gelu(inner, approximate=True))
        logits = product(norm(name="ln_f")(h), pieces.embedding.T, self.bfloat16)
        following = jnp.roll(rows.ids, -1, axis=1)[..., None]
        return jnp.take_along_axis(logits, following, -1)[..., 0] - jax.nn.logsumexp(logits, -1)


def read_size(source: Pretrained) -> Gpt2Size:
    config = import_transformers().GPT2Config.from_dict(source.config(_SUPPORTED))
    return Gpt2Size(**{f.name: getattr(config, f.name) for f in dataclasses.fields(Gpt2Size)})


class LanguageModel:
    def __init__(self, source: Pretrained, precision: Precision = "auto") -> None:
        size = read_size(source)
        path = source.find("tokenizer.json") or (
            source.find("merges.txt") and source.find("vocab.json")
        )
        if path is None:
            raise source.absent("tokenizer.json, or vocab.json with merges.txt")
        with reading(path):
            loaded = import_transformers().GPT2Tokenizer.from_pretrained(path.parent)
        self._tokenizer, self._start = loaded.backend_tokenizer, loaded.bos_token_id
        if self._tokenizer.get_vocab_size() > size.vocab_size:
            raise source.error(f"has more pieces than its {size.vocab_size} embeddings.")
        self._tokenizer.no_truncation()
        self._tokenizer.no_padding()
        self._tokenizer.encode_special_tokens = True  # A literal "<|endoftext|>" is only text.

        devices.cache_compilations()
        network = Gpt2(size, devices.uses_bfloat16(precision))
        self._room = size.n_positions
        self._params = devices.replicate(_read_params(source, size))
        self._forward = devices.Parallel(lambda params, rows: network.apply(params, rows))

    def perplexities(self, texts: Sequence[str]) -> np.ndarray:
        """Of each text on its own, after the end-of-text piece, so that its first word counts."""
        encodings = self._tokenizer.encode_batch(list(texts), add_special_tokens=False)
        windows, owners = [], []
        for number, encoding in enumerate(encodings):
            ids = np.array([self._start, *encoding.ids], np.int32)
            # Past the model's length, each window begins with the last piece of the one before.
            for start in range(0, len(ids) - 1, self._room - 1):
                windows.append(ids[start : start + self._room])
                owners.append(number)
        found = run_packed(self._forward, self._params, windows, self._start)
        totals = np.bincount(owners, [float(each[:-1].sum()) for each in found], len(texts))
        return np.exp(-totals / [max(1, len(encoding)) for encoding in encodings])


def _read_params(source: Pretrained, size: Gpt2Size) -> Params:
    rows = Rows.empty(1, 1, 0)
    wanted = jax.eval_shape(Gpt2(size).init, jax.random.key(0), rows)["params"]
    ours = {
        f"{module}.{'bias' if name == 'bias' else 'weight'}": (module, name)
        for module, params in wanted.items()
        for name in params
    }
    shapes = {theirs: wanted[module][name].shape for theirs, (module, name) in ours.items()}
    # Older files also hold the causal mask, and a second copy of the embeddings.
    copies = re.compile(r"h\.\d+\.attn\.(masked_)?bias|lm_head\.weight")
    tensors = {name: t for name, t in source.tensors().items() if not copies.fullmatch(name)}
    source.check(tensors, shapes, spare=r"(score|multiple_choice_head)\.")
    return {"params": unflatten_dict({ours[name]: np.float32(tensors[name]) for name in ours})}
