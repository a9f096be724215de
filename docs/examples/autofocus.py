"""Radar autofocus: find each pulse's phase error by gradient descent on the image's entropy.

Needs the torch and plot extras. Writes autofocus.png.
"""

import math

import matplotlib.pyplot as plt
import torch

import complexmetrics as cm

PULSES, RANGES = 128, 64


def simulate() -> tuple[torch.Tensor, torch.Tensor]:
    """The echoes of 40 scatterers in clutter, a row per pulse, and the phase error that they carry."""
    random = torch.Generator().manual_seed(0)
    scene = 0.02 * torch.randn(PULSES, RANGES, dtype=torch.complex64, generator=random)
    places = torch.randperm(PULSES * RANGES, generator=random)[:40]
    scene.view(-1)[places] += torch.randn(40, dtype=torch.complex64, generator=random)
    time = torch.linspace(-1, 1, PULSES)
    error = 8 * time**2 + 1.5 * torch.cos(3 * math.pi * time)  # a speed error and a vibration
    return torch.fft.ifft(scene, dim=0) * torch.exp(1j * error)[:, None], error


def focus(echoes: torch.Tensor, phase: torch.Tensor) -> torch.Tensor:
    return torch.fft.fft(echoes * torch.exp(-1j * phase)[:, None], dim=0)


def autofocus(echoes: torch.Tensor, steps: int = 200) -> torch.Tensor:
    """The phase of each pulse that gives the sharpest image."""
    phase = torch.zeros(len(echoes), requires_grad=True)
    optimiser = torch.optim.Adam([phase], lr=0.1)
    for _ in range(steps):
        optimiser.zero_grad()
        cm.entropy(focus(echoes, phase)).backward()
        optimiser.step()
    return phase.detach()


def residual(estimate: torch.Tensor, error: torch.Tensor) -> torch.Tensor:
    """estimate − error, less what entropy cannot see: whole turns, a constant, and a shift of the image."""
    phasors = torch.exp(1j * (estimate - error))
    shift = torch.fft.fft(phasors).abs().argmax()
    phasors = phasors * torch.exp(-2j * math.pi * shift * torch.arange(PULSES) / PULSES)
    return (phasors / phasors.mean()).angle()


def main() -> None:
    echoes, error = simulate()
    estimate = autofocus(echoes)
    left = residual(estimate, error)
    images = {"Blurred": focus(echoes, 0 * error), "Focused": focus(echoes, estimate)}
    for name, image in {**images, "True": focus(echoes, error)}.items():
        print(f"{name} entropy: {cm.entropy(image):.3f} bits")
    print(f"Phase error left: {left.square().mean().sqrt():.3f} rad RMS")

    figure, axes = plt.subplots(1, 3, figsize=(11, 4), layout="constrained")
    for ax, (name, image) in zip(axes, images.items(), strict=False):
        shown = ax.imshow(20 * image.abs().log10().numpy(), "gray", aspect="auto", vmin=-35, vmax=5)
        ax.set(title=f"{name}: {cm.entropy(image):.2f} bits", xlabel="Range", ylabel="Azimuth")
    figure.colorbar(shown, ax=axes[1], label="dB")
    axes[2].plot(error.numpy(), label="True")
    axes[2].plot((error + left).numpy(), ".", markersize=4, label="Recovered")
    axes[2].set(title="Phase error", xlabel="Pulse", ylabel="rad")
    axes[2].legend()
    figure.savefig("autofocus.png")


if __name__ == "__main__":
    main()
