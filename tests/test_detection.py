import json
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import complexmetrics as cm
from complexmetrics._arrays._numpy import NUMPY
from complexmetrics._metrics import matching

from . import voc_rules
from .backends import BACKENDS

BOX, FAR = [0, 0, 9, 9], [50, 50, 59, 59]
NAMES = ("pred_bboxes", "pred_labels", "pred_scores", "gt_bboxes", "gt_labels", "gt_difficults")


@pytest.fixture(scope="session")
def eager(backend):
    """The backend, or NumPy in place of Dask, whose arrays these functions refuse."""
    return BACKENDS["numpy"]("numpy") if backend.lazy else backend


def held(backend, data):
    return [[backend.array(x) for x in column] for column in data]


def check_against_rules(backend, data, threshold=0.5, inclusive=True):
    prec, rec = voc_rules.curves(*data, threshold, inclusive)
    arrays = held(backend, data)
    curves = cm.calc_detection_voc_prec_rec(*arrays, threshold, inclusive=inclusive)
    for actual, expected in zip(curves, (prec, rec), strict=True):
        assert [x is None for x in actual] == [x is None for x in expected]
        for mine, theirs in zip(actual, expected, strict=True):
            if theirs is not None:
                backend.check(mine, np.array(theirs, float), rtol=1e-6, dtype=np.float64)
    for use_07_metric in (False, True):
        ap = np.array(
            [voc_rules.average_precision(*pair, use_07_metric) for pair in zip(prec, rec, strict=True)]
        )
        result = cm.eval_detection_voc(*map(iter, arrays), threshold, use_07_metric, inclusive=inclusive)
        backend.check(result["ap"], ap, rtol=1e-6, dtype=np.float64)
        backend.check(result["map"], np.nan if np.isnan(ap).all() else np.nanmean(ap), rtol=1e-6)
        if prec:
            backend.check(cm.calc_detection_voc_ap(*curves, use_07_metric), ap, rtol=1e-6)


def simulated(seed, images, truths, detections, labels, field=3):
    """Boxes on a small grid, with few scores, so that overlaps and scores often tie."""
    rng = np.random.default_rng(seed)

    def boxes(n, least):
        low = rng.integers(0, field, (n, 2))
        return np.hstack([low, low + rng.integers(least, 5, (n, 2))]).astype(np.float32)

    def image():
        t, d = rng.integers(truths[0], truths[1] + 1), rng.integers(detections[0], detections[1] + 1)
        scores = rng.integers(-2, 3, d).astype(np.float32) / 4
        return (
            boxes(d, -1),
            rng.choice(labels, d),
            scores,
            boxes(t, 0),
            rng.choice(labels, t),
            rng.random(t) < 0.2,
        )

    return [list(column) for column in zip(*[image() for _ in range(images)], strict=True)]


@settings(max_examples=40)
@given(
    seed=st.integers(0, 2**32),
    images=st.integers(1, 5),
    labels=st.sampled_from([[0], [0, 1], [1, 2, 4], [3, 19, 35]]),
    threshold=st.sampled_from([0.5, 0.3, 0.25, 1 / 3, 0.1, 0, 1]),
    inclusive=st.booleans(),
)
def test_agrees_with_the_rules(eager, seed, images, labels, threshold, inclusive):
    check_against_rules(eager, simulated(seed, images, (0, 7), (0, 10), labels), threshold, inclusive)


@pytest.mark.parametrize("labels", [[0], [0, 512]])
def test_crowded_images_in_several_pieces(eager, monkeypatch, labels):
    monkeypatch.setattr(matching, "PAIRS", 1500)
    monkeypatch.setattr(matching, "DEVICE_PAIRS", 1500)
    crowded, sparse = (
        simulated(1, 1, (260, 260), (24, 24), labels, 9),
        simulated(2, 4, (0, 20), (5, 9), labels),
    )
    with cm.config(threads=2):
        check_against_rules(eager, [a + b for a, b in zip(sparse, crowded, strict=True)])


