import importlib
import io
import sys

import numpy as np
import pytest
import torch
from torch.nn import functional

import complexmetrics.torch as ct
from complexmetrics import losses

WEIGHTS = [0.5, 2.0, 7.0]
SHAPES = [(6, 3), (4, 3, 5, 2)]


def batch(shape, dtype=torch.float32):
    """Complex logits and probabilities along axis 1, labels, and those as one-hot."""
    generator = torch.Generator().manual_seed(0)
    real, imag = torch.randn(2, *shape, generator=generator, dtype=dtype)
    labels = torch.randint(3, (shape[0], *shape[2:]), generator=generator)
    one_hot = functional.one_hot(labels, 3).movedim(-1, 1).to(dtype)
    return torch.complex(real, imag), torch.complex(real.softmax(1), imag.softmax(1)), labels, one_hot


def cross_entropy(logits, labels, **options):
    """The mean of PyTorch's own loss on each part, for each sample."""
    parts = (logits.real, logits.imag)
    return sum(functional.cross_entropy(part, labels, reduction="none", **options) for part in parts) / 2


def five(**options):
    return [
        ct.ComplexAverageCrossEntropy(**options),
        ct.ComplexWeightedAverageCrossEntropy(WEIGHTS, **options),
        ct.ComplexAverageCrossEntropyIgnoreUnlabeled(**options),
        ct.ComplexWeightedAverageCrossEntropyIgnoreUnlabeled(WEIGHTS, **options),
        ct.ComplexMeanSquareError(**options),
    ]


@pytest.mark.parametrize("shape", SHAPES)
def test_the_five_modules_agree_with_torch_on_each_part(shape):
    logits, p, labels, y = batch(shape)
    labels[0], y[0] = -100, 0
    plain, weighted = (
        cross_entropy(logits, labels),
        cross_entropy(logits, labels, weight=torch.tensor(WEIGHTS)),
    )
    squares = functional.mse_loss(p.real, y) + functional.mse_loss(p.imag, y)
    expected = [plain.mean(), weighted.mean(), plain[1:].mean(), weighted[1:].mean(), squares]
    for module, value in zip(five(), expected, strict=True):
        torch.testing.assert_close(module(p.requires_grad_(), y), value)
    options = {"from_logits": True, "ignore_index": -100, "reduction": "none"}
    torch.testing.assert_close(
        ct.ComplexWeightedAverageCrossEntropy(WEIGHTS, **options)(logits, labels), weighted
    )


def test_options_and_sample_weights_reach_the_function():
    _, p, labels, _ = batch((4, 3, 5))
    p, weights = torch.view_as_real(p.movedim(1, -1)), torch.arange(20.0).view(4, 5)
    options = {"axis": -1, "caxis": -1, "gamma": 2, "reduction": "sum"}
    expected = losses.average_cross_entropy(
        p.numpy(), labels.numpy(), sample_weight=weights.numpy(), **options
    )
    assert ct.ComplexAverageCrossEntropy(**options)(p, labels, weights).item() == pytest.approx(expected)


def test_a_vector_is_one_sample():
    logits, p, labels, _ = batch((1, 3))
    torch.testing.assert_close(
        ct.ComplexAverageCrossEntropy()(p[0], labels[0]), cross_entropy(logits, labels)[0]
    )
    assert ct.ComplexMeanSquareError()(torch.tensor([3j, 1]), torch.tensor([0j, 0])) == 5


@pytest.mark.parametrize("module", five(), ids=lambda module: type(module).__name__)
def test_gradients_agree_with_finite_differences(module):
    _, p, _, y = batch((4, 3), torch.float64)
    y[0] = 0
    assert torch.autograd.gradcheck(lambda p: module(p, y), p.requires_grad_())


def test_nothing_labelled_gives_no_loss_and_no_gradient():
    p = torch.zeros(4, 3, dtype=torch.complex64, requires_grad=True)
    loss = ct.ComplexWeightedAverageCrossEntropyIgnoreUnlabeled(WEIGHTS)(p, torch.zeros(4, 3))
    loss.backward()
    assert loss == 0
    assert not p.grad.any()


@pytest.mark.parametrize("given", [[1, 2, 3], np.array([3, 2, 1], ">i2")[::-1], torch.tensor([1.0, 2, 3])])
def test_class_weights_are_a_buffer(given):
    module = ct.ComplexWeightedAverageCrossEntropy(given)
    torch.testing.assert_close(dict(module.named_buffers()), {"class_weights": torch.tensor([1.0, 2, 3])})
    assert not list(module.parameters())
    assert module.double().class_weights.dtype == torch.float64
    assert module.to("meta").class_weights.is_meta


@pytest.mark.filterwarnings("ignore:Complex modules are a new feature")
def test_a_module_survives_a_cast_to_complex():
    _, p, labels, _ = batch((6, 3))
    module = ct.ComplexWeightedAverageCrossEntropy(WEIGHTS)
    assert module(p, labels) == module.to(torch.complex64)(p, labels)


