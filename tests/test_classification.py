"""Accuracy, the confusion matrix, the scores that derive from it, and one-hot arrays."""

import numpy as np
import pytest

import complexmetrics as cm

from .table import noise, pairs

TARGETS = [1, 2, 3, 4, 5, 6, 1, 2, 3, 4, 5, 6, 1, 2, 3, 4, 5, 6, 1, 5]
PREDICTIONS = [1, 2, 3, 4, 1, 6, 3, 2, 1, 4, 5, 6, 1, 2, 1, 4, 5, 6, 1, 5]
RANKS = {"mean": lambda z: z.real + z.imag, "abs": np.abs, "real": np.real}
SCORES = [cm.kappa, cm.precision, cm.recall, cm.f1, cm.jaccard, cm.average_accuracy]


def labels(seed, shape=(4, 5, 6), classes=5):
    return np.random.default_rng(seed).integers(classes, size=shape)


def counted(pred, target, classes, weights=1):
    matrix = np.zeros((classes, classes))
    for row, column, weight in np.broadcast(pred, target, weights):
        if weight:
            matrix[int(row), int(column)] += weight
    return matrix


def both_agree(backend, expected, pred, target, **options):
    pred, target = backend.array(pred), backend.array(target)
    nclass = None if "axis" in options else len(expected)
    backend.check(cm.confusion(pred, target, nclass=nclass, **options), expected)
    backend.check(cm.accuracy(pred, target, **options), np.trace(expected) / np.sum(expected))


def both_refuse(backend, message, pred, target, **options):
    pred, target = backend.array(pred), backend.array(target)
    backend.refuses(lambda: cm.accuracy(pred, target, **options), message)
    backend.refuses(lambda: cm.confusion(pred, target, nclass=4, **options), message)


def present(backend, pred, target, expected, **options):
    """Check the matrix of the labels that occur, whose shape a lazy library cannot know."""
    pred, target = backend.array(pred), backend.array(target)
    if backend.lazy:
        with pytest.raises(ValueError, match="nclass"):
            cm.confusion(pred, target, **options)
    else:
        backend.check(cm.confusion(pred, target, **options), expected)


def test_pyaibox_manual(backend):
    matrix = 3 * np.eye(6, dtype=int)
    matrix[0], matrix[2] = [3, 0, 2, 0, 1, 0], [1, 0, 1, 0, 0, 0]
    backend.check(cm.accuracy(backend.array(PREDICTIONS), backend.array(TARGETS)), 0.8, dtype=np.float64)
    for cmpmode in ("...", "@"):
        present(backend, PREDICTIONS, TARGETS, matrix, cmpmode=cmpmode)
    for counts in (matrix, matrix.T):
        backend.check(cm.kappa(backend.array(counts)), 0.7583081570996979, dtype=np.float64)


@pytest.mark.parametrize("dtype", ["int64", "int8", "uint8", "uint16", "uint32", "float32", "float64"])
def test_label_maps(backend, dtype):
    pred, target = labels(0, classes=20), labels(1, classes=20)
    pred[0, 0, 0] = target[0, 0, 0] = 19
    expected = counted(pred, target, 20)
    both_agree(backend, expected, pred.astype(dtype), target.astype(dtype))
    both_agree(backend, expected, pred, target.astype(dtype))
    present(backend, pred.astype(dtype), target.astype(dtype), expected)


def test_boolean_labels(backend):
    pred, target = labels(0) > 1, labels(1) > 2
    both_agree(backend, counted(pred, target, 2), pred, target)
    both_agree(backend, counted(pred, target, 2), pred, target.astype(np.float32))
    present(backend, pred, target, counted(pred, target, 2))


@pytest.mark.parametrize(
    ("pred", "target", "expected"),
    [
        ([1, 0], [1, 2], [[0, 0, 1], [0, 1, 0], [0, 0, 0]]),
        ([7, 2, 2], [7, 7, 2], [[1, 1], [0, 1]]),
        ([-1, 1, 1], [-1, -1, 1], [[1, 0], [1, 1]]),
        ([2**31 - 1, -(2**31)], [2**31 - 1, 2**31 - 1], [[0, 1], [0, 1]]),
        (np.int8([-128, 127]), np.uint8([128, 127]), [[0, 0, 1], [0, 1, 0], [0, 0, 0]]),
        (3, 3, [[1]]),
        (np.zeros(0, int), np.zeros(0, int), np.zeros((0, 0))),
    ],
)
def test_classes_are_the_sorted_labels_present(backend, pred, target, expected):
    present(backend, pred, target, expected)


