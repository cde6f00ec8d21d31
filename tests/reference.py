"""The methods straight from their formulas: NumPy, float64, one sentence at a time, no packing."""

import dataclasses

import numpy as np
from scipy.special import erf, softmax


def dense(p, x):
    return x @ p["kernel"] + p["bias"]


def norm(p, x):
    centred = x - x.mean(-1, keepdims=True)
    return centred / np.sqrt(x.var(-1, keepdims=True) + 1e-12) * p["scale"] + p["bias"]


def block(p, h, keys, heads):
    """Only the first `keys` positions are attended to."""
    query, key, value = (np.split(x, heads, 1) for x in np.split(dense(p["qkv"], h), 3, 1))
    attended = [
        softmax(q @ k[:keys].T / np.sqrt(q.shape[1]), axis=1) @ v[:keys]
        for q, k, v in zip(query, key, value, strict=True)
    ]
    h = norm(p["attention_norm"], h + dense(p["attention_out"], np.hstack(attended)))
    inner = dense(p["mlp_in"], h)
    return norm(p["mlp_norm"], h + dense(p["mlp_out"], inner * (1 + erf(inner / 2**0.5)) / 2))


def states(encoder, size, ids, length=None):
    """h[0] to h[L] of one sentence, padded to `length`, under its own mask."""
    padded = np.pad(ids, (0, (length or len(ids)) - len(ids)))
    tables = encoder["embeddings"]
    summed = tables["pieces"][padded] + tables["positions"][: len(padded)] + tables["types"][0]
    h = [norm(tables["norm"], summed)]
    for layer in range(1, size.num_hidden_layers + 1):
        h.append(block(encoder[f"block_{layer}"], h[-1], len(ids), size.num_attention_heads))
    return h


def head(p, h):
    if "hidden" in p:
        h = np.tanh(dense(p["hidden"], h))
    return softmax(dense(p["out"], h), axis=-1)


def focal(t, p, gamma):
    return -np.sum(t * (1 - p) ** gamma * np.log(p)) / max(1, t.sum())


def piece_labels(sentence, length):
    example, targets = sentence
    pieces = np.zeros((length, targets.shape[1]))
    ends = [*example.starts[1:], len(example.ids) - 1]
    for start, end, vector in zip(example.starts, ends, targets, strict=True):
        pieces[start] = vector
        for c, mass in enumerate(vector):
            pieces[start + 1 : end, c + 1 if c % 2 else c] += mass
    return pieces


def mixed_pair(params, size, a, b, lam, k, align, main=False):
    """The auxiliary or main head's prediction and its target, at each position."""
    length = max(len(a.example.ids), len(b.example.ids)) if align == "position" else None
    ha, hb = (states(params["encoder"], size, side.example.ids, length)[k] for side in (a, b))
    if align == "position":
        h = lam * ha + (1 - lam) * hb
        t = lam * piece_labels(a, length) + (1 - lam) * piece_labels(b, length)
    else:
        h, t = ha.copy(), np.zeros((len(ha), a.targets.shape[1]))
        for j, i in enumerate(a.example.starts):
            t[i] = a.targets[j]
            if j < len(b.targets):
                h[i] = lam * ha[i] + (1 - lam) * hb[b.example.starts[j]]
                t[i] = lam * a.targets[j] + (1 - lam) * b.targets[j]
    for layer in range(k + 1, size.num_hidden_layers + 1):
        h = block(params["encoder"][f"block_{layer}"], h, len(h), size.num_attention_heads)
    return head(params["head" if main else f"auxiliary_{k}"], h), t


def main_predictions(params, size, sentences):
    final = [states(params["encoder"], size, e.ids)[-1][e.starts] for e, _ in sentences]
    return head(params["head"], np.vstack(final))


def unmixed_loss(params, size, sentences, gamma):
    targets = np.vstack([sentence.targets for sentence in sentences])
    return focal(targets, main_predictions(params, size, sentences), gamma)


def supervised(params, network, draw, config, **_):
    strong = unmixed_loss(params, network.size, draw.gold, config.strong_gamma)
    return {"loss": strong, "strong": strong}


def self_training(params, network, draw, config, **_):
    strong = unmixed_loss(params, network.size, draw.gold, config.strong_gamma)
    weak = unmixed_loss(params, network.size, draw.unmixed, config.weak_gamma)
    weighted = config.weak_weight * config.unmixed_weight * weak
    return {"loss": strong + weighted, "strong": strong, "weak": weak}


def mixup(params, network, draw, config, **_):
    size, [k] = network.size, network.mix_layers
    strong = unmixed_loss(params, size, draw.gold, config.strong_gamma)
    pairs = [mixed_pair(params, size, *ab, draw.lam, k, config.align, True) for ab in draw.pairs]
    p, t = zip(*pairs, strict=True)
    weak = focal(np.vstack(t), np.vstack(p), config.weak_gamma)
    return {"loss": strong + config.weak_weight * weak, "strong": strong, "weak": weak}


def mixcct(params, network, draw, config, q, ramp=1, **_):
    """Holding `q` fixed while `params` move is the stop-gradient."""
    size, dominant = network.size, [a for a, _ in draw.pairs]
    strong = unmixed_loss(params, size, draw.gold, config.strong_gamma)
    weak = consistency = 0
    for k in network.mix_layers:
        pairs = [mixed_pair(params, size, a, b, draw.lam, k, config.align) for a, b in draw.pairs]
        p, t = zip(*pairs, strict=True)
        weak += focal(np.vstack(t), np.vstack(p), config.weak_gamma)
        first = np.vstack([x[a.example.starts] for x, a in zip(p, dominant, strict=True)])
        consistency += np.mean((q - first) ** 2)
    loss = strong + ramp * (config.weak_weight * weak + config.consistency_weight * consistency)
    return {"loss": loss, "strong": strong, "weak": weak, "consistency": consistency}


def conference(params, network, draw, config, q, progress):
    cross_entropy = dataclasses.replace(config, strong_gamma=0, weak_gamma=0)
    ramp = np.exp(-5 * (1 - min(progress / 0.1, 1)) ** 2)
    return mixcct(params, network, draw, cross_entropy, q, ramp)


def plus(params, network, draw, config, q, **_):
    terms = mixcct(params, network, draw, config, q)
    sides = [side for pair in draw.pairs for side in pair]
    direct = unmixed_loss(params, network.size, sides, config.weak_gamma)
    weighted = config.weak_weight * config.unmixed_weight * direct
    return terms | {"loss": terms["loss"] + weighted, "direct": direct}


METHODS = {
    "supervised": supervised,
    "self-training": self_training,
    "mixup": mixup,
    "mixcct-conference": conference,
    "mixcct": mixcct,
    "mixcct-plus": plus,
}