def test_the_stored_format():
    """A checkpoint that was saved once must go on loading, so never edit these keys."""
    assert [list(module.state_dict()) for module in five()] == [[], ["class_weights"]] * 2 + [[]]
    given = torch.ones(2)
    module = ct.ComplexWeightedAverageCrossEntropyIgnoreUnlabeled(given)
    module.load_state_dict({"class_weights": torch.tensor([10.0, 1.0])})
    assert given.tolist() == [1, 1]
    torch.save(module, file := io.BytesIO())
    for loaded in (module, torch.load(io.BytesIO(file.getvalue()), weights_only=False)):
        loss = loaded(torch.tensor([[0.5 + 0.25j, 0.5 + 0.75j]]), torch.tensor([[1, 0]]))
        assert loss.item() == pytest.approx(15 * np.log(2))


@pytest.mark.parametrize("shape", SHAPES)
def test_autocast_does_not_narrow_the_loss(shape):
    _, p, _, y = batch(shape)
    pairs = torch.view_as_real(p).bfloat16().requires_grad_()
    for module in five(caxis=-1):
        with torch.autocast("cpu", dtype=torch.bfloat16):
            loss = module(pairs, y)
        torch.testing.assert_close(loss, module(pairs.float(), y))
        assert torch.autograd.grad(loss, pairs)[0].isfinite().all()


@pytest.mark.parametrize("shape", SHAPES)
def test_no_value_is_read_back_from_the_device(shape):
    """A meta tensor has no values, so reading one raises."""
    _, p, labels, y = (x.to("meta") for x in batch(shape))
    p.requires_grad_()
    total = sum(module.to("meta")(p, y, labels) for module in five())
    total = total + ct.ComplexWeightedAverageCrossEntropy(WEIGHTS, ignore_index=0).to("meta")(p, labels)
    assert torch.autograd.grad(total, p)[0].shape == shape


@pytest.mark.parametrize("shape", SHAPES)
def test_the_modules_compile_into_one_graph(shape):
    _, p, labels, y = batch(shape)
    y[0], modules = 0, five()

    def every(p):
        return torch.stack([*[module(p, y) for module in modules], modules[1](p, labels)])

    compiled = torch.compile(every, fullgraph=True, backend="aot_eager", dynamic=False)
    values = [function(p.requires_grad_()) for function in (compiled, every)]
    torch.testing.assert_close(*values)
    torch.testing.assert_close(*[torch.autograd.grad(value.sum(), p) for value in values])


@pytest.mark.filterwarnings("ignore:`torch.jit.script_method` is deprecated")  # as Inductor is imported
def test_inductor_compiles_pairs_with_no_warning():
    """It warns of any graph that has a tensor of complex dtype, so the parts are held as pairs."""
    _, p, _, y = batch((4, 3, 5, 2))
    module = ct.ComplexWeightedAverageCrossEntropyIgnoreUnlabeled(WEIGHTS, caxis=-1)
    pairs = torch.view_as_real(p)
    torch.testing.assert_close(torch.compile(module, fullgraph=True)(pairs, y), module(pairs, y))


def test_mistakes_are_named():
    logits, p, labels, y = batch((6, 3))
    with pytest.raises(TypeError, match=r"no option 'dim'.*axis"):
        ct.ComplexAverageCrossEntropy(dim=1)
    with pytest.raises(ValueError, match="reduction must be one of"):
        ct.ComplexMeanSquareError(reduction="batchmean")
    with pytest.raises(ValueError, match="non-negative number per class"):
        ct.ComplexWeightedAverageCrossEntropy([1, -1])
    with pytest.raises(ValueError, match="each of the 3 classes"):
        ct.ComplexWeightedAverageCrossEntropy([1, 1])(p, y)
    for arguments, message in (
        ((logits, y), "from_logits"),
        ((p, labels + 3), "3 classes"),
        ((p, y.T), "shape"),
    ):
        with pytest.raises(ValueError, match=message):
            ct.ComplexAverageCrossEntropy()(*arguments)


def test_without_torch_the_import_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    monkeypatch.delitem(sys.modules, "complexmetrics.torch")
    with pytest.raises(ImportError, match=r"pip install 'complexmetrics\[torch\]'"):
        importlib.import_module("complexmetrics.torch")


def test_numpy_scalars_as_options_compile():
    module = ct.ComplexAverageCrossEntropy(from_logits=True, ignore_index=np.int64(2), gamma=np.float64(2))
    arrays = torch.linspace(0, 1, 12).reshape(4, 3), torch.tensor([0, 1, 2, 0])
    torch.testing.assert_close(
        torch.compile(module, fullgraph=True, backend="aot_eager")(*arrays), module(*arrays)
    )
