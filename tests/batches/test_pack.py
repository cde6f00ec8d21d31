import dataclasses

import numpy as np
import pytest

from mixcct_jax.batches.shapes import Load, Shape, choose_shape, fit_ladder, smallest_shape
from tests import tiny


@pytest.mark.parametrize("devices", [1, 3, 4, 16])
@pytest.mark.parametrize("align", ["position", "word"])
def test_every_sentence_is_packed_once_and_weights_sum_to_one(align, devices):
    draw = tiny.draw()
    batches = tiny.pack(draw, align, devices)
    assert len(batches) == devices
    assert len({(batch.rows.ids.shape, batch.mix.a.shape) for batch in batches}) == 1

    packed = [
        rows.ids[(rows.segments == segment) & rows.keys].tolist()
        for rows in (batch.rows for batch in batches)
        for segment in set(rows.segments.ravel()) - {-1}
    ]
    sentences = [*draw.gold, *(side for pair in draw.pairs for side in pair)]
    assert sorted(packed) == sorted(sentence.example.ids.tolist() for sentence in sentences)
    assert sum(batch.targets.sum() for batch in batches) == pytest.approx(1)
    assert sum(batch.mixed_targets.sum() for batch in batches) == pytest.approx(1)
    weights = sum(batch.consistency_weights.sum() for batch in batches)
    assert weights == pytest.approx(1 / tiny.CLASSES)


@pytest.mark.parametrize("devices", [1, 3])
def test_the_sides_of_a_pair_teach_unmixed_without_a_second_copy(devices):
    draw = tiny.draw()
    sides = [side for pair in draw.pairs for side in pair]
    plain = tiny.pack(draw, "position", devices)
    shared = tiny.pack(dataclasses.replace(draw, unmixed=sides), "position", devices)
    for a, b in zip(plain, shared, strict=True):
        np.testing.assert_array_equal(a.rows.ids, b.rows.ids)
    taught = [piece for b in shared for piece in b.rows.ids[b.unmixed_targets.any(-1)]]
    assert sorted(taught) == sorted(piece for e, _ in sides for piece in e.ids[e.starts])


def joint_loads(count, seed):
    """Lengths like those of review sentences."""
    steps = []
    for gold, a, b in np.random.default_rng(seed).gamma(3, 6, (count, 3, 16)).astype(int) + 3:
        pairs = np.maximum(a, b).tolist()
        steps.append([Load(gold.tolist() + 2 * pairs, pairs)])
    return steps


def test_a_short_ladder_serves_unseen_steps_with_little_padding():
    ladder = fit_ladder(joint_loads(512, 0), 5, 0.67)
    steps = joint_loads(1000, 1)
    shapes = [choose_shape(ladder, loads) for loads in steps]
    assert len(ladder) <= 5
    assert len(set(shapes)) <= 7
    real = sum(sum(loads[0].slots) for loads in steps)
    assert real / sum(shape.rows * shape.width for shape in shapes) > 0.88


@pytest.mark.parametrize("slots", [[250, 10], [30] * 40])
def test_an_outsize_step_gets_a_shape_that_holds_it(slots):
    loads = [Load(slots, slots[:2])]
    shape = choose_shape([Shape(32, 4, 2)], loads)
    need = smallest_shape(loads, shape.width)
    assert need.rows <= shape.rows <= 1.25 * need.rows + 1
    assert need.mixed_rows <= shape.mixed_rows
