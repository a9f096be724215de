"""Eager autograd. Above 4096 elements, PyTorch tensors take autograd functions of our own."""

import numpy as np
import pytest
import torch

import complexmetrics as cm

from ..gradients import assert_gradients, awkward_points, direction, floating, scalar, with_hidden_nan
from ..table import LOSSES, ROWS, SHAPE, SIGNALS, distinct, each, noise, pairs

LARGE = (2, 48, 45)
sizes = pytest.mark.parametrize("shape", [SHAPE, LARGE], ids=["small", "large"])


def differentiate(function, arrays, **options):
    tensors = [torch.tensor(x, requires_grad=x.dtype.kind in "fc") for x in arrays]
    value = scalar(function(*tensors, **options))
    gradients = torch.autograd.grad(value, [tensors[k] for k in floating(arrays)])
    return value.item(), [gradient.numpy(force=True) for gradient in gradients]


@each(ROWS)
@sizes
@pytest.mark.parametrize(("dtype", "rtol"), [("complex128", 1e-5), ("float64", 1e-5), ("complex64", 1e-3)])
def test_finite_differences(row, shape, dtype, rtol):
    arrays = row.sample(shape, dtype)
    value, gradients = differentiate(row, arrays)
    np.testing.assert_allclose(value, scalar(row.expected(*arrays)), rtol=1e-5, atol=row.atol)
    assert_gradients(row, arrays, gradients, rtol)


@each(distinct(ROWS))
@pytest.mark.parametrize("caxis", [0, -1])
def test_pairs_have_the_gradient_of_complex(row, caxis):
    arrays = row.sample(LARGE, complex)
    paired = [pairs(x, caxis) if np.iscomplexobj(x) else x for x in arrays]
    for actual, expected in zip(
        differentiate(row, paired, caxis=caxis)[1], differentiate(row, arrays)[1], strict=True
    ):
        expected = pairs(expected, caxis) if np.iscomplexobj(expected) else expected
        np.testing.assert_allclose(actual, expected, atol=1e-9 * np.abs(expected).max())


@each(distinct([*SIGNALS, *LOSSES]))
@sizes
def test_weight_zero_keeps_nan_out(row, shape):
    spoiled, clean, options = with_hidden_nan(row, shape)
    gradients = differentiate(row, spoiled, **options)[1]
    assert_gradients(row, clean, gradients, 1e-3, **options)
    assert not gradients[0][:, ::3].any()


@each(distinct(ROWS))
@sizes
@pytest.mark.parametrize("dtype", ["complex64", "float32"])
def test_finite_wherever_the_value_is(row, shape, dtype):
    results = {name: differentiate(row, x) for name, x in awkward_points(row, shape, dtype).items()}
    assert np.isfinite(results["some zeros"][0])
    assert not [
        name
        for name, (value, gradients) in results.items()
        if np.isfinite(value) and not all(np.isfinite(gradient).all() for gradient in gradients)
    ]


@each(row for row in distinct(ROWS) if row.degree is not None)
@sizes
@pytest.mark.parametrize("amplitude", [2.0**-49, 2.0**49])
def test_extreme_amplitudes(row, shape, amplitude):
    arrays = row.sample(shape)
    actual, expected = (differentiate(row, [x * scale for x in arrays])[1] for scale in (amplitude, 1))
    for scaled, plain in zip(actual, expected, strict=True):
        np.testing.assert_allclose(
            scaled / amplitude ** (row.degree - 1), plain, atol=1e-3 * abs(plain).max()
        )


@each(distinct(ROWS))
@sizes
def test_second_order(row, shape):
    first, *others = row.sample(shape, complex)
    step, x = direction(first), torch.tensor(first, requires_grad=True)
    (gradient,) = torch.autograd.grad(scalar(row(x, *map(torch.tensor, others))), x, create_graph=True)
    (curvature,) = torch.autograd.grad(gradient, x, torch.tensor(step))
    ahead, behind = (differentiate(row, [first + h * step, *others])[1][0] for h in (1e-7, -1e-7))
    expected = (ahead - behind) / 2e-7
    np.testing.assert_allclose(curvature.numpy(force=True), expected, atol=1e-4 * abs(expected).max() + 1e-9)