@pytest.mark.parametrize(("truths", "detections"), [(0, 0), (0, 3), (3, 0)])
def test_a_side_without_boxes(eager, truths, detections):
    check_against_rules(eager, simulated(3, 2, (truths, truths), (detections, detections), [1]))


def test_no_images():
    assert cm.calc_detection_voc_prec_rec([], [], [], [], []) == ([], [])
    result = cm.eval_detection_voc([], [], [], [], [])
    assert result["ap"].shape == cm.calc_detection_voc_ap([], []).shape == (0,)
    assert np.isnan(result["map"])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_ranking_of_many_close_scores(dtype):
    rng = np.random.default_rng(4)
    base = rng.choice([-np.inf, -1e30, -1, -0.0, 0.0, 0.5, 1, np.inf], 5000).astype(dtype)
    scores = base * (1 + np.finfo(dtype).eps * rng.integers(0, 4, 5000)).astype(dtype)
    for most in (1, 20, 1 << 20):
        groups = rng.choice([0, most - 1], 5000)
        np.testing.assert_array_equal(NUMPY.ranking(groups, scores), np.lexsort((-scores, groups)))


def test_published_example(eager, recordings):
    images = json.loads((recordings / "seven_images.json").read_text())
    found, scores, true = ([x[name] for x in images] for name in ("pred_bboxes", "pred_scores", "gt_bboxes"))
    data = held(eager, [found, [[0] * len(x) for x in found], scores, true, [[0] * len(x) for x in true]])
    eager.check(cm.eval_detection_voc(*data, iou_thresh=0.3)["map"], 0.2457, atol=5e-5)
    eager.check(cm.eval_detection_voc(*data, iou_thresh=0.3, use_07_metric=True)["map"], 0.2684, atol=5e-5)


@pytest.mark.parametrize("found", [3, 6, 7])
def test_the_recall_grid_does_not_drift(eager, found):
    true = [[20 * k, 0, 20 * k + 9, 9] for k in range(10)]
    data = held(eager, [[true[:found]], [[0] * found], [[0.9] * found], [true], [[0] * 10]])
    eager.check(cm.eval_detection_voc(*data, use_07_metric=True)["map"], (found + 1) / 11)
    curve = [eager.array(np.float32([1]))], [eager.array(np.float32([found / 10]))]
    eager.check(cm.calc_detection_voc_ap(*curve, True), [(found + 1) / 11], dtype=np.float32)


def test_ties_keep_their_order(eager):
    data = held(eager, [[[BOX, BOX]], [[0, 0]], [[0.5, 0.5]], [[BOX]], [[0]]])
    eager.check(cm.eval_detection_voc(*data)["map"], 1.0)


def test_an_image_without_truths_counts(eager):
    found = held(eager, [[[BOX], [BOX]], [[0], [0]], [[0.5], [0.9]]])
    eager.check(cm.eval_detection_voc(*found, [eager.array([BOX]), []], [[0], []])["map"], 0.5)


def test_normalised_boxes(eager):
    data = held(eager, [[[[0, 0, 0.1, 0.1]]], [[0]], [[0.9]], [[[0, 0.15, 0.1, 0.25]]], [[0]]])
    with pytest.raises(ValueError, match="inclusive=False"):
        cm.eval_detection_voc(*data)
    eager.check(cm.eval_detection_voc(*data, inclusive=False)["map"], 0.0)
    eager.check(cm.eval_detection_voc(*data, inclusive=True)["map"], 1.0)


def test_small_integer_boxes_are_pixels_even_beside_an_empty_list(eager):
    boxes = [eager.array([[0, 0, 1, 1]]), []]
    eager.check(cm.eval_detection_voc(boxes, [[0], []], [[1], []], boxes, [[0], []])["map"], 1.0)