def test_labels_that_single_precision_cannot_tell_apart(backend):
    backend.check(cm.accuracy(backend.array([2**24 + 1, 5]), backend.array(np.float32([2**24, 5]))), 0.5)


@pytest.mark.parametrize("score", RANKS)
@pytest.mark.parametrize("axis", [1, -1])
def test_complex_scores(backend, score, axis):
    scores = noise((4, 5, 5))
    target = labels(0, (4, 5))
    expected = counted(RANKS[score](scores).argmax(axis), target, 5)
    one_hot = np.moveaxis(np.eye(5)[target], -1, axis)
    for given in (target, target.astype(np.float32), one_hot, one_hot > 0, one_hot * (1 + 1j)):
        both_agree(backend, expected, scores, given, axis=axis, score=score)
    for given in (target, one_hot, pairs(one_hot + 1j * one_hot, 0)):
        both_agree(backend, expected, pairs(scores, 0), given, axis=axis, score=score, caxis=0)


@pytest.mark.parametrize("dtype", ["float32", "int32", "uint8", "bool"])
def test_real_scores_and_ties(backend, dtype):
    scores, target = labels(0, classes=3).astype(dtype), labels(1, (4, 5))
    both_agree(backend, counted(scores.argmax(-1), target, 6), scores, target, axis=-1)


def test_negative_and_infinite_scores(backend):
    scores = np.float32([[-3, -1], [-np.inf, -5], [np.inf, 0], [-np.inf, -np.inf]])
    both_agree(backend, 2 * np.eye(2), scores, [1, 1, 0, 0], axis=1)


def test_integer_pairs_of_scores_do_not_wrap(backend):
    both_agree(backend, np.diag([1, 0]), np.uint8([[[200, 200], [100, 100]]]), [0], axis=1, caxis=-1)


def test_more_classes_than_scores(backend):
    matrix = cm.confusion(backend.array([[0.1, 0.9]]), backend.array([2]), axis=1, nclass=3)
    backend.check(matrix, [[0, 0, 0], [0, 0, 1], [0, 0, 0]])


def test_unlabelled_rows_are_left_out(backend):
    scores = [[0.9, 0.1], [0.8, 0.2], [np.nan, 0.7], [0.6, 0.4]]
    both_agree(backend, [[1, 1], [0, 0]], scores, [[1, 0], [0, 1], [0, 0], [0, 0]], axis=1)


@pytest.mark.parametrize("ignored", [255, -1, 2])
def test_ignore_index(backend, ignored):
    pred, target = labels(0), labels(1)
    target[1, 2] = ignored
    expected = counted(pred, target, 5, target != ignored)
    both_agree(backend, expected, pred, target, ignore_index=ignored)
    both_agree(backend, expected, np.eye(5)[pred], target, axis=-1, ignore_index=ignored)
    present(backend, pred, target, expected, ignore_index=ignored)


def test_ignore_index_that_the_dtype_cannot_hold(backend):
    x = np.uint8([156, 255, 0])
    present(backend, x, x, np.eye(3), ignore_index=-100)
    present(backend, x, x, np.eye(3), ignore_index=-1)


@pytest.mark.parametrize("weights", [labels(2) / 2, labels(2, (6,)), labels(2, (5, 1)) > 1])
def test_weights(backend, weights):
    pred, target = labels(0), labels(1)
    expected, given = counted(pred, target, 5, weights), backend.array(weights)
    both_agree(backend, expected, pred, target, weights=given)
    both_agree(backend, expected, np.eye(5)[pred], target, axis=-1, weights=given)
    matrix = backend.numpy(cm.confusion(backend.array(pred), backend.array(target), nclass=5, weights=given))
    assert matrix.dtype.kind == ("i" if weights.dtype == bool else "f")


def test_weight_zero_and_masks_hide_bad_labels(backend):
    both_agree(backend, np.eye(2), [0, 0.5, np.nan, 1, 9], [0, 1, 0, 1, -7], weights=[1, 0, 0, 1, 0])
    masked = np.ma.masked_equal([0, -999, 1], -999)
    backend.check(cm.confusion(backend.array([0, 1, 1]), masked, nclass=2), np.eye(2), dtype=np.int64)
    backend.check(cm.accuracy(masked, backend.array([0, 1, 0])), 0.5)


