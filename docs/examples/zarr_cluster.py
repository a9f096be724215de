"""Score a Zarr stack on a cluster of worker processes. Needs `dask[array,distributed]` and `zarr`.

For HDF5, open the data set with `da.from_array(file["stack"])`, from a file that workers can read.
"""

import tempfile
from pathlib import Path

import dask.array as da
import numpy as np
from distributed import Client, progress

import complexmetrics as cm


def write_stacks(folder: Path, shape: tuple[int, int, int]) -> None:
    """A stack of complex images, and a copy with noise at −20 dB."""
    rng, chunks = da.random.default_rng(0), (1, *shape[1:])
    a, b, c, d = (rng.standard_normal(shape, chunks=chunks).astype(np.float32) for _ in range(4))
    (a + 1j * b).to_zarr(folder / "target.zarr")
    (a + 1j * b + 0.1 * (c + 1j * d)).to_zarr(folder / "pred.zarr")


def main(folder: Path, shape: tuple[int, int, int] = (64, 1024, 1024)) -> tuple[float, np.ndarray]:
    write_stacks(folder, shape)
    with Client(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as client:
        pred, target = da.from_zarr(folder / "pred.zarr"), da.from_zarr(folder / "target.zarr")
        lazy = [cm.nmse_db(pred, target), cm.entropy(pred, axis=(1, 2), reduction=None)]
        futures = client.compute(lazy)  # one pass over the files serves both
        progress(futures)
        nmse_db, entropy = client.gather(futures)
    print(f"\nNMSE {nmse_db:.2f} dB; image entropy from {entropy.min():.3f} to {entropy.max():.3f} bits")
    return nmse_db, entropy


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