def test_the_threshold_is_decided_in_double_precision(eager):
    found, true = np.float32([[0, 0, 4097, 4097]]), np.float32([[0, 0, 5794, 5795]])
    data, overlap = held(eager, [[found], [[0]], [[1.0]], [true], [[0]]]), 4097**2 / (5794 * 5795)
    margin = 1e-6 if eager.name == "jax-cuda" else 1e-15  # which has no double, and no view on the host
    for threshold, expected in ((overlap - margin, 1.0), (overlap + margin, 0.0)):
        eager.check(cm.eval_detection_voc(*data, iou_thresh=threshold, inclusive=False)["map"], expected)


def test_inputs_as_people_hold_them(eager):
    data = simulated(5, 4, (3, 3), (6, 6), [0, 1])
    data[0], data[3] = ([(x + 1) * 30 for x in column] for column in (data[0], data[3]))
    expected = cm.eval_detection_voc(*data)["ap"]
    assert expected.max() > 0
    stacked = [eager.array(np.stack(column)) for column in data]
    eager.check(cm.eval_detection_voc(*stacked)["ap"], expected)
    narrow = [np.uint8, np.float32, np.float64, np.int16, np.uint8, np.int32]
    cast = [[x.astype(dtype) for x in column] for dtype, column in zip(narrow, data, strict=True)]
    eager.check(cm.eval_detection_voc(*held(eager, cast))["ap"], expected)
    mixed = [[a.tolist(), eager.array(b), c.astype(">f8"), d.astype(np.float16)] for a, b, c, d in data]
    eager.check(cm.eval_detection_voc(*mixed)["ap"], expected)


def test_the_largest_label(eager):
    result = cm.eval_detection_voc(*held(eager, [[[BOX]], [[2**20]], [[1.0]], [[BOX]], [[2**20]]]))
    assert result["ap"].shape == (2**20 + 1,)
    eager.check(result["map"], 1.0)


def test_any_split_of_a_stream_equals_one_call(eager):
    data = simulated(6, 6, (0, 5), (0, 8), [0, 2, 3])
    tiny = np.float32([[0, 0, 1, 1]])  # alone, these would look normalised
    first = [tiny, np.array([5]), np.float32([0.25]), tiny, np.array([5]), np.array([False])]
    data = [[x, *column] for x, column in zip(first, data, strict=True)]
    expected = cm.eval_detection_voc(*data, iou_thresh=0.3)
    early, late = (cm.Accumulator(cm.eval_detection_voc, iou_thresh=0.3) for _ in range(2))
    for accumulator, start, stop in ((early, 0, 1), (early, 1, 1), (early, 1, 3), (late, 3, 4), (late, 4, 7)):
        accumulator.update(*held(eager, [column[start:stop] for column in data]))
    for name, value in early.merge(late).compute().items():
        eager.check(value, expected[name])
    eager.check(pickle.loads(pickle.dumps(early)).merge(late).compute()["ap"], expected["ap"])


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("gt_labels", [[0]], "gt_labels has 1 images, but pred_bboxes has 2"),
        ("gt_difficults", [[0], [0], [0]], "gt_difficults has 3 images"),
        ("pred_scores", [[1.0], [1.0, 2.0]], r"pred_scores\[1\] has 2 entries, but pred_bboxes\[1\] has 1"),
        ("gt_difficults", [[], [0]], r"gt_difficults\[0\] has 0 entries, but gt_bboxes\[0\] has 1"),
        ("pred_bboxes", [BOX, BOX], r"\(N, 4\) for each image, but pred_bboxes\[0\] has shape \(4,\)"),
        ("pred_labels", [[0], 0], r"pred_labels\[1\] has shape \(\)"),
        ("pred_bboxes", [[BOX], [[0, 0, np.nan, 9]]], r"pred_bboxes\[1\] has a box with NaN"),
        ("gt_bboxes", [[[np.nan, 0, 9, 9]], [BOX]], r"gt_bboxes\[0\] has a box with NaN"),
        ("pred_scores", [[1.0], [np.nan]], r"pred_scores\[1\] has a NaN score"),
        ("gt_bboxes", [[BOX], [[30, 40, 10, 50]]], r"gt_bboxes\[1\] has an inverted box.*x, y, w, h"),
        ("pred_labels", [[0], [-1]], r"pred_labels\[1\] has the label -1"),
        ("gt_labels", [[0.5], [0.0]], r"gt_labels\[0\] has a fractional"),
        ("gt_labels", [[0.0], [np.nan]], r"gt_labels\[1\] has a fractional or NaN"),
        ("gt_labels", [[0.0], [np.inf]], r"gt_labels\[1\] has the label inf"),
        ("gt_labels", [[0], [2**20 + 1]], r"gt_labels\[1\] has the label 1048577"),
    ],
)
def test_bad_arrays(eager, name, value, message):
    good = [[BOX], [FAR]], [[0], [0]], [[1.0], [0.5]], [[BOX], [FAR]], [[0], [0]], [[0], [0]]
    data = held(eager, (dict(zip(NAMES, good, strict=True)) | {name: value}).values())
    for function in (cm.eval_detection_voc, cm.calc_detection_voc_prec_rec):
        with pytest.raises(ValueError, match=message):
            function(*data)


