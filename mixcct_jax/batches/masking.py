"""Makes a draw harder than the text that was labelled, by masking some of its pieces."""

import dataclasses

import numpy as np

from mixcct_jax.batches.draw import Draw, Labelled


def masked(draw: Draw, rng: np.random.Generator, *, share: float, mask: int) -> Draw:
    """A copy with `mask` for a share of every sentence's pieces, but for its first and last."""

    def hide(sentence: Labelled) -> Labelled:
        ids = sentence.example.ids.copy()
        ids[1:-1][rng.random(len(ids) - 2) < share] = mask
        return Labelled(dataclasses.replace(sentence.example, ids=ids), sentence.targets)

    gold = [hide(each) for each in draw.gold]
    # A sentence that is both mixed and unmixed stays one object, and so is encoded once.
    raw = {id(each): each for group in (*draw.pairs, draw.unmixed) for each in group}
    hidden = {key: hide(each) for key, each in raw.items()}
    pairs = [(hidden[id(a)], hidden[id(b)]) for a, b in draw.pairs]
    unmixed = [hidden[id(each)] for each in draw.unmixed]
    return dataclasses.replace(draw, gold=gold, pairs=pairs, unmixed=unmixed)
