from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import complexmetrics as cm


def exact_iou(a, b):
    a, b = ([Fraction(float(x)) for x in box] for box in (a, b))
    height, width = (min(a[k + 2], b[k + 2]) - max(a[k], b[k]) for k in (0, 1))
    if height <= 0 or width <= 0:
        return Fraction(0)
    areas = sum((box[2] - box[0]) * (box[3] - box[1]) for box in (a, b))
    return height * width / (areas - height * width)


def table(a, b):
    return np.array([[float(exact_iou(x, y)) for y in b] for x in a]).reshape(len(a), len(b))


def scattered(n, seed):
    rng = np.random.default_rng(seed)
    low = rng.uniform(0, 40, (n, 2))
    return np.hstack([low, low + rng.uniform(1, 60, (n, 2))])


@given(st.lists(st.tuples(*[st.integers(-2, 4)] * 4), min_size=7, max_size=7))
def test_any_boxes_even_empty_and_inverted(backend, boxes):
    a, b = np.split(np.array(boxes, np.float32), [3])
    backend.check(cm.bbox_iou(backend.array(a), backend.array(b)), table(a, b), dtype=np.float32)


@pytest.mark.parametrize(("n", "k"), [(23, 17), (50, 1), (1, 50), (1, 1), (0, 3), (3, 0), (0, 0)])
def test_in_blocks(backend, tiny_blocks, n, k):
    a, b = scattered(n, 1), scattered(k, 2)
    backend.check(cm.bbox_iou(backend.array(a), backend.array(b)), table(a, b), atol=1e-6, dtype=np.float64)


def test_long_rows_with_empty_inverted_and_nan_boxes(backend):
    rng = np.random.default_rng(6)
    a, b = (rng.integers(0, 4, (n, 4)) + np.array([0.0, 0, 1, 1]) for n in (12, 300))
    expected = table(a, b)
    a[3, 0] = b[5, 3] = expected[3] = expected[:, 5] = np.nan
    backend.check(cm.bbox_iou(backend.array(a), backend.array(b)), expected)
    backend.check(cm.bbox_iou(backend.array(b), backend.array(a)), expected.T)


@pytest.mark.parametrize("scale", [1e-15, 1, 1e15])
def test_a_box_overlaps_itself_by_one_at_any_scale(backend, scale):
    a = (scattered(20, 3) * scale).astype(np.float32)
    result = cm.bbox_iou(backend.array(a), backend.array(a))
    backend.check(result, table(a, a), atol=1e-7)
    assert backend.numpy(result).max() <= 1


@pytest.mark.parametrize(("dtype", "result"), [("u1", "f8"), ("i2", "f8"), ("i4", "f8"), ("f4", "f4")])
def test_narrow_types_are_widened(backend, dtype, result):
    a, b = np.array([[0, 0, 250, 250]], dtype), np.array([[0, 0, 250, 125], [251, 251, 255, 255]], dtype)
    backend.check(cm.bbox_iou(backend.array(a), backend.array(b)), [[0.5, 0]], dtype=result)


def test_half_precision_boxes(backend):
    a, b = np.float16([[0, 0, 300, 300]]), np.float16([[0, 0, 300, 150]])
    a = backend.array(a.astype("f4") if backend.name == "strict" else a)  # the standard has no float16
    backend.check(cm.bbox_iou(a, b), [[0.5]], dtype=np.float32)


def test_lists_and_odd_layouts_beside_an_array(backend):
    a, b = scattered(3, 4), scattered(5, 5)
    for held in (b.tolist(), b.astype(">f8"), np.asfortranarray(b), b[::-1].copy()[::-1]):
        backend.check(cm.bbox_iou(backend.array(a), held), table(a, b), atol=1e-6)
    backend.check(cm.bbox_iou([], backend.array(a)), np.empty((0, 3)))


def test_nan_spoils_only_its_own_box(backend):
    a = backend.array([[0, 0, 2, np.nan], [0, 0, 2, 2]])
    backend.check(cm.bbox_iou(a, backend.array([[0.0, 0, 2, 1]])), [[np.nan], [0.5]])


@pytest.mark.parametrize("shape", [(4,), (2, 5), (1, 2, 4), ()])
def test_other_shapes_are_refused(backend, shape):
    with pytest.raises(ValueError, match=r"bbox_b must have shape \(N, 4\)"):
        cm.bbox_iou(backend.array(np.ones((2, 4))), backend.array(np.ones(shape)))


def test_complex_boxes_and_streams_are_refused(backend):
    boxes = np.ones((2, 4), np.float32)
    with pytest.raises(TypeError, match="bbox_a must hold real"):
        cm.bbox_iou(backend.array(boxes * 1j), boxes)
    with pytest.raises(ValueError, match="every box with every other"):
        cm.Accumulator(cm.bbox_iou).update(backend.array(boxes), boxes)