@pytest.mark.parametrize(
    "option", [{"iou_thresh": 50}, {"iou_thresh": np.nan}, {"inclusive": "no"}, {"use_07_metric": "2012"}]
)
def test_bad_options(option):
    with pytest.raises(ValueError, match=f"{next(iter(option))} must be"):
        cm.eval_detection_voc([[BOX]], [[0]], [[1]], [[BOX]], [[0]], **option)


@pytest.mark.parametrize(
    ("scores", "message"),
    [
        (None, "pred_scores must be an iterable"),
        ([None], r"pred_scores\[0\] must be an array of numbers"),
        ([[1j]], "pred_scores must be real"),
        ([np.array(["high"])], "pred_scores must hold numbers"),
        ([np.ma.array([1.0], mask=True)], "masked"),
    ],
)
def test_bad_types(scores, message):
    with pytest.raises(TypeError, match=message):
        cm.eval_detection_voc([[BOX]], [[0]], scores, [[BOX]], [[0]])


@pytest.mark.parametrize(
    ("prec", "rec", "message"),
    [
        ([[1.0]], [[1.0], None], "prec has 1 labels, but rec has 2"),
        ([None, [1.0]], [None, [0.5, 1.0]], r"prec\[1\] has 1 points, but rec\[1\] has 2"),
        ([[0.5, 1.0]], [[1.0, 0.5]], r"rec\[0\] falls"),
        ([1.0, 0.5], [0.5, 1.0], "Put a single label's array in a list"),
    ],
)
def test_bad_curves(prec, rec, message):
    with pytest.raises(ValueError, match=message):
        cm.calc_detection_voc_ap(prec, rec)


@pytest.mark.parametrize("use_07_metric", [False, True])
def test_missing_and_undefined_curves(eager, use_07_metric):
    prec, rec = held(eager, [[[1.0], [np.nan, 0.5], [1.0], []], [[np.nan], [0.0, 1.0], [1.0], []]])
    ap = cm.calc_detection_voc_ap([*prec, None], [*rec[:2], None, rec[3], rec[2]], use_07_metric)
    eager.check(ap, [np.nan, 0.5, np.nan, 0, np.nan])


def test_only_lazy_arrays_are_refused(backend):
    data = held(backend, [[[BOX]], [[0]], [[1.0]], [[BOX]], [[0]]])
    for call in (
        lambda: cm.eval_detection_voc(*data)["ap"],
        lambda: cm.calc_detection_voc_ap(data[2], data[2]),
    ):
        if backend.lazy:
            with pytest.raises(TypeError, match="eager only"):
                call()
        else:
            backend.check(call(), [1.0])
