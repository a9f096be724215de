"""Tensors as people hold them, and PyTorch's own metrics as peers."""

import types

import numpy as np
import pytest
import torch
from torch.nn import functional
from torchmetrics.functional import audio

import complexmetrics as cm

from ..table import ROWS, SHAPE, distinct, each, noise, probabilities_and_labels, two_signals

with_and_without_gradient = pytest.mark.parametrize("grad", [False, True])


def assert_value(row, result, arrays):
    assert result.dtype in (torch.float32, torch.complex64)
    np.testing.assert_allclose(result.numpy(force=True), row.expected(*arrays), **row.tolerance())


@each(distinct(ROWS))
@with_and_without_gradient
@pytest.mark.parametrize("shape", [SHAPE, (2, 48, 45)])
def test_lazy_conjugate_and_negative(row, grad, shape):
    first, *others = row.sample(shape)
    conjugate = torch.tensor(first.conj(), requires_grad=grad).conj()
    assert conjugate.is_conj()
    assert conjugate.imag.is_neg()
    assert_value(row, row(conjugate, *map(torch.tensor, others)), (first, *others))
    assert_value(row, row(conjugate.imag, *map(torch.tensor, others)), (first.imag, *others))


@each(distinct(ROWS))
@with_and_without_gradient
def test_bfloat16_under_autocast(row, grad):
    held = [torch.tensor(x) for x in row.sample(dtype="float32")]
    held = [x.bfloat16().requires_grad_(grad) if x.is_floating_point() else x for x in held]
    with torch.autocast("cpu", torch.bfloat16):
        result = row(*held)
    assert_value(row, result, [x.double().numpy(force=True) for x in held])


@each(distinct(ROWS))
def test_meta_tensors_are_never_read(row):
    result = row(*[torch.tensor(x).to("meta") for x in row.sample()])
    assert result.is_meta
    assert result.shape == row.expected(*row.sample()).shape


def test_numpy_weights_move_to_the_device():
    x = torch.ones(3, device="meta")
    assert cm.mse(x, np.zeros(3), weights=[1, 2, 3]).is_meta


@pytest.mark.filterwarnings("ignore:ComplexHalf support is experimental")
def test_half_precision_complex():
    x = torch.full((8,), 300 + 400j).to(torch.complex32)
    torch.testing.assert_close(cm.mse(x, torch.zeros(8)), torch.tensor(250_000.0))


@with_and_without_gradient
def test_views(grad):
    base = torch.tensor(noise((5, 7), np.float32), requires_grad=grad)
    for view in (base[:, 1:3], base[:2].T, base[:, :1].expand(5, 2), base.flatten()[1:11].view(5, 2)):
        expected = cm.entropy(view.numpy(force=True).copy(), caxis=-1)
        np.testing.assert_allclose(cm.entropy(view, caxis=-1).item(), expected, rtol=1e-5)


def test_modes_without_gradients():
    parameter = torch.nn.Parameter(torch.tensor([3.0, 4.0]))
    assert cm.fnorm(parameter).requires_grad
    for mode in (torch.no_grad, torch.inference_mode):
        with mode():
            result = cm.fnorm(parameter)
        assert result == 5
        assert not result.requires_grad


@with_and_without_gradient
def test_results_share_no_memory_with_inputs(grad):
    x = torch.tensor([[1.0, 2.0], [3.0, 4.0]], requires_grad=grad)
    z = cm.r2c(x)
    for result, source in (
        (z, x),
        (cm.c2r(z), z),
        (cm.r2c(z), z),
        (cm.pnorm(x, 1, axis=(), reduction=None), x),
    ):
        assert result.untyped_storage().data_ptr() != source.untyped_storage().data_ptr()


def test_two_libraries_are_refused():
    class Foreign:
        def __array_namespace__(self, api_version=None):
            return types.ModuleType("foreign")

    with pytest.raises(TypeError, match=r"pred and target.*different array libraries.*torch"):
        cm.mse(torch.ones(2), Foreign())


@pytest.mark.parametrize("zero_mean", [False, True])
def test_si_sdr_against_torchmetrics(zero_mean):
    pred, target = map(torch.tensor, two_signals(SHAPE, float, 0))
    expected = audio.scale_invariant_signal_distortion_ratio(pred, target, zero_mean)
    torch.testing.assert_close(
        cm.si_sdr(pred, target, zero_mean=zero_mean, axis=-1, reduction=None), expected
    )


def test_complex_si_sdr_against_torchmetrics():
    pred, target = map(torch.tensor, two_signals(SHAPE, complex, 0))
    expected = audio.complex_scale_invariant_signal_noise_ratio(pred, target)
    torch.testing.assert_close(cm.si_sdr(pred, target, "real", axis=(1, 2), reduction=None), expected)


@pytest.mark.parametrize("from_logits", [False, True])
@pytest.mark.parametrize("weighted", [False, True])
def test_cross_entropy_against_torch_on_each_part(from_logits, weighted):
    pred, labels = map(torch.tensor, probabilities_and_labels(SHAPE, complex, 0))
    pred, weights = pred.movedim(-1, 1), torch.arange(13.0).double() if weighted else None
    real, imag = (
        functional.cross_entropy(
            x if from_logits else x.log(), labels, weights, ignore_index=3, reduction="sum"
        )
        for x in (pred.real, pred.imag)
    )
    loss = cm.losses.average_cross_entropy(
        pred, labels, axis=1, class_weights=weights, ignore_index=3, from_logits=from_logits
    )
    torch.testing.assert_close(loss, (real + imag) / 2 / (labels != 3).sum())


def test_a_list_of_tensors_that_numpy_cannot_read_says_what_to_do():
    for tensor in (torch.ones(2, requires_grad=True), torch.ones(2, dtype=torch.bfloat16)):
        with pytest.raises(TypeError, match=r"pred.*stack"):
            cm.mse([tensor], [[0, 0]])
