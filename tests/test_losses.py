"""What is particular to the losses. The table checks their values and shared options."""

import numpy as np
import pytest

import complexmetrics as cm

from . import definitions as slow
from .table import LOSSES, SHAPE, distinct, double, each, noise, pairs, probabilities_and_labels

FLOOR = -np.log(1e-7)


@pytest.fixture
def ace(backend):
    def call(pred, target, **options):
        return cm.losses.average_cross_entropy(backend.array(pred), backend.array(target), **options)

    return call


@pytest.mark.parametrize(
    ("pred", "target", "options", "expected"),
    [
        ([0.5 + 0.25j, 0.5 + 0.75j], [1, 0], {}, 1.0397208),
        ([0.5 + 0.25j, 0.5 + 0.75j], [1, 0], {"class_weights": [10, 1], "ignore_unlabeled": True}, 10.397208),
        ([0.5 + 0.25j, 0.5 + 0.75j], [1 + 0j, 1j], {}, 1.0397208),
        ([0.5 + 0.25j, 0.5 + 0.75j], 0, {}, 1.0397208),
        ([0.5 + 0j, 0.5 + 0j], [1, 0], {}, np.log(2)),
        ([0.5j, 0.5j], [1, 0], {}, (FLOOR + np.log(2)) / 2),
        ([0j, 0j], [1, 0], {}, FLOOR),
        ([0.0, 1.0], [1, 0], {}, FLOOR),
        (np.float32([1, 0]), np.float32([1, 0]), {}, 1e-7),
        (np.uint8([200, 200]), [True, False], {}, np.log(2)),
        ([[0.5, 0.5]] * 2, [[1, 0], [0, 0]], {"ignore_unlabeled": True}, np.log(2)),
        ([[0.5, 0.5]] * 2, [[1, 0], [0, 0]], {}, np.log(2) / 2),
        ([[0.5, 0.5]] * 2, [0, 1], {"sample_weight": [3, 0]}, 3 * np.log(2) / 2),
        ([[0.5, 0.5]] * 2, [0, 9], {"sample_weight": [3, 1], "ignore_index": 9}, 3 * np.log(2)),
        ([[0.5, 0.5], [0.1, 0.9]], [[1, 0], [0, 1]], {"ignore_index": 1}, np.log(2)),
        ([[0.5, 0.5], [np.nan, -1]], [0, 7], {"sample_weight": [2, 0]}, np.log(2)),
        (np.float32([1e4, -1e4]), 1, {"from_logits": True}, 2e4),
        (np.float32([12, 0]), 0, {"from_logits": True}, np.log1p(np.exp(-12))),
        ([0, 0, -np.inf], [1, 0, 0], {"from_logits": True}, np.log(2)),
        ([-np.inf, 0], [1, 0], {"from_logits": True}, np.inf),
        ([np.log(3) + 0j, 0], [1, 0], {"from_logits": True}, (np.log(4 / 3) + np.log(2)) / 2),
    ],
)
def test_cross_entropy_by_hand(backend, ace, pred, target, options, expected):
    widens = backend.double and backend.raises  # a GPU cannot stop to see that 1 − q has few digits
    backend.check(ace(pred, target, **options), expected, atol=0 if widens else 2e-7)


@pytest.mark.parametrize("from_logits", [False, True])
@pytest.mark.parametrize("gamma", [0, 1.5])
@pytest.mark.parametrize("form", ["labels", "one-hot"])
def test_segmentation_with_every_option(backend, ace, from_logits, gamma, form):
    pred, labels = probabilities_and_labels(SHAPE, np.complex64, 0)
    labelled, weights = noise(SHAPE[:-1], float) > -0.5, np.arange(12) / 4
    options = {"from_logits": from_logits, "gamma": gamma, "class_weights": np.arange(13.0)}
    expected = slow.average_cross_entropy(double(pred), labels, **options) * weights * labelled
    pred[~labelled] = np.nan
    if form == "labels":
        target, options["ignore_index"] = np.where(labelled, labels, 255).astype(np.uint8), 255
    else:
        target, options["ignore_unlabeled"] = (
            np.moveaxis(np.eye(13)[labels] * labelled[..., None], -1, 1),
            True,
        )
    pred, options = np.moveaxis(pred, -1, 1), {**options, "axis": 1, "sample_weight": weights}
    backend.check(ace(pred, target, **options), expected.sum() / labelled.sum())
    backend.check(ace(pairs(pred), target, caxis=-1, reduction="sum", **options), expected.sum())
    backend.check(ace(pred, target, reduction=None, **options), expected)


def test_class_weights_of_a_soft_target(backend, ace):
    weights = backend.array([2.0, 6.0])
    backend.check(ace([0.5, 0.5], [0.25, 0.75], class_weights=weights), 5 * np.log(2))


@pytest.mark.parametrize("amplitude", [1e-15, 1e15])
@each(row for row in LOSSES if "probabilities" in row.name or "spectral" in row.name)
def test_extreme_amplitudes(backend, row, amplitude):
    pred, target = row.sample()
    arrays = (
        pred * np.float32(amplitude),
        target * np.float32(amplitude) if np.iscomplexobj(target) else target,
    )
    row.check(backend, row(*map(backend.array, arrays)), arrays)


