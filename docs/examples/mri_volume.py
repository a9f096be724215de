"""Score an MRI reconstruction by fastMRI's conventions.

Needs the plot extra. Writes mri_volume.png.
"""

import matplotlib.pyplot as plt
import numpy as np

import complexmetrics as cm


def simulate(slices: int = 8, size: int = 96) -> tuple[np.ndarray, np.ndarray]:
    """Magnitude volumes of a phantom: zero-filled from a quarter of k-space, and fully sampled.

    As in fastMRI, the readout is oversampled, so the reconstruction is taller than the target.
    """
    rng = np.random.default_rng(0)
    z, y, x = np.ogrid[-0.6 : 0.6 : slices * 1j, -2 : 2 : 2j * size, -1 : 1 : size * 1j]
    radius = np.sqrt((x / 0.75) ** 2 + (y / 0.9) ** 2 + z**2)
    lesion = (x - 0.25) ** 2 + (y + 0.2) ** 2 + z**2 < 0.07
    phantom = 1e-4 * (0.6 * (radius < 1) - 0.3 * (radius < 0.88) + 0.7 * lesion)
    image = phantom * np.exp(1j * x * y) + 1e-6 * rng.normal(size=phantom.shape)
    centre = abs(np.fft.fftfreq(size)) < 0.04
    sampled = centre | (rng.random(size) < (0.25 - centre.mean()) / (1 - centre.mean()))
    zero_filled = np.fft.ifft2(np.fft.fft2(image) * sampled)
    return abs(zero_filled).astype(np.float32), crop(abs(image), size).astype(np.float32)


def crop(volume: np.ndarray, size: int) -> np.ndarray:
    """The central square of each slice."""
    top, left = ((length - size) // 2 for length in volume.shape[-2:])
    return volume[..., top : top + size, left : left + size]


def fastmri_scores(pred: np.ndarray, target: np.ndarray) -> dict[str, float]:
    """The scores of one magnitude volume (slice, row, column). A data set's are their means over volumes.

    Both are cropped to a square as wide as the target. NMSE and PSNR take the volume as one item. SSIM is
    the mean over slices, with the volume's maximum as every slice's peak: "max" would take each one's own.
    """
    pred, target = crop(pred, target.shape[-1]), crop(target, target.shape[-1])
    peak = target.max()
    return {
        "NMSE": cm.nmse(pred, target),
        "PSNR": cm.psnr(pred, target, vpeak=peak),
        "SSIM": cm.ssim(pred, target, vpeak=peak),
    }


def main() -> None:
    pred, target = simulate()
    scores = fastmri_scores(pred, target)
    for name, value in scores.items():
        print(f"{name}: {value:.4f}")

    pred, peak, middle = crop(pred, target.shape[-1]), target.max(), len(target) // 2
    figure, axes = plt.subplots(1, 3, figsize=(11, 3.8), layout="constrained")
    for ax, title, volume in zip(axes, ("Fully sampled", "Zero-filled, 4×"), (target, pred), strict=False):
        ax.imshow(volume[middle], "gray", vmin=0, vmax=peak)
        ax.set(title=f"{title}, slice {middle}", xticks=[], yticks=[])
    axes[2].plot(cm.ssim(pred, target, vpeak=peak, reduction=None), "o-", label="Slice")
    axes[2].axhline(scores["SSIM"], color="C1", linestyle="--", label="Volume")
    axes[2].set(title="SSIM", xlabel="Slice")
    axes[2].legend()
    figure.savefig("mri_volume.png")


if __name__ == "__main__":
    main()
