"""Traced JAX arrays. Each row is compiled once for a purpose, and then meets many values."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import complexmetrics as cm

from ..backends import assert_spoiled
from ..gradients import assert_gradients, awkward_points, direction, floating, scalar, slope, with_hidden_nan
from ..table import LOSSES, ROWS, SIGNALS, distinct, double, each, noise, pairs
from ..traced import BAD_VALUES, DISCRETE, HARD_CASES

SOME = [
    row
    for row in ROWS
    if row.name in ("mae", "entropy", "contrast", "si_sdr", "mse-align=phase", "ssim-vpeak=max")
    or row is LOSSES[1]
]
"""One row for each way of reducing."""


def compiled(function):
    return jax.jit(function, compiler_options={"xla_backend_optimization_level": 0})


def differentiator(row, arrays, **options):
    """A function of arrays like these, whose gradients are conjugated into PyTorch's convention."""
    both = compiled(jax.value_and_grad(lambda *xs: scalar(row(*xs, **options)), floating(arrays)))

    def differentiate(arrays):
        value, gradients = both(*arrays)
        return float(value), [np.conj(gradient) for gradient in gradients]

    return differentiate


@each(distinct(ROWS))
def test_jit(backend, row):
    function = compiled(lambda *xs: row(*xs))
    row.check(backend, function(*row.sample()), row.sample())
    points = awkward_points(row)
    for name in ("some zeros", "faint", "loud") if row.degree is not None else ("some zeros",):
        row.check(backend, function(*points[name]), points[name])
    first, *others = row.sample()
    first[0, 0, 0] = np.nan
    assert np.isnan(np.ravel(function(first, *others))[0])


@each(distinct(ROWS))
def test_gradient(row):
    arrays = row.sample()
    differentiate = differentiator(row, arrays)
    gradients = differentiate(arrays)[1]
    assert_gradients(row, arrays, gradients, 1e-3)
    results = {name: differentiate(point) for name, point in awkward_points(row).items()}
    assert not [
        name
        for name, (value, slopes) in results.items()
        if np.isfinite(value) and not all(np.isfinite(gradient).all() for gradient in slopes)
    ]
    for name, amplitude in (("faint", 1e-15), ("loud", 1e15)) if row.degree is not None else ():
        for scaled, plain in zip(results[name][1], gradients, strict=True):
            actual = double(scaled) / amplitude ** (row.degree - 1)
            np.testing.assert_allclose(actual, plain, atol=1e-3 * abs(plain).max())


@each(row for row in SIGNALS if row.degree == 0 and (not row.variant or row.options == {"align": "gain"}))
def test_gradient_of_a_small_share_of_the_loss(row):
    """As of one item among millions. XLA flushes a product that is too small to 0."""
    arrays = row.sample()
    gradients = compiled(jax.grad(lambda *xs: 1e-7 * scalar(row(*xs)), floating(arrays)))
    for amplitude in np.float32([1e-15, 1e-8, 3e7, 1e15]):
        for scaled, plain in zip(
            gradients(*[x * amplitude for x in arrays]), gradients(*arrays), strict=True
        ):
            np.testing.assert_allclose(scaled * amplitude, plain, atol=1e-3 * abs(plain).max())


def test_gradient_of_a_huge_ratio(backend):
    gradient = jax.grad(cm.nmse, 1)(jnp.full(4, 1e6, "float32"), jnp.full(4, 1e-7, "float32"))
    backend.check(gradient, np.full(4, -5e32))


@each(row for row in SOME if row in (*SIGNALS, *LOSSES))
def test_weight_zero_keeps_nan_out_of_the_gradient(row):
    spoiled, clean, options = with_hidden_nan(row, dtype=np.float32)
    gradients = differentiator(row, clean, **options)(spoiled)[1]
    assert_gradients(row, clean, gradients, 1e-3, **options)
    assert not gradients[0][:, ::3].any()


@each(SOME)
def test_vmap_of_pairs(backend, row):
    batches = [row.sample(), awkward_points(row)["faint"]]
    stacked = [pairs(x) if np.iscomplexobj(x) else x for x in map(np.stack, zip(*batches, strict=True))]
    results = compiled(jax.vmap(lambda *xs: row(*xs, caxis=-1)))(*stacked)
    for result, arrays in zip(results, batches, strict=True):
        row.check(backend, result, arrays)


@each(row for row in SOME if row.degree == 0)
def test_gradients_of_a_batch_that_needs_care_only_in_part(row):
    amplitudes = np.float32([1, 1e-15, 1e15])
    first, *others = [x * amplitudes[:, None, None, None] for x in row.sample()]
    expected = np.conj(differentiator(row, row.sample())(row.sample())[1][0])
    inside = compiled(jax.vmap(jax.grad(row)))(first, *others)
    outside = compiled(jax.grad(lambda *xs: jax.vmap(row)(*xs).sum()))(first, *others)
    for gradients in (inside, outside):
        for gradient, amplitude in zip(gradients, amplitudes, strict=True):
            np.testing.assert_allclose(gradient * amplitude, expected, atol=1e-3 * abs(expected).max())


@each(SOME[2:4])
def test_gradient_through_a_scan_and_a_checkpoint(row):
    first, *others = arrays = row.sample()

    def total(x):
        step = jax.checkpoint(lambda so_far, _: (so_far + row(x, *others) / 2, None))
        return jax.lax.scan(step, jnp.float32(0), length=2)[0]

    expected = np.conj(differentiator(row, arrays)(arrays)[1][0])
    np.testing.assert_allclose(compiled(jax.grad(total))(first), expected, atol=1e-4 * abs(expected).max())


