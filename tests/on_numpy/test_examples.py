import runpy
import subprocess
import sys
from pathlib import Path

import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import pytest
from skimage.metrics import peak_signal_noise_ratio, structural_similarity

EXAMPLES = Path(__file__).parents[2] / "docs" / "examples"


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    matplotlib.use("agg")
    monkeypatch.chdir(tmp_path)
    yield
    plt.close("all")


def example(name):
    return runpy.run_path(str(EXAMPLES / f"{name}.py"))


def quickstart(*arguments):
    example("quickstart")["main"](list(arguments))


def table(printed):
    *rows, last = printed.splitlines()
    return {name: float(value) for name, value in (row.rsplit(maxsplit=1) for row in rows)}, last


def is_a_picture(path):
    return plt.imread(path).std() > 0.1


def test_quickstart_scores_its_simulation_and_saves_a_picture(capsys):
    quickstart()
    scores, last = table(capsys.readouterr().out)
    pred, target = example("quickstart")["simulate"]()
    mse = np.mean(abs(pred - target) ** 2)
    assert scores["MSE"] == pytest.approx(mse, rel=1e-4)
    assert scores["PSNR (dB)"] == pytest.approx(10 * np.log10(abs(target).max() ** 2 / mse), rel=1e-4)
    assert scores["NMSE, best gain (dB)"] < scores["NMSE (dB)"] < 0
    assert last == "Saved comparison.png"
    assert is_a_picture("comparison.png")


def test_quickstart_runs_with_no_extras():
    code = (
        "import runpy, sys\n"
        "sys.modules.update(dict.fromkeys(['matplotlib', 'torch', 'jax', 'keras', 'dask', 'cupy']))\n"
        f"runpy.run_path({str(EXAMPLES / 'quickstart.py')!r}, run_name='__main__')"
    )
    scores, last = table(subprocess.check_output([sys.executable, "-W", "error", "-c", code], text=True))
    assert 0.5 < scores["Coherence"] < 1
    assert 'pip install "complexmetrics[plot]"' in last
    assert not list(Path().iterdir())


def test_quickstart_scores_files_that_are_not_images(capsys):
    np.save("pred.npy", np.array([[1, 3], [2, 4]], ">i2"))
    np.save("target.npy", np.array([[1, 0], [2, 0]], np.float16))
    quickstart("pred.npy", "target.npy", "--caxis", "-1")
    scores, last = table(capsys.readouterr().out)
    assert scores["MSE"] == 12.5
    assert last.startswith("No picture. pred and target must be 2-D")


@pytest.fixture
def files():
    np.save("good.npy", np.ones((8, 8), np.complex64))
    np.save("small.npy", np.ones((3, 3)))
    np.save("words.npy", np.full((8, 8), "a"))
    np.save("objects.npy", np.array([{}, None]))
    np.savez("several.npz", a=np.ones(3))
    Path("text.npy").write_text("1, 2, 3, 4, 5, 6")
    Path("empty.npy").touch()
    Path("cut.npy").write_bytes(Path("good.npy").read_bytes()[:200])
    Path("folder").mkdir()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("missing.npy good.npy", "Cannot read missing.npy"),
        ("good.npy folder", "Cannot read folder"),
        ("text.npy good.npy", "text.npy is not one array"),
        ("empty.npy good.npy", "empty.npy is not one array"),
        ("cut.npy good.npy", "cut.npy is not one array"),
        ("objects.npy good.npy", "objects.npy is not one array"),
        ("several.npz good.npy", "several.npz is not one array"),
        ("words.npy good.npy", "pred must hold numbers"),
        ("good.npy small.npy", "pred has shape (8, 8) but target has shape (3, 3)"),
        ("good.npy", "give two .npy files"),
        ("good.npy good.npy --out good.npy", "must end in .png"),
        ("good.npy good.npy --out missing/a.png", "Cannot write missing"),
    ],
)
def test_quickstart_explains_bad_arguments(files, capsys, arguments, message):
    with pytest.raises(SystemExit) as stopped:
        quickstart(*arguments.split())
    assert stopped.value.code
    assert message in f"{stopped.value.code} {capsys.readouterr().err}"


def test_quickstart_never_overwrites_an_input(files, capsys):
    before = Path("good.npy").read_bytes()
    Path("comparison.png").hardlink_to("good.npy")
    with pytest.raises(SystemExit):
        quickstart("good.npy", "good.npy")
    assert "would overwrite" in capsys.readouterr().err
    quickstart("good.npy", "good.npy", "--out", "other.png")
    assert is_a_picture("other.png")
    assert Path("good.npy").read_bytes() == before


def test_mri_scores_agree_with_scikit_image_called_as_fastmri_calls_it(capsys):
    mri = example("mri_volume")
    tall, target = mri["simulate"]()
    scores = mri["fastmri_scores"](tall, target)
    pred, target = tall[:, 48:144].astype(float), target.astype(float)
    peak, slices = target.max(), list(zip(target, pred, strict=True))
    expected = {
        "NMSE": np.sum((pred - target) ** 2) / np.sum(target**2),
        "PSNR": peak_signal_noise_ratio(target, pred, data_range=peak),
        "SSIM": np.mean([structural_similarity(y, p, data_range=peak) for y, p in slices]),
    }
    assert scores == pytest.approx(expected, abs=1e-5)
    own_peaks = np.mean([structural_similarity(y, p, data_range=y.max()) for y, p in slices])
    assert abs(own_peaks - expected["SSIM"]) > 0.01
    mri["main"]()
    assert f"SSIM: {expected['SSIM']:.4f}" in capsys.readouterr().out
    assert is_a_picture("mri_volume.png")


def test_qam_evm_follows_theory(capsys):
    example("qam_evm")["main"]()
    rows = capsys.readouterr().out.replace("%", "").splitlines()[1:]
    snr, raw, equalised, linear = np.array([row.split() for row in rows], float).T
    # The best gain leaves the noise's share of the received power.
    np.testing.assert_allclose(linear, 100 / np.sqrt(1 + 10 ** (snr / 10)), rtol=0.03)
    power = np.array([0.2, 1, 1, 1.8])
    gain = 1 - 0.1 * power
    floor = 100 * np.sqrt(1 - np.mean(power * gain) ** 2 / np.mean(power * gain**2))
    assert equalised[-1] == pytest.approx(np.hypot(floor, linear[-1]), rel=0.03)
    assert (raw > equalised).all()
    assert is_a_picture("qam_evm.png")
