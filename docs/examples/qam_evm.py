"""The error vector magnitude (EVM) of 16-QAM symbols, after an amplifier that compresses and a noisy channel.

Needs the plot extra. Writes qam_evm.png.
"""

import matplotlib.pyplot as plt
import numpy as np

import complexmetrics as cm

GAIN = 0.8 * np.exp(0.3j)
SNRS = np.arange(10, 45, 5)


def symbols(count: int = 4000) -> np.ndarray:
    """16-QAM with a mean power of 1."""
    pairs = np.random.default_rng(0).choice([-3, -1, 1, 3], (count, 2))
    return cm.r2c(pairs) / np.sqrt(10)


def transmit(sent: np.ndarray, compression: float) -> np.ndarray:
    """What arrives, with a row for each of `SNRS`."""
    amplified = GAIN * sent * (1 - compression * abs(sent) ** 2)
    noise = cm.r2c(np.random.default_rng(1).normal(size=(len(SNRS), len(sent), 2))) / np.sqrt(2)
    return amplified + amplified.std() * 10 ** (-SNRS[:, None] / 20) * noise


def evm_per_row(received: np.ndarray, sent: np.ndarray, align: str | None = "gain") -> np.ndarray:
    """`align="gain"` takes out each row's gain and phase, as a receiver's equaliser would."""
    return cm.evm(received, np.broadcast_to(sent, received.shape), axis=-1, reduction=None, align=align)


def main() -> None:
    sent = symbols()
    received = transmit(sent, compression=0.1)
    curves = {
        "As received": evm_per_row(received, sent, align=None),
        "Equalised": evm_per_row(received, sent),
        "Linear amplifier": evm_per_row(transmit(sent, compression=0), sent),
    }
    print("SNR (dB)", *[f"{name:>18}" for name in curves])
    for snr, *row in zip(SNRS, *curves.values(), strict=True):
        print(f"{snr:>8}", *[f"{evm:>17.2f}%" for evm in row])

    figure, (left, right) = plt.subplots(1, 2, figsize=(10, 4.5), layout="constrained")
    left.plot(received[3].real, received[3].imag, ".", markersize=2, label="Received")
    left.plot(sent.real, sent.imag, "k+", label="Sent")
    left.set(title=f"16-QAM at an SNR of {SNRS[3]} dB", xlabel="I", ylabel="Q", aspect="equal")
    left.legend(loc="upper left", bbox_to_anchor=(1, 1))
    for name, evm in curves.items():
        right.semilogy(SNRS, evm, "o-", label=name)
    right.set(xlabel="SNR (dB)", ylabel="EVM (%)")
    right.legend()
    figure.savefig("qam_evm.png")


if __name__ == "__main__":
    main()
