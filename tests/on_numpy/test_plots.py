import itertools
import subprocess
import sys

import array_api_strict
import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import pytest
import xarray as xr
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.text import Text
from sklearn.metrics import precision_score, recall_score

import complexmetrics as cm

from ..test_point_target import sinc

NAMES = [
    "_background",
    "$5 or $6",
    "a deciduous broadleaf forest with a closed canopy",
    r"$\frac{",
    "",
    "sea",
]
SMALL = np.array([[6, 1], [3, 10]])
CURVES = [np.array([1, 0.5, 2 / 3])], [np.array([0.25, 0.25, 0.5])]


@pytest.fixture(autouse=True)
def headless(monkeypatch):
    matplotlib.use("agg")
    monkeypatch.setattr(plt, "show", lambda: pytest.fail("a plot called show"))
    yield
    plt.close("all")


def names(count):
    return [f"{NAMES[k % 6]} {k}" for k in range(count)]


def matrix(count):
    """With an empty class, if there are more than two."""
    counts = np.random.default_rng(0).poisson(0.5, (count, count)) + 40 * np.eye(count, dtype=int)
    counts[2:3], counts[:, 2:3] = 0, 0
    return counts


def strings(texts):
    return [text.get_text() for text in texts]


def cells(ax):
    """The texts of each (row, column), from the top."""
    found = {}
    for text in sorted(ax.texts, key=lambda text: text.get_position()[1]):
        x, y = text.get_position()
        found.setdefault((round(y), round(x)), []).append(text)
    return found


def pixels(figure):
    figure.canvas.draw()
    return np.asarray(figure.canvas.buffer_rgba())[..., :3] / 255


def colour_at(ax, picture, x, y):
    column, row = ax.transData.transform((x, y))
    return picture[len(picture) - 1 - int(row), int(column)]


def assert_nothing_is_clipped(figure):
    figure.draw_without_rendering()
    drawn, (width, height) = figure.get_tightbbox(), figure.get_size_inches()
    assert min(drawn.x0, drawn.y0, width - drawn.x1, height - drawn.y1) >= 0


def assert_apart(texts):
    boxes = [text.get_window_extent() for text in texts]
    assert not any(a.overlaps(b) for a, b in itertools.pairwise(boxes))


def images(figure):
    return {ax.get_title(): ax.images[0] for ax in figure.axes if ax.images}


def on_device(x):
    return array_api_strict.asarray(x, device=array_api_strict.Device("device1"))


def test_importing_the_package_leaves_matplotlib_alone():
    code = "import sys, complexmetrics; print('matplotlib' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


CALLS = {
    "plot_confusion": (SMALL,),
    "plot_precision_recall": CURVES,
    "plot_comparison": (sinc(), sinc(centre=(0.01, 0))),
    "plot_point_target": (sinc(),),
}


@pytest.mark.parametrize("name", CALLS)
def test_without_matplotlib_the_error_names_the_extra(monkeypatch, name):
    for module in [module for module in sys.modules if module.partition(".")[0] == "matplotlib"]:
        monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(ImportError, match=r"complexmetrics\[plot\]"):
        getattr(cm, name)(*CALLS[name])


@pytest.mark.parametrize("name", CALLS)
def test_another_library_gives_the_same_picture(name):
    moved = [[on_device(c) for c in x] if isinstance(x, list) else on_device(x) for x in CALLS[name]]
    figure = getattr(cm, name)(*moved)
    assert isinstance(figure, Figure)
    np.testing.assert_allclose(pixels(figure), pixels(getattr(cm, name)(*CALLS[name])), atol=0.05)
    assert_nothing_is_clipped(figure)


@pytest.mark.parametrize("name", ["plot_confusion", "plot_precision_recall"])
def test_given_axes_are_used_and_their_figure_is_left_as_it_is(name):
    figure = Figure(figsize=(9, 4))
    ax = figure.subfigures(1, 2)[1].add_subplot()
    assert getattr(cm, name)(*CALLS[name], ax=ax) is figure
    assert ax.has_data()
    assert tuple(figure.get_size_inches()) == (9, 4)
    assert not plt.get_fignums()


# Confusion


