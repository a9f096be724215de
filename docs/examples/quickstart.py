"""Score a complex image against a reference: a simulated pair, or two .npy files of yours."""

import argparse
import sys
from pathlib import Path

import numpy as np

import complexmetrics as cm


def simulate(size: int = 64) -> tuple[np.ndarray, np.ndarray]:
    """A degraded copy of a speckled radar scene, and the scene: fields, a river and a row of reflectors."""
    rng = np.random.default_rng(0)
    speckle, noise = rng.normal(size=(2, size, size)) + 1j * rng.normal(size=(2, size, size))
    y, x = np.mgrid[:size, :size] / size
    brightness = np.kron(rng.uniform(0.4, 2.5, (4, 4)), np.ones((size // 4, size // 4)))
    brightness[abs(y - 0.55 - 0.15 * np.sin(7 * x)) < 0.05] = 0.08
    scene = brightness * speckle
    scene[size // 6, size // 6 :: size // 6] = 20
    phase_error = 2.5 * np.exp(-((x - 0.7) ** 2 + (y - 0.3) ** 2) / 0.02) - 0.8 * y
    return scene * np.exp(1j * phase_error) + 0.2 * noise, scene


def load(path: Path) -> np.ndarray:
    try:
        return np.lib.format.open_memmap(path, mode="r")
    except OSError as error:
        sys.exit(f"Cannot read {path}: {error.strerror}.")
    except ValueError as error:
        sys.exit(f"{path} is not one array of numbers as numpy.save writes it: {error}")


def score(pred: np.ndarray, target: np.ndarray, caxis: int | None = None) -> dict[str, float]:
    return {
        "MSE": cm.mse(pred, target, caxis=caxis),
        "NMSE (dB)": cm.nmse_db(pred, target, caxis=caxis),
        "NMSE, best gain (dB)": cm.nmse_db(pred, target, caxis=caxis, align="gain"),
        "PSNR (dB)": cm.psnr(pred, target, vpeak="max", caxis=caxis),
        "Coherence": cm.coherence(pred, target, caxis=caxis),
        "Phase error (rad)": cm.ampphaerror(pred, target, caxis=caxis).phase,
        "Entropy of pred (bits)": cm.entropy(pred, caxis=caxis),
        "Entropy of target (bits)": cm.entropy(target, caxis=caxis),
    }


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, help="the prediction, then the target")
    parser.add_argument("--caxis", type=int, help="the axis of (real, imaginary) pairs, if there is one")
    parser.add_argument("--out", type=Path, default=Path("comparison.png"), help="the picture to write")
    options = parser.parse_args(arguments)
    files, out = options.files, options.out
    if len(files) not in (0, 2):
        parser.error("give two .npy files, the prediction and the target, or none")
    if out.suffix.lower() != ".png":
        parser.error(f"--out must end in .png, but got {out}")
    pred, target = map(load, files) if files else simulate()
    if out.exists() and any(map(out.samefile, files)):
        parser.error(f"the picture would overwrite the input {out}: choose another --out")

    try:
        scores = score(pred, target, options.caxis)
    except (TypeError, ValueError) as error:
        sys.exit(f"Cannot score these arrays: {error}")
    for name, value in scores.items():
        print(f"{name:<26}{value:>12.5g}")

    try:
        cm.plot_comparison(pred, target, caxis=options.caxis).savefig(out)
    except (ImportError, ValueError) as error:  # no plot extra, or the arrays are not images
        print(f"No picture. {error}")
    except OSError as error:
        sys.exit(f"Cannot write {out}: {error.strerror}.")
    else:
        print(f"Saved {out}")


if __name__ == "__main__":
    main()