def test_no_samples(backend):
    nothing, some = backend.array(np.zeros(0, int)), backend.array([0, 0])
    backend.check(cm.accuracy(nothing, nothing), np.nan)
    backend.check(cm.accuracy(some, some, ignore_index=0), np.nan)
    backend.check(cm.accuracy(backend.array(np.zeros((0, 3))), nothing, axis=1), np.nan)
    backend.check(cm.confusion(nothing, nothing, nclass=2), np.zeros((2, 2)), dtype=np.int64)


def test_bad_values(backend):
    both_refuse(backend, "pred.*fractional.*axis", [0.2, 0.8], [0, 1])
    both_refuse(backend, "target.*NaN", [0, 1], [0, np.nan])
    both_refuse(backend, "target", [0, 1], [0, np.inf])
    both_refuse(backend, "pred.*NaN", [[0.2, np.nan]], [0], axis=1)
    both_refuse(backend, "pred.*NaN", [[0.2, complex(1, np.nan)]], [0], axis=1)
    both_refuse(backend, "target.*label 5", [[0.2, 0.8]], [5], axis=1)
    both_refuse(backend, "target.*label -1", [[0.2, 0.8]], [-1], axis=1)
    both_refuse(backend, "target.*one-hot", [[0.2, 0.8]], [[-1, 1]], axis=1)
    both_refuse(backend, "weights.*negative", [0, 1], [0, 1], weights=[1, -1])


@pytest.mark.parametrize(("pred", "target"), [([0, 3], [0, 1]), ([0, 1], [-1, 1]), ([0, 0], [0, 3])])
def test_label_beyond_nclass(backend, pred, target):
    backend.refuses(lambda: cm.confusion(backend.array(pred), backend.array(target), nclass=3), "0 to 2")


@pytest.mark.parametrize("axis", [0, 1, 2])
@pytest.mark.parametrize("dtype", ["int32", "float32", "bool"])
def test_one_hot_target_without_axis(backend, axis, dtype):
    one_hot = np.moveaxis(np.eye(3, dtype=dtype)[labels(0, (4, 5), 3)], -1, axis)
    both_refuse(backend, "one-hot.*axis.*flat", one_hot, one_hot)


@pytest.mark.parametrize(
    "target", [[[1], [1]], [[1, 0], [1, 1]], [[2, 0], [0, 2]], [0, 1, 0], [[0, 0], [0, 0]]]
)
def test_labels_that_only_resemble_one_hot(backend, target):
    both_agree(backend, counted(target, target, 3), target, target)


def test_bad_arguments(backend):
    scores, target = backend.array(noise((4, 3))), backend.array([0, 1, 2, 0])
    for arrays, options, message in [
        ((target[:, None], target), {}, r"pred.*\(4, 1\).*target.*\(4,\)"),
        ((scores, target), {}, "axis"),
        ((scores, target), {"axis": 0}, r"target.*\(4,\).*\(4, 3\)"),
        ((scores, target), {"axis": 2}, "axis=2"),
        ((scores[:, :1], target[:, None]), {"axis": 1}, "one class.*binary"),
        ((scores, target), {"axis": 1, "score": "imag"}, "score.*'mean', 'abs', 'real'.*'imag'"),
        ((scores, target), {"axis": 1, "weights": [1, 2]}, "weights"),
        ((scores, target), {"axis": 1, "ignore_index": 0.5}, "ignore_index"),
    ]:
        for function in (cm.accuracy, cm.confusion):
            with pytest.raises(ValueError, match=message):
                function(*arrays, **options)
    for options in ({"cmpmode": "*"}, {"nclass": 0}, {"nclass": 2.5}):
        with pytest.raises(ValueError, match=next(iter(options))):
            cm.confusion(target, target, **options)


def test_too_many_classes_are_refused(backend):
    many = backend.array(np.arange(32_769))
    with pytest.raises(ValueError, match="32,768"):
        cm.confusion(many, many, nclass=10**6)
    with pytest.raises(ValueError, match="32,768"):
        cm.confusion(backend.array(np.zeros((1, 32_769))), backend.array([0]), axis=1)
    with pytest.raises(ValueError, match="nclass" if backend.lazy else "32,768"):
        cm.confusion(many, many)


