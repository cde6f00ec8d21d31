"""PyTorch's training steps: supervised as `run_ner.py` sets it up, the same tuned, and joint."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch_parts import DEVICE, autocast, bfloat16_wins, classifier, linear, padded
from turns import Ready
from workload import Workload, sentences_of

from mixcct_jax.batches.draw import Draw, Labelled
from mixcct_jax.batches.labels import on_every_piece


def supervised(work: Workload, grouped: bool = False, compiled: bool = False) -> Ready:
    model = classifier(work).train()
    if compiled:  # Block by block, so that one compilation serves all twelve.
        for block in model.bert.encoder.layer:
            block.compile(dynamic=True)
    update = _updater(model, work)
    batches = [list(draw.gold) for draw in work.draws["supervised"]]
    turns = [
        [batches[step] for step in work.steps("supervised", turn)] for turn in range(work.turns)
    ]
    if grouped:  # The same sentences in order of length, and each turn from short to long.
        ordered, size = sorted((s for b in batches for s in b), key=_length), len(batches[0])
        batches = [ordered[start : start + size] for start in range(0, len(ordered), size)]
        turns = [batches[turn :: work.turns] for turn in range(work.turns)]

    def run(batches: Sequence[list[Labelled]]) -> float:
        for batch in batches:
            ids = padded([sentence.example.ids for sentence in batch])
            labels = padded([_first_piece_labels(sentence) for sentence in batch], value=-100)
            with autocast():
                loss = model(ids, attention_mask=ids > 0, labels=labels).loss
            update(loss)
        loss.item()
        return work.sentences("supervised", (s for batch in batches for s in batch))

    run(_warm_up(list({max(map(_length, batch)): batch for batch in batches}.values())))
    notes = {"bfloat16": bfloat16_wins()}
    return Ready(lambda turn: run(turns[turn]), notes, lambda: run(turns[0][-1:]))


def joint(work: Workload) -> Ready:
    model, draws = MixupCct(work).to(DEVICE), work.draws["joint"]
    with torch.no_grad():
        first_loss = model.eval()(draws[0]).item()
    update = _updater(model.train(), work)

    def run(draws: Sequence[Draw]) -> float:
        for draw in draws:
            with autocast():
                loss = model(draw)
            update(loss)
        loss.item()
        return work.sentences("joint", (s for draw in draws for s in sentences_of(draw)))

    run(draws[:3] if work.quick else _warm_up(draws))
    notes = {"bfloat16": bfloat16_wins(), "loss": first_loss}
    turns = [[draws[step] for step in work.steps("joint", turn)] for turn in range(work.turns)]
    return Ready(lambda turn: run(turns[turn]), notes, lambda: run(draws[:1]))


class MixupCct(torch.nn.Module):
    """The joint loss on padded batches, mixed by position, with one trunk for all mix layers."""

    def __init__(self, work: Workload) -> None:
        super().__init__()
        self.config, self.tagger = work.config.loss, classifier(work)
        self.auxiliary = torch.nn.ModuleDict()
        for layer in work.mix_layers:
            head = work.heads[f"auxiliary_{layer}"]
            self.auxiliary[str(layer)] = torch.nn.Sequential(
                linear(head["hidden"]), torch.nn.Tanh(), self.tagger.dropout, linear(head["out"])
            )

    def forward(self, draw: Draw) -> Any:
        config, bert, lam = self.config, self.tagger.bert, draw.lam
        ids = padded([sentence.example.ids for sentence in draw.gold])
        logits = self.tagger(ids, attention_mask=ids > 0).logits
        strong = _focal(
            padded([_at_first_pieces(s) for s in draw.gold]), logits, config.strong_gamma
        )

        a, b = zip(*draw.pairs, strict=True)
        ids = padded([sentence.example.ids for sentence in (*a, *b)])
        keys = (ids > 0)[:, None, None]
        h = bert.embeddings(ids)
        mixed: dict[str, Any] = {}
        for layer, block in enumerate(bert.encoder.layer, 1):
            h = block(h, keys)
            mixed = {k: block(m, torch.logical_or(*keys.chunk(2))) for k, m in mixed.items()}
            if str(layer) in self.auxiliary:
                mixed[str(layer)] = lam * h[: len(a)] + (1 - lam) * h[len(a) :]

        on_a, on_b = padded([on_every_piece(*sentence) for sentence in (*a, *b)]).chunk(2)
        first = padded([_at_first_pieces(s) for s in a], ids.shape[1]).sum(-1) > 0
        q = self.tagger.classifier(h[: len(a)]).float().softmax(-1).detach()
        weak = consistency = 0
        for name, states in mixed.items():
            logits = self.auxiliary[name](states)
            weak += _focal(lam * on_a + (1 - lam) * on_b, logits, config.weak_gamma)
            consistency += (q - logits.float().softmax(-1))[first].square().mean()
        return strong + config.weak_weight * weak + config.consistency_weight * consistency


def _focal(targets: Any, logits: Any, gamma: float) -> Any:
    log_p = logits.float().log_softmax(-1)
    return -(targets * (1 - log_p.exp()) ** gamma * log_p).sum() / targets.sum()


def _updater(model: Any, work: Workload) -> Callable[[Any], None]:
    train = work.config.train
    optimizer = torch.optim.AdamW(
        model.parameters(), train.learning_rate, weight_decay=train.weight_decay, fused=True
    )

    def update(loss: Any) -> None:
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), train.clip_norm)
        optimizer.step()
        optimizer.zero_grad()

    return update


def _warm_up(each_shape: list[Any]) -> list[Any]:
    """In bfloat16, PyTorch builds kernels for each new shape, which a long run pays only once."""
    return each_shape if bfloat16_wins() else each_shape[:3]


def _length(sentence: Labelled) -> int:
    return len(sentence.example.ids)


def _first_piece_labels(sentence: Labelled) -> np.ndarray:
    labels = np.full(_length(sentence), -100)
    labels[sentence.example.starts] = sentence.targets.argmax(1)
    return labels


def _at_first_pieces(sentence: Labelled) -> np.ndarray:
    targets = np.zeros((_length(sentence), sentence.targets.shape[1]), np.float32)
    targets[sentence.example.starts] = sentence.targets
    return targets