@pytest.mark.parametrize(
    ("function", "arrays", "options", "expected"),
    [
        (cm.mse, ([3.0, 3.0], [1.0, np.nan]), {"weights": [1, 0]}, [4, 0]),
        (cm.entropy, ([1.0, 1.0, 0.0],), {}, 0),
        (cm.fnorm, ([0j, 0j],), {}, 0),
        (cm.mae, ([1.0, 2.0], [1.0, 2.0]), {}, 0),
        (cm.mae, ([1j, 2], [1j, 2]), {}, 0),
        (cm.losses.average_cross_entropy, ([[0j, 1j]], [[0, 0]]), {"ignore_unlabeled": True}, 0),
        (cm.losses.average_cross_entropy, ([[np.nan, 1]], [9]), {"ignore_index": 9, "from_logits": True}, 0),
        (
            cm.losses.average_cross_entropy,
            ([0, 0, -np.inf], [1, 0, 0]),
            {"from_logits": True},
            [-0.5, 0.5, 0],
        ),
        (cm.losses.average_cross_entropy, ([200.0, 0.0], 0), {"from_logits": True, "gamma": 0.5}, 0),
    ],
)
def test_known_gradients(function, arrays, options, expected):
    gradient = differentiate(function, [np.array(x) for x in arrays], **options)[1][0]
    np.testing.assert_allclose(gradient, expected, atol=1e-12)


def test_gradients_of_weights_and_of_the_peak():
    pred, target = (torch.tensor(noise((2, 8, 8), complex, seed)) for seed in (0, 1))
    positive = torch.tensor([1.5, 4.0], dtype=torch.float64, requires_grad=True)
    for function in (
        lambda w: cm.nmse(pred, target, weights=w[:, None, None]),
        lambda w: cm.losses.mean_square_error(pred, target, sample_weight=w[:, None]),
        lambda peak: cm.psnr(pred, target, peak, axis=(1, 2)),
        lambda peak: cm.ssim(pred, target, peak),
    ):
        assert torch.autograd.gradcheck(function, positive)


def test_conversions():
    x = torch.tensor(noise((2, 3), float), requires_grad=True)
    assert torch.autograd.gradcheck(lambda x: cm.c2r(cm.r2c(x, 0) ** 2), x)


@each(row for row in SIGNALS if len(row.sample()) == 1)
def test_recorded_k_space_of_mostly_zeros(row, recordings):
    value, (gradient,) = differentiate(row, [np.load(recordings / "brain_kspace.npy")])
    assert np.isfinite(value)
    assert np.isfinite(gradient).all()


def test_batched_backward_of_a_large_input():
    p, y = torch.randn(2, 3, 2048, 2, generator=torch.Generator().manual_seed(0))

    def errors(p):
        return cm.mae(p, y, caxis=-1, axis=1, reduction=None)

    jacobian = torch.autograd.functional.jacobian
    torch.testing.assert_close(jacobian(errors, p, vectorize=True), jacobian(errors, p))


@each(distinct(SIGNALS))
def test_a_blank_item_can_be_dropped(row):
    arrays = row.sample((2, 5))
    arrays[-1][0] = 0
    first, *others = (torch.tensor(x, requires_grad=True) for x in arrays)
    values = row(first, *others, axis=1, reduction=None)
    np.testing.assert_allclose(values.detach(), row(*arrays, axis=1, reduction=None), rtol=1e-4, atol=1e-5)
    scalar(values[1]).backward()
    assert first.grad[0].abs().sum() == 0
    assert first.grad[1].abs().sum() > 0


def test_gradient_of_a_huge_ratio():
    target = torch.full((4,), 1e-7, requires_grad=True)
    cm.nmse(torch.full((4,), 1e6), target).backward()
    np.testing.assert_allclose(target.grad, -5e32, rtol=1e-5)
