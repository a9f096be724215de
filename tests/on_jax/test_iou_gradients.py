import jax
import jax.numpy as jnp
import numpy as np
import pytest

import complexmetrics as cm

from ..test_iou import scattered, table

A, B = scattered(3, 1), scattered(4, 2)


@pytest.mark.parametrize("differentiate", [jax.jacrev, jax.jacfwd])
def test_gradients_match_finite_differences(differentiate):
    def total(boxes, iou=cm.bbox_iou):
        return iou(boxes[:3], boxes[3:]).sum()

    boxes = np.vstack([A, B])
    steps = 1e-5 * np.eye(boxes.size).reshape(-1, *boxes.shape)
    expected = [(total(boxes + step, table) - total(boxes - step, table)) / 2e-5 for step in steps]
    np.testing.assert_allclose(jax.jit(differentiate(total))(boxes).ravel(), expected, atol=1e-6)


def test_empty_and_inverted_boxes_have_finite_gradients():
    boxes = jnp.array([[0.0, 0, 0, 0], [1, 1, 1, 3], [3, 3, 1, 1], [3, 1, 1, 3], [0, 0, 4, 4]])
    assert np.isfinite(jax.jit(jax.grad(lambda x: cm.bbox_iou(x, x).sum()))(boxes)).all()


def test_jit_and_vmap():
    rows = jax.jit(jax.vmap(cm.bbox_iou, (0, None)))(A[:, None], B)
    np.testing.assert_allclose(rows[:, 0], table(A, B), atol=1e-6)


def test_compiled_overlap_is_never_above_one():
    boxes = scattered(200, 3)
    assert jax.jit(cm.bbox_iou)(boxes, boxes).max() == 1


def test_voc_is_refused_under_jit():
    boxes = [[[0, 0, 9, 9]]]
    with pytest.raises(TypeError, match=r"pred_scores is traced or lazy.*eager only"):
        jax.jit(lambda x: cm.eval_detection_voc(boxes, [[0]], [x], boxes, [[0]]))(jnp.ones(1))