def test_cells_hold_counts_shares_and_rates():
    ax = cm.plot_confusion(SMALL).axes[0]
    assert {place: strings(texts) for place, texts in cells(ax).items()} == {
        (0, 0): ["6", "30.0%"],
        (0, 1): ["1", "5.0%"],
        (1, 0): ["3", "15.0%"],
        (1, 1): ["10", "50.0%"],
        (0, 2): ["85.7%", "14.3%"],
        (1, 2): ["76.9%", "23.1%"],
        (2, 0): ["66.7%", "33.3%"],
        (2, 1): ["90.9%", "9.1%"],
        (2, 2): ["80.0%", "20.0%"],
    }
    assert (ax.get_xlabel(), ax.get_ylabel(), ax.get_title()) == ("Target", "Predicted", "Confusion matrix")
    assert ax.yaxis_inverted()


def test_edges_agree_with_scikit_learn():
    pred, target = np.random.default_rng(0).integers(0, 5, (2, 200))
    found = cells(cm.plot_confusion(cm.confusion(pred, target), pctfmt="%.3f").axes[0])
    for k in range(5):
        assert found[k, 5][0].get_text() == f"{precision_score(target, pred, average=None)[k]:.3%}"
        assert found[5, k][0].get_text() == f"{recall_score(target, pred, average=None)[k]:.3%}"


def test_empty_classes_weights_and_large_counts():
    found = cells(cm.plot_confusion([[0.25, 0], [0, 0]]).axes[0])
    assert strings(found[0, 0]) == ["0.25", "100.0%"]
    assert strings(found[1, 2]) == strings(found[2, 1]) == ["–", "–"]
    assert strings(cells(cm.plot_confusion([[0]]).axes[0])[0, 0]) == ["0", "–"]
    assert strings(cells(cm.plot_confusion(np.full((2, 2), 200, np.uint8)).axes[0])[0, 0]) == ["200", "25.0%"]


@pytest.mark.parametrize(("count", "scale"), [(2, 10**9), (6, 1), (20, 1)])
def test_text_stays_inside_its_cell(count, scale):
    figure = cm.plot_confusion(matrix(count) * scale, labels=names(count))
    assert_nothing_is_clipped(figure)
    ax = figure.axes[0]
    assert len(cells(ax)) == (count + 1) ** 2
    assert cells(ax)[0, 1][0].get_text() == str(matrix(count)[0, 1] * scale)
    for (row, column), texts in cells(ax).items():
        assert_apart(texts)
        for text in texts:
            corners = ax.transData.inverted().transform(text.get_window_extent())
            assert abs(corners - (column, row)).max() < 0.5
            assert text.get_fontsize() >= 7


@pytest.mark.parametrize("count", [200, 1000])
def test_many_classes_have_no_cell_text_and_keep_a_lone_error(count):
    counts = 50 * np.eye(count, dtype=int)
    counts[21, count - 30] = 1
    figure = cm.plot_confusion(counts, labels=names(count))
    assert_nothing_is_clipped(figure)
    ax = figure.axes[0]
    assert strings(ax.texts) == ["100.0%", "0.0%"]
    assert_apart(ax.get_yticklabels())
    np.testing.assert_allclose(colour_at(ax, pixels(figure), count - 30, 21), to_rgb("coral"), atol=0.01)


def test_small_given_axes_drop_the_cell_text():
    ax = plt.subplots(figsize=(3, 3))[1]
    cm.plot_confusion(matrix(20), ax=ax)
    assert len(ax.texts) <= 2


def test_long_names_leave_room_on_given_axes():
    ax = plt.subplots(layout="constrained")[1]
    assert_nothing_is_clipped(cm.plot_confusion(matrix(6), labels=NAMES, ax=ax))
    assert len(cells(ax)) == 49
    assert len(ax.get_yticklabels()) == 7


def test_the_diagonal_is_green_and_the_rest_coral():
    figure = cm.plot_confusion(matrix(3))
    picture = pixels(figure)
    for row, column in np.ndindex(3, 3):
        assert colour_at(figure.axes[0], picture, column + 0.4, row + 0.4).argmax() == (row == column)


@pytest.mark.parametrize("cmap", ["magma", "Blues", matplotlib.colormaps["gray"]])
def test_text_stands_out_on_any_colour_map(cmap):
    figure = cm.plot_confusion([[50, 0], [1, 40]], cmap)
    ax, picture = figure.axes[0], pixels(figure)
    for row, column in np.ndindex(2, 2):
        ground = colour_at(ax, picture, column + 0.4, row + 0.4)
        assert abs(ground.mean() - np.mean(to_rgb(cells(ax)[row, column][0].get_color()))) > 0.5


