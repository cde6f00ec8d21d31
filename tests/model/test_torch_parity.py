import os

import jax
import numpy as np
import pytest

from mixcct_jax.batches.rows import Rows, first_fit
from mixcct_jax.model.bert import Bert
from mixcct_jax.model.size import read_size
from mixcct_jax.model.tokenizer import read_splitter
from mixcct_jax.model.weights import convert, read_encoder
from tests import tiny

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")


def both_layouts(sentences, width):
    """Our packed rows with the places of the real pieces, and PyTorch's padded batch."""
    starts, count = first_fit([len(ids) for ids in sentences], width)
    assert count < len(sentences)
    rows = Rows.empty(count, width, 0)
    for start, ids in zip(starts, sentences, strict=True):
        rows.write(start, ids, len(ids))
    real = np.concatenate([s + np.arange(len(i)) for s, i in zip(starts, sentences, strict=True)])
    padded = torch.nn.utils.rnn.pad_sequence([torch.tensor(ids).long() for ids in sentences], True)
    return rows, real, padded


def torch_states(model, padded):
    return model.eval()(padded, attention_mask=padded > 0).last_hidden_state[padded > 0]


def our_states(size, params, rows, real):
    return Bert(size).apply({"params": params}, rows).states.reshape(-1, size.hidden_size)[real]


def test_a_tiny_model_has_pytorchs_gradients(tmp_path):
    folder = str(tiny.write_encoder(tmp_path))
    rows, real, padded = both_layouts([s.example.ids for s in tiny.draw().gold], 32)
    weights = np.random.default_rng(0).normal(size=(len(real), 16)).astype(np.float32) / 10

    model = transformers.BertModel.from_pretrained(folder, add_pooling_layer=False)
    (torch_states(model, padded) * torch.tensor(weights)).sum().backward()
    theirs = convert({n: p.grad.numpy() for n, p in model.named_parameters()}, tiny.SIZE, "tiny")

    grad = jax.jit(jax.grad(lambda p: (our_states(tiny.SIZE, p, rows, real) * weights).sum()))
    ours = grad(read_encoder(folder, tiny.SIZE))
    for a, b in zip(jax.tree.leaves(ours), jax.tree.leaves(theirs), strict=True):
        assert np.abs(b).max() > 0.01
        np.testing.assert_allclose(a, b, rtol=0, atol=1e-4)


@pytest.mark.skipif(
    not os.environ.get("MIXCCT_TEST_HUB"), reason="MIXCCT_TEST_HUB=1 downloads BERT"
)
def test_bert_base_cased_has_pytorchs_pieces_and_states():
    name = "google-bert/bert-base-cased"
    texts = ["The battery life is great .", "IL-6/STAT3 rose in São Paulo , unsurprisingly", "Hi"]
    split = read_splitter(name, None, 256).split([text.split() for text in texts])
    sentences = [windows[0].ids for windows in split]
    expected = transformers.AutoTokenizer.from_pretrained(name)(texts)["input_ids"]
    assert [ids.tolist() for ids in sentences] == expected

    rows, real, padded = both_layouts(sentences, 32)
    size = read_size(name)
    ours = jax.jit(our_states, static_argnums=0)(size, read_encoder(name, size), rows, real)
    with torch.no_grad():
        theirs = torch_states(transformers.BertModel.from_pretrained(name), padded)
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-4)
