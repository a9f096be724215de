"""Slow double-precision definitions. They share no code with the package.

A signal metric's takes one item: its flat arrays, then their positive weights `w`.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view


def power(x):
    return np.abs(x) ** 2


def total(x, w):
    return np.sum(w * x)


def mean(x, w):
    return np.sum(w * x) / np.sum(w)


def variance(x, w):
    return mean((x - mean(x, w)) ** 2, w)


def db(ratio):
    return 10 * np.log10(ratio)


def aligned(p, y, w, align):
    cross = total(np.conj(p) * y, w)
    if align == "gain":
        return p * cross / (total(power(p), w) or 1)
    return p * np.exp(1j * np.angle(cross))


def sse(p, y, w):
    return total(power(p - y), w)


def mse(p, y, w):
    return mean(power(p - y), w)


def sae(p, y, w):
    return total(np.abs(p - y), w)


def mae(p, y, w):
    return mean(np.abs(p - y), w)


def nmse(p, y, w):
    return sse(p, y, w) / total(power(y), w)


def nmae(p, y, w):
    return sae(p, y, w) / total(np.abs(y), w)


def amplitude_error(p, y, w):
    return mean(np.abs(np.abs(p) - np.abs(y)), w)


def phase_error(p, y, w):
    return mean(np.where((p == 0) | (y == 0), 0, np.abs(np.angle(p * np.conj(y)))), w)


def pnorm(x, w, p=2):
    peak = np.max(np.abs(x), initial=0)
    return peak if p == np.inf or peak == 0 else peak * total((np.abs(x) / peak) ** p, w) ** (1 / p)


def entropy(x, w, mode="shannon"):
    q = power(x) / total(power(x), w)
    nats = -total(q * np.log(np.where(q == 0, 1, q)), w) if x.size else np.nan
    return nats if mode == "natural" else nats / np.log(2)


def contrast(x, w, mode="way1"):
    if mode == "way2":
        return mean(power(x), w) / mean(np.abs(x), w) ** 2
    return np.sqrt(variance(power(x), w)) / mean(power(x), w)


def snr(x, n, w):
    return db(total(power(x), w) / total(power(n), w))


def psnr(p, y, w, vpeak):
    return db((pnorm(y, w, np.inf) if vpeak == "max" else vpeak) ** 2 / mse(p, y, w))


def evm(p, y, w, norm="mean"):
    return 100 * np.sqrt(mse(p, y, w) / (pnorm(y, w, np.inf) ** 2 if norm == "peak" else mean(power(y), w)))


def correlation(p, y, w):
    return total(p * np.conj(y), w) / np.sqrt(total(power(p), w) * total(power(y), w))


def si_sdr(p, y, w, gain="complex", zero_mean=False):
    if zero_mean:
        p, y = p - mean(p, w), y - mean(y, w)
    alpha = total(p * np.conj(y), w) / total(power(y), w)
    alpha = alpha.real if gain == "real" else alpha
    return snr(alpha * y, p - alpha * y, w)


def papr(x, w):
    return db(pnorm(x, w, np.inf) ** 2 / mean(power(x), w))


def enl(x, w, intensity=False):
    intensities = x if intensity else power(x)
    return mean(intensities, w) ** 2 / variance(intensities, w)


def _real_ssim(p, y, peak, window):
    bell = np.exp(-(np.arange(-5, 6) ** 2) / (2 * 1.5**2))
    taps, correction = (np.outer(bell, bell), 1) if window == "gaussian" else (np.ones((7, 7)), 49 / 48)
    p, y = (sliding_window_view(z, taps.shape, axis=(-2, -1)) for z in (p, y))

    def local(z):
        return np.sum(z * taps, axis=(-2, -1), keepdims=True) / taps.sum()

    c1, c2 = ((k * np.reshape(peak, (*np.shape(peak), 1, 1, 1, 1))) ** 2 for k in (0.01, 0.03))
    mp, my = local(p), local(y)
    vp, vy, cov = (correction * local(z) for z in ((p - mp) ** 2, (y - my) ** 2, (p - mp) * (y - my)))
    index = (2 * mp * my + c1) / (mp**2 + my**2 + c1) * (2 * cov + c2) / (vp + vy + c2)
    return np.mean(index, axis=(-4, -3, -2, -1))


def ssim(p, y, vpeak, window="uniform", on="magnitude"):
    peak = np.max(np.abs(y), axis=(-2, -1)) if isinstance(vpeak, str) else vpeak
    if not (np.iscomplexobj(p) or np.iscomplexobj(y)):
        return _real_ssim(p, y, peak, window)
    if on == "parts":
        return (_real_ssim(p.real, y.real, peak, window) + _real_ssim(p.imag, y.imag, peak, window)) / 2
    return _real_ssim(np.abs(p), np.abs(y), peak, window)


def coherence_map(p, y, window=5):
    box = (window, window) if isinstance(window, int) else window

    def local(z):
        z = np.pad(z, [(0, 0)] * (z.ndim - 2) + [(width // 2, width // 2) for width in box])
        return np.sum(sliding_window_view(z, box, axis=(-2, -1)), axis=(-2, -1))

    norms = np.sqrt(local(power(p))) * np.sqrt(local(power(y)))
    return local(p * np.conj(y)) / np.where(norms == 0, 1, norms)


def _cross_entropy(scores, shares, from_logits, gamma):
    if from_logits:
        shifted = scores - np.max(scores, axis=-1, keepdims=True)
        log_q = shifted - np.log(np.sum(np.exp(shifted), axis=-1, keepdims=True))
    else:
        sums = np.sum(scores, axis=-1, keepdims=True)
        log_q = np.log(np.clip(scores / np.where(sums == 0, 1, sums), 1e-7, 1 - 1e-7))
    return -np.sum(shares * (1 - np.exp(log_q)) ** gamma * log_q, axis=-1)


def average_cross_entropy(p, y, class_weights=None, from_logits=False, gamma=0):
    """Each sample's loss, with the classes last."""
    shares = y.real if y.shape == p.shape else y[..., None] == np.arange(p.shape[-1])
    real, imag = (_cross_entropy(part, shares, from_logits, gamma) for part in (p.real, p.imag))
    only_real = not np.iscomplexobj(p) if from_logits else np.all(p.imag == 0, axis=-1)
    loss = np.where(only_real, real, (real + imag) / 2)
    return loss if class_weights is None else loss * np.sum(shares * class_weights, axis=-1)


def mean_square_error(p, y):
    y = y + 1j * y if np.iscomplexobj(p) and not np.iscomplexobj(y) else y
    return np.mean(power(p - y), axis=-1)


def compressed_spectral_error(p, y, power=0.3, magnitude_weight=0.7, floor=1e-6):
    p, y = (z * np.maximum(np.abs(z), floor) ** (power - 1) for z in (p, y))
    terms = (1 - magnitude_weight) * np.abs(p - y) ** 2 + magnitude_weight * (np.abs(p) - np.abs(y)) ** 2
    return np.mean(terms, axis=-1)