def test_text_styles():
    fonts = {"numftd": {"fontsize": 17, "color": "blue"}, "pctftd": {"size": 6, "fontweight": "light"}}
    count, share = cells(cm.plot_confusion(SMALL, linespacing=0.3, pctfmt="%.0f%%", **fonts).axes[0])[0, 0]
    assert (count.get_fontsize(), count.get_color(), count.get_position()) == (17, "blue", (0, -0.3))
    assert (share.get_fontsize(), share.get_fontweight(), share.get_text()) == (6, "light", "30%")


def test_users_text_is_not_maths():
    broken = r"$\frac{$"
    figure = cm.plot_confusion(SMALL, None, broken, broken, broken, labels=[broken, "x" * 500])
    assert_nothing_is_clipped(figure)  # as maths, it would not parse
    assert strings(figure.findobj(Text)).count(broken) >= 5
    assert strings(figure.axes[0].get_yticklabels()) == [broken, "x" * 30 + "…" + "x" * 29, "Recall"]


@pytest.mark.parametrize("labels", [np.array([3, 7]), on_device([3, 7]), iter("37"), range(3, 8, 4)])
def test_labels_of_any_kind(labels):
    ax = cm.plot_confusion(SMALL, labels=labels).axes[0]
    assert strings(ax.get_xticklabels()) == ["3", "7", "Precision"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"C": np.ones((2, 3))}, "square"),
        ({"C": [[1, -1], [0, 1]]}, "negative"),
        ({"C": [[np.inf]]}, "finite"),
        ({"C": np.ones((0, 0))}, "at least one class"),
        ({"labels": ["a"]}, "labels has 1 names, but there are 2"),
        ({"labels": "ab"}, "labels must be a list"),
        ({"labels": {1: "b", 0: "a"}}, "class order"),
        ({"pctfmt": "{:.1f}"}, "pctfmt"),
        ({"linespacing": -1}, "linespacing"),
        ({"numftd": 12}, "numftd"),
    ],
)
def test_bad_confusion_arguments_leave_no_figure(arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        cm.plot_confusion(**{"C": SMALL, **arguments})
    assert not plt.get_fignums()


# Precision and recall


def legend(figure):
    return strings(figure.axes[0].get_legend().get_texts())


def test_curves_of_a_detector():
    box, far = [0, 0, 10, 10], [50, 50, 60, 60]
    curves = cm.calc_detection_voc_prec_rec(
        [[far, box, box]], [[0, 0, 2]], [[0.9, 0.8, 0.7]], [[box, far]], [[0, 3]]
    )
    figure = cm.plot_precision_recall(*curves, labels=["_ship", "absent", r"$\frac{$", "car", "spare"])
    assert_nothing_is_clipped(figure)
    assert legend(figure) == ["_ship (AP 0.500)", r"$\frac{$ (no truth)", "car (AP 0.000)"]
    np.testing.assert_array_equal(figure.axes[0].lines[0].get_xydata(), [[0, 0], [0, 0], [1, 0.5]])


def test_the_2007_metric_and_no_classes():
    assert legend(cm.plot_precision_recall(*CURVES)) == [f"0 (AP {1 / 4 + 1 / 6:.3f})"]
    assert legend(cm.plot_precision_recall(*CURVES, use_07_metric=True)) == [f"0 (AP {5 / 11:.3f})"]
    assert not cm.plot_precision_recall([], []).axes[0].lines


@pytest.mark.parametrize("count", [2, 20, 200])
def test_every_class_has_its_own_style_and_entry(count):
    figure = cm.plot_precision_recall(CURVES[0] * count, CURVES[1] * count, labels=names(count))
    assert_nothing_is_clipped(figure)
    ax = figure.axes[0]
    assert legend(figure) == [f"{name} (AP 0.417)" for name in names(count)]
    assert len({(line.get_color(), line.get_linestyle(), line.get_marker()) for line in ax.lines}) == count
    assert ax.get_legend().get_window_extent().x0 >= ax.bbox.x1
    assert ax.bbox.width == pytest.approx(ax.bbox.height, rel=0.1)


def test_bad_curves():
    with pytest.raises(ValueError, match="prec"):
        cm.plot_precision_recall(CURVES[0] * 2, CURVES[1])
    with pytest.raises(ValueError, match="labels has 0 names"):
        cm.plot_precision_recall(*CURVES, labels=[])


# Comparison


@pytest.mark.parametrize("caxis", [None, 0, -1])
def test_comparison_panels(caxis):
    rng = np.random.default_rng(0)
    pred, target = rng.normal(size=(2, 12, 9)) + 1j * rng.normal(size=(2, 12, 9))
    given = [z if caxis is None else cm.c2r(z, caxis) for z in (pred, target)]
    shown = images(cm.plot_comparison(*given, caxis=caxis, window=3, dynamic_range=80))
    peak = abs(np.array([pred, target])).max()
    expected = {
        "Prediction": 20 * np.log10(abs(pred) / peak),
        "Target": 20 * np.log10(abs(target) / peak),
        "Error": 20 * np.log10(abs(pred - target) / peak),
        "Phase difference": np.angle(pred / target),
        "Local coherence": abs(cm.coherence_map(pred, target, 3)),
    }
    for title, values in expected.items():
        np.testing.assert_allclose(shown[title].get_array(), values, atol=1e-9)
    assert shown["Prediction"].get_clim() == shown["Target"].get_clim() == (-80, 0)
    phase = shown["Phase difference"]
    np.testing.assert_allclose(*phase.to_rgba(np.array([-np.pi, np.pi])), atol=0.01)


@pytest.mark.parametrize("shape", [(8, 8), (300, 6), (6, 300)])
def test_comparison_with_zeros_and_nan(shape):
    target = np.ones(shape, np.uint8)
    pred = -1.0 * target
    pred[0, 0], pred[5, 5] = 0, np.nan
    figure = cm.plot_comparison(pred, target)
    assert_nothing_is_clipped(figure)
    shown = images(figure)
    phase = shown["Phase difference"].get_array()
    assert np.argwhere(phase.mask).tolist() == [[0, 0], [5, 5]]
    np.testing.assert_allclose(phase.compressed(), np.pi)
    assert shown["Prediction"].get_array()[0, 0] == shown["Prediction"].get_clim()[0] == -30


def test_comparison_of_nothing_but_zeros():
    shown = images(cm.plot_comparison(np.zeros((5, 5)), np.zeros((5, 5))))
    assert (shown["Error"].get_array() == shown["Error"].get_clim()[0]).all()


@pytest.mark.parametrize(
    ("shapes", "options", "message"),
    [
        (((8, 8), (8, 9)), {}, "must be equal"),
        (((8, 8, 2), (8, 8, 2)), {}, "2-D .* caxis"),
        (((64,), (64,)), {}, "2-D"),
        (((3, 8), (3, 8)), {}, "window"),
        (((8, 8), (8, 8)), {"dynamic_range": 0}, "dynamic_range"),
    ],
)
def test_bad_comparisons_leave_no_figure(shapes, options, message):
    with pytest.raises(ValueError, match=message):
        cm.plot_comparison(*map(np.ones, shapes), **options)
    assert not plt.get_fignums()


# Point target


def test_point_target_panels():
    figure = cm.plot_point_target(cm.c2r(sinc(centre=(0.4, -0.3))), caxis=-1)
    response = images(figure)["Peak at (47.30, 40.60)"]
    left, right, bottom, top = response.get_extent()
    centres = (np.arange(321) + 0.5) / 321
    rows, columns = top + (bottom - top) * centres, left + (right - left) * centres
    ideal = np.outer(np.sinc((rows - 47.3) / 1.5), np.sinc((columns - 40.6) / 1.2))
    np.testing.assert_allclose(10 ** (response.get_array() / 20), abs(ideal), atol=0.005)
    for ax, rate in zip(figure.axes[1:3], (1.5, 1.2), strict=True):
        offsets, levels = ax.lines[0].get_data()
        np.testing.assert_allclose(10 ** (levels / 20), abs(np.sinc(offsets / rate)), atol=0.005)
        width, pslr, islr = (text.split()[1] for text in strings(ax.get_legend().get_texts()))
        assert (width, pslr[:5], islr[:5]) == (f"{0.886 * rate:.2f}", "−13.2", "−10.1")


def test_recordings(recordings):
    reflector = np.load(recordings / "alos_corner_reflector.npy")
    assert "PSLR −14.90 dB" in strings(cm.plot_point_target(reflector).findobj(Text))
    for image in (reflector, np.load(recordings / "brain_kspace.npy")):
        shown = images(cm.plot_comparison(image, image))
        assert shown["Target"].get_array().max() == 0
        assert abs(shown["Phase difference"].get_array()).max() < 1e-6


@pytest.mark.parametrize("labels", [xr.DataArray(["sea", "forêt"]), np.array([b"sea", "forêt".encode()])])
def test_names_as_files_hold_them(labels):
    ticks = cm.plot_confusion(SMALL, labels=labels).axes[0].get_xticklabels()
    assert [tick.get_text() for tick in ticks[:2]] == ["sea", "forêt"]