@each(SOME)
def test_forward_mode(row):
    first, *others = arrays = row.sample()
    forward = compiled(lambda x, step: jax.jvp(lambda x: scalar(row(x, *others)), (x,), (step,))[1])
    np.testing.assert_allclose(
        forward(first, direction(first)), slope(row, arrays, 0, direction(first)), 2e-3
    )


@each(SOME[:3])
def test_second_order(row):
    first, *others = arrays = row.sample()
    gradient, step = jax.grad(lambda x: row(x, *others)), direction(first)
    curvature = compiled(lambda x: jax.jvp(gradient, (x,), (step,))[1])(first)
    ahead, behind = (slope(row, [double(first) + h * step, *arrays[1:]], 0, step) for h in (1e-3, -1e-3))
    np.testing.assert_allclose(np.sum(curvature * step).real, (ahead - behind) / 2e-3, rtol=2e-2)


@pytest.mark.parametrize(
    ("function", "x", "expected"),
    [
        (lambda x: cm.mse(x, [1, np.nan], weights=[1, 0]), [3.0, 3.0], [4, 0]),
        (cm.entropy, [1.0, 1.0, 0.0], 0),
        (cm.fnorm, [0.0, 0.0], 0),
        (lambda x: cm.mae(x, [1, 2]), [1.0, 2.0], 0),
        (lambda x: cm.mse(x, [0]), [1 + 2j], [2 - 4j]),
        (lambda x: cm.losses.average_cross_entropy(x, [0, 0], ignore_unlabeled=True), [0j, 1j], 0),
    ],
)
def test_known_gradients_without_jit(function, x, expected):
    np.testing.assert_allclose(jax.grad(function)(jnp.asarray(x)), expected, atol=1e-6)


@pytest.mark.parametrize("case", HARD_CASES)
def test_accuracy_of_hard_cases(backend, case):
    row, arrays, options = HARD_CASES[case]()
    result = jax.jit(lambda *xs: row(*xs, **options))(*arrays)
    if case.startswith("100 dB") and not backend.double:  # good to 0.1 dB
        tolerance = {"rtol": 0, "atol": 0.1} if row.atol else {"rtol": 0.01}
        backend.check(result, row.expected(*arrays), **tolerance)
    elif case == "SSIM on a step" and not backend.double:
        backend.check(result, row.expected(*arrays), rtol=0, atol=2e-5)
    else:
        row.check(backend, result, arrays, **options)


@pytest.mark.parametrize("case", DISCRETE)
def test_functions_outside_the_table(backend, case):
    function, arrays = DISCRETE[case]
    backend.check(compiled(function)(*arrays), function(*arrays))


@pytest.mark.parametrize("case", BAD_VALUES)
def test_bad_values_spoil_the_result(case):
    function, *arrays = BAD_VALUES[case]
    assert_spoiled(compiled(function)(*map(np.asarray, arrays)))


def test_shapes_that_depend_on_values_ask_for_nclass():
    labels = jnp.arange(3)
    with pytest.raises(ValueError, match="nclass"):
        jax.jit(cm.confusion)(labels, labels)
    with pytest.raises(ValueError, match="nclass"):
        jax.jit(cm.categorical2onehot)(labels)


def test_concrete_arrays_inside_jit(backend):
    constant = jnp.asarray([3.0, 4.0], jnp.float32)
    backend.check(compiled(lambda x: x * cm.fnorm(constant) + cm.mse(x * constant, constant))(2.0), 22.5)


@pytest.mark.parametrize("dtype", [jnp.bfloat16, jnp.float16, jnp.uint8])
def test_narrow_dtypes(backend, dtype):
    pred, target = jnp.asarray([10, 200] * 300, dtype), jnp.asarray([30, 100] * 300, dtype)
    for function in (cm.sse, compiled(cm.sse)):
        backend.check(function(pred, target), 600 * 5200, dtype="f8" if dtype is jnp.uint8 else "f4")


def test_recorded_k_space_of_mostly_zeros(recordings):
    gradient = compiled(jax.grad(lambda x: cm.entropy(x) + cm.contrast(x) + cm.contrast(x, "way2")))
    assert np.isfinite(gradient(np.load(recordings / "brain_kspace.npy"))).all()


def test_strict_promotion_and_nan_checks_find_nothing(backend):
    x = noise((4, 5)) * (np.arange(5) > 0)
    with jax.numpy_rank_promotion("raise"), jax.debug_nans(True):
        backend.check(jax.value_and_grad(lambda x: cm.entropy(x, axis=1))(x)[0], cm.entropy(x, axis=1))


@pytest.mark.parametrize(("shape", "axis"), [((4096,), None), ((1000, 10), 1), ((2, 5000), 1)])
def test_a_maximum_of_many_keeps_nan(shape, axis):
    x = jnp.ones(shape).at[(0,) * len(shape)].set(jnp.nan)
    assert np.isnan(jax.jit(lambda x: cm.pnorm(x, np.inf, axis=axis))(x))
    scores = x.reshape(-1, shape[-1])
    assert np.isnan(jax.jit(lambda x: cm.accuracy(x, np.zeros(len(x), int), axis=1))(scores))


def test_forward_slope_of_the_phase_error_at_a_target_of_zero():
    pred, target, step = np.complex64([[30 + 40j, 1 + 1j], [0, 2 + 1j], [2, 1]])
    slope = jax.jvp(lambda y: cm.ampphaerror(pred, y).phase, (target,), (step,))[1]
    np.testing.assert_allclose(slope, 0.1, rtol=1e-5)


def test_scores_of_both_infinities():
    scores = jnp.array([[-np.inf, np.inf, 0], [1, -np.inf, 0]])
    assert jax.jit(lambda x: cm.accuracy(x, [1, 0], axis=1))(scores) == 1
