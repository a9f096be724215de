"""PyTorch's transformations, under which a tensor is more than its values."""

import numpy as np
import pytest
import torch
from torch.autograd import forward_ad
from torch.fx.experimental.proxy_tensor import make_fx

import complexmetrics as cm

from ..backends import assert_spoiled
from ..gradients import assert_gradients, awkward_points, direction, floating, scalar, slope, with_hidden_nan
from ..table import LOSSES, ROWS, SIGNALS, distinct, each, noise, pairs
from ..traced import BAD_VALUES, DISCRETE, HARD_CASES

# PyTorch's own modules use what it has deprecated.
pytestmark = pytest.mark.filterwarnings(r"ignore:`torch\.jit\.\w+` is deprecated")


def tensors(arrays):
    return [torch.tensor(x) for x in arrays]


def assert_value(row, result, arrays, **options):
    np.testing.assert_allclose(result.numpy(force=True), row.expected(*arrays, **options), **row.tolerance())


def functional_gradients(row, arrays, **options):
    function = torch.func.grad_and_value(lambda *xs: scalar(row(*xs, **options)), tuple(floating(arrays)))
    gradients, value = function(*tensors(arrays))
    return value.item(), [gradient.numpy(force=True) for gradient in gradients]


def batched(function, *arrays):
    """`function` of one batch entry, under vmap."""
    return torch.vmap(function)(*[torch.tensor(np.asarray(x))[None] for x in arrays])[0]


@each(ROWS)
def test_vmap(row):
    batches = [row.sample(seed=seed) for seed in (0, 1)]
    results = torch.vmap(row)(*tensors(map(np.stack, zip(*batches, strict=True))))
    for result, arrays in zip(results, batches, strict=True):
        assert_value(row, result, arrays)


@each(distinct([*SIGNALS, *LOSSES]))
def test_vmap_of_pairs_and_weights(row):
    spoiled, clean, options = with_hidden_nan(row)
    name = "sample_weight" if row in LOSSES else "weights"
    paired = [pairs(x) if np.iscomplexobj(x) else x for x in spoiled]
    result = batched(lambda w, *xs: row(*xs, caxis=-1, **options | {name: w}), options[name], *paired)
    assert_value(row, result, clean, **options)


@pytest.mark.parametrize("case", HARD_CASES)
def test_accuracy_without_a_look_at_the_values(case):
    row, arrays, options = HARD_CASES[case]()
    assert_value(row, batched(lambda *xs: row(*xs, **options), *arrays), arrays, **options)


@each(distinct(ROWS))
def test_functional_gradient(row):
    assert_gradients(row, row.sample(), functional_gradients(row, row.sample())[1], 1e-3)
    results = {name: functional_gradients(row, arrays) for name, arrays in awkward_points(row).items()}
    assert not [
        name
        for name, (value, gradients) in results.items()
        if np.isfinite(value) and not all(np.isfinite(gradient).all() for gradient in gradients)
    ]


@each(distinct([*SIGNALS, *LOSSES]))
def test_functional_gradient_with_hidden_nan(row):
    spoiled, clean, options = with_hidden_nan(row)
    assert_gradients(row, clean, functional_gradients(row, spoiled, **options)[1], 1e-3, **options)


@each(distinct(ROWS))
def test_forward_mode(row):
    arrays = row.sample(dtype=complex)
    (first, *others), step = tensors(arrays), direction(arrays[0])
    expected = slope(row, arrays, 0, step)
    with forward_ad.dual_level():
        dual = forward_ad.make_dual(first, torch.tensor(step))
        tangent = forward_ad.unpack_dual(scalar(row(dual, *others))).tangent
    np.testing.assert_allclose(tangent, expected, rtol=1e-4)
    tangent = torch.func.jvp(lambda x: scalar(row(x, *others)), (first,), (torch.tensor(step),))[1]
    np.testing.assert_allclose(tangent, expected, rtol=1e-4)


RECORDERS = {
    "jit.trace": lambda function, args: torch.jit.trace(function, args, check_trace=False),
    "make_fx": lambda function, args: make_fx(function)(*args),
    "functionalize": lambda function, args: torch.func.functionalize(function),
}


@each(distinct(ROWS))
@pytest.mark.parametrize("recorder", RECORDERS)
@pytest.mark.filterwarnings("ignore::torch.jit.TracerWarning")  # of each check of a shape
def test_recording_serves_other_values(row, recorder):
    recorded = RECORDERS[recorder](lambda *xs: row(*xs), tuple(tensors(row.sample())))
    assert_value(row, recorded(*tensors(row.sample(seed=1))), row.sample(seed=1))


def compiled(function, options, **settings):
    torch.compiler.reset()
    return torch.compile(lambda *xs: function(*xs, **options), fullgraph=True, **settings)


def check_compiled(row, arrays, backend, **options):
    args = tensors(arrays)
    leaves = [args[k].requires_grad_() for k in floating(arrays)]
    result = row.pick(compiled(row.function, row.options | options, backend=backend)(*args))
    return result, [x.numpy(force=True) for x in torch.autograd.grad(scalar(result), leaves)]


@each(distinct(ROWS))
def test_compile(row):
    result, gradients = check_compiled(row, row.sample(), "aot_eager")
    assert_value(row, result, row.sample())
    assert_gradients(row, row.sample(), gradients, 1e-3)


@each(row for row in distinct(ROWS) if row.name in ("nmse", "mean_square_error-signal_and_real_target"))
def test_compile_with_numpy_weights(row):
    spoiled, clean, options = with_hidden_nan(row)
    result, gradients = check_compiled(row, spoiled, "aot_eager", **options)
    assert_value(row, result, clean, **options)
    assert_gradients(row, clean, gradients, 1e-3, **options)


def test_compile_with_dynamic_shapes():
    function = compiled(cm.nmse, {"axis": (1, 2), "caxis": -1}, backend="aot_eager", dynamic=True)
    for shape in ((3, 4, 5), (6, 7, 9)):
        arrays = [pairs(noise(shape, seed=seed)) for seed in (0, 1)]
        np.testing.assert_allclose(function(*tensors(arrays)), cm.nmse(*arrays, axis=(1, 2), caxis=-1), 1e-5)


@each(row for row in ROWS if row.name == "mse")
def test_inductor(row):
    arrays = row.sample()
    result, gradients = check_compiled(row, [pairs(x) for x in arrays], "inductor", caxis=-1)
    assert_value(row, result, arrays)
    assert_gradients(row, arrays, [cm.r2c(gradient) for gradient in gradients], 1e-3)


@pytest.mark.parametrize("case", DISCRETE)
def test_functions_outside_the_table(case):
    function, arrays = DISCRETE[case]
    np.testing.assert_allclose(batched(function, *arrays), function(*arrays), rtol=1e-5)
    result = compiled(function, {}, backend="aot_eager")(*tensors(arrays))
    np.testing.assert_allclose(result, function(*arrays), rtol=1e-5)


@pytest.mark.parametrize("case", BAD_VALUES)
def test_bad_values_spoil_the_result(case):
    function, *arrays = BAD_VALUES[case]
    assert_spoiled(batched(function, *arrays))


def test_confusion_asks_for_nclass():
    with pytest.raises(ValueError, match="nclass"):
        batched(cm.confusion, [0, 1], [0, 1])