@pytest.mark.parametrize("reduction", ["mean", "sum"])
def test_nothing_labelled(backend, ace, reduction):
    pred = np.full((3, 2), 0.5 + 0.5j)
    backend.check(ace(pred, np.zeros((3, 2)), ignore_unlabeled=True, reduction=reduction), 0.0)
    backend.check(ace(pred, [-100] * 3, ignore_index=-100, reduction=reduction), 0.0)


def test_bad_values(backend, ace):
    even = [[0.5, 0.5]]
    backend.refuses(lambda: ace([[-0.1, 1.1]], [1]), "pred.*negative.*from_logits")
    backend.refuses(lambda: ace([[0.5 - 0.1j, 0.5 + 1j]], [[0, 1]]), "pred.*negative.*from_logits")
    backend.refuses(lambda: ace(even, [2]), "target.*label 2.*0 to 1")
    backend.refuses(lambda: ace(even, [-1], from_logits=True), "target.*label -1")
    backend.refuses(lambda: ace(even, [0.5]), "target.*fractional")
    backend.refuses(lambda: ace(even, [[-1, 1]]), "target.*negative")
    backend.refuses(lambda: ace(even, [0], class_weights=[-1, 1]), "class_weights.*negative")
    backend.refuses(lambda: ace(even, [0], class_weights=[1, -1]), "class_weights.*negative")


def test_nan_beside_a_negative_probability(backend, ace):
    backend.refuses(lambda: ace([[np.nan, 1], [-0.1, 1.1]], [1, 1], reduction=None), "from_logits")


@pytest.mark.parametrize("options", [{}, {"ignore_unlabeled": True}, {"from_logits": True}])
def test_nan_in_the_target(backend, ace, options):
    backend.check(ace([[0.5, 0.5]], [[np.nan, 0]], **options), np.nan)


@pytest.mark.parametrize(
    ("target", "options", "message"),
    [
        (np.zeros((4, 2)), {}, r"target.*\(4, 2\).*\(4, 3\).*\(4,\)"),
        (np.zeros(3), {}, r"target.*\(3,\)"),
        (np.zeros(4), {"class_weights": [1, 2]}, r"class_weights.*3 classes.*\(2,\)"),
        (np.zeros(4), {"class_weights": [1]}, "class_weights"),
        (np.zeros(4), {"sample_weight": [1, 2, 3]}, r"sample_weight.*\(3,\).*\(4,\)"),
        (np.zeros(4), {"sample_weight": np.ones((4, 3))}, "sample_weight"),
        (np.zeros(4), {"axis": 2}, "axis=2"),
        (np.zeros(4), {"caxis": 1}, "caxis=1"),
        (np.zeros(4), {"gamma": -1}, "gamma.*-1"),
        (np.zeros(4), {"ignore_index": "void"}, "ignore_index.*void"),
        (np.zeros(4), {"reduction": "max"}, "reduction.*max"),
    ],
)
def test_bad_arguments(ace, target, options, message):
    with pytest.raises(ValueError, match=message):
        ace(np.ones((4, 3)), target, **options)


@pytest.mark.parametrize("options", [{"power": 0}, {"magnitude_weight": 1.5}, {"floor": -1}])
def test_bad_compression(backend, options):
    x = backend.array(noise())
    with pytest.raises(ValueError, match=next(iter(options))):
        cm.losses.compressed_spectral_error(x, x, **options)


def test_only_the_loss_doubles_a_real_target(backend):
    pred, target = backend.array([[1 + 1j, 1j]]), backend.array([[1, 0]])
    backend.check(cm.losses.mean_square_error(pred, target), 0.5)
    backend.check(cm.mse(pred, target), 1.0)
    backend.check(cm.losses.mean_square_error(target, pred), 1.0)
    backend.check(cm.losses.compressed_spectral_error(pred, target, power=1, magnitude_weight=0), 1.0)


@each(distinct(LOSSES))
def test_sample_weight_zero_removes_nan(backend, row):
    pred, target = row.sample()
    weights = np.float32([1, 0, 2])[:, None]
    spoiled = np.where(weights[..., None] == 0, np.nan, pred)
    result = row(backend.array(spoiled), backend.array(target), sample_weight=backend.array(weights))
    row.check(backend, result, (pred, target), sample_weight=weights)


def test_a_single_class_is_refused(backend):
    with pytest.raises(ValueError, match="two outputs"):
        cm.losses.average_cross_entropy(backend.array([[0.9], [0.1]]), backend.array([[0.0], [1.0]]))


def test_one_weighted_sample_that_may_be_unlabelled(backend):
    pred, target = backend.array(np.float32([0.2, 0.5, 0.3])), backend.array(np.float32([0, 1, 0]))
    for reduction in ("mean", "sum", None):
        options = {"ignore_unlabeled": True, "sample_weight": 3.0, "reduction": reduction}
        backend.check(cm.losses.average_cross_entropy(pred, target, **options), 3 * np.log(2))