# Class 1 is in neither input, class 2 is never predicted, and class 3 is never the target.
GAPS = [[3, 0, 1, 0, 1], [0, 0, 0, 0, 0], [0, 0, 0, 0, 0], [1, 0, 1, 0, 0], [2, 0, 0, 0, 4]]


@pytest.mark.parametrize(
    ("function", "first", "last", "micro"),
    [
        (cm.precision, 3 / 5, 4 / 6, 7 / 13),
        (cm.recall, 3 / 6, 4 / 5, 7 / 13),
        (cm.f1, 6 / 11, 8 / 11, 7 / 13),
        (cm.jaccard, 3 / 8, 4 / 7, 7 / 19),
    ],
)
def test_rates(backend, function, first, last, micro):
    matrix = backend.array(GAPS)
    backend.check(function(matrix), [first, np.nan, 0, 0, last], dtype=np.float64)
    backend.check(function(matrix, average="Macro"), (first + last) / 4)
    backend.check(function(matrix, average="weighted"), (6 * first + 5 * last) / 13)
    backend.check(function(backend.array(np.float32(GAPS)), average="micro"), micro, dtype=np.float32)
    with pytest.raises(ValueError, match=r"average.*'macro'.*'binary'"):
        function(matrix, average="binary")


def test_average_accuracy_is_over_the_targets_classes(backend):
    backend.check(cm.average_accuracy(backend.array(GAPS)), (3 / 6 + 0 + 4 / 5) / 3)


@pytest.mark.parametrize(
    ("matrix", "expected"),
    [
        ([[0, 0, 1], [0, 1, 0], [0, 0, 0]], 1 / 3),
        ([[40_000, 10_000], [10_000, 40_000]], 0.6),
        (np.uint8([[200, 50], [50, 200]]), 0.6),
        (np.float32([[4e30, 1e30], [1e30, 4e30]]), 0.6),
        ([[10**9, 1], [1, 1]], 0.5),
        ([[0, 5], [5, 0]], -1),
        ([[5, 0], [0, 0]], np.nan),
    ],
)
def test_kappa(backend, matrix, expected):
    backend.check(cm.kappa(backend.array(matrix)), expected)


@pytest.mark.parametrize("function", SCORES)
def test_scores_of_odd_matrices(backend, function):
    assert np.all(np.isnan(backend.numpy(function(backend.array(np.zeros((2, 2), int))))))
    assert np.all(np.isnan(backend.numpy(function(backend.array(np.zeros((0, 0), int))))))
    backend.refuses(lambda: function(backend.array(np.full((2, 2), -1))), "C.*negative")
    backend.refuses(lambda: function(backend.array([[1, 0], [-1, 1]])), "C.*negative")
    for shape in ((3,), (2, 3), (2, 2, 2)):
        with pytest.raises(ValueError, match=r"C.*square"):
            function(backend.array(np.ones(shape)))


@pytest.mark.parametrize(("dtype", "offset"), [("int64", 0), ("uint8", 250), ("int8", -128), ("float32", 1)])
def test_one_hot_and_back(backend, dtype, offset):
    given = (labels(0) + offset).astype(dtype)
    held = backend.array(given)
    one_hot = cm.categorical2onehot(held, 7, offset)
    backend.check(one_hot, np.eye(7)[labels(0)])
    backend.check(cm.onehot2categorical(one_hot, offset=offset), given, dtype=np.int64)
    backend.check(cm.onehot2categorical(backend.array(noise(dtype=float)), 1), noise(dtype=float).argmax(1))
    np.testing.assert_array_equal(backend.numpy(held), given)


def test_one_hot_is_not_shifted_by_the_least_label(backend):
    if backend.lazy:
        with pytest.raises(ValueError, match="nclass"):
            cm.categorical2onehot(backend.array([1, 2]))
    else:
        backend.check(cm.categorical2onehot(backend.array([1, 2])), [[0, 1, 0], [0, 0, 1]])
    backend.check(cm.categorical2onehot(backend.array([True, False]), 2), [[0, 1], [1, 0]])
    backend.check(cm.categorical2onehot(backend.array(1), 2), [0, 1])


@pytest.mark.parametrize("label", [3, -1, 0.5, np.nan])
def test_bad_label_for_one_hot(backend, label):
    backend.refuses(lambda: cm.categorical2onehot(backend.array([label]), 3), "labels")


def test_nan_has_no_label(backend):
    backend.refuses(lambda: cm.onehot2categorical(backend.array([[0.5, np.nan]]), offset=2), "NaN")
