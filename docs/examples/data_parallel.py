"""Score a validation set that is shared out over PyTorch ranks.

Run it with `torchrun --standalone --local-addr 127.0.0.1 --nproc-per-node 2 data_parallel.py`.
"""

import torch
import torch.distributed as dist

import complexmetrics as cm
from complexmetrics.torch import sync


def main() -> None:
    dist.init_process_group("gloo")
    generator = torch.Generator().manual_seed(0)
    target, noise = torch.randn(2, 101, 32, 32, dtype=torch.complex64, generator=generator)
    pred = target + 0.1 * noise

    # Shards may be unequal, or empty, so none need be padded with repeated samples.
    mine = torch.arange(len(target))[dist.get_rank() :: dist.get_world_size()]
    acc = cm.Accumulator(cm.nmse_db)
    for batch in mine.split(16):
        acc.update(pred[batch], target[batch])
    result = sync(acc).compute()
    if dist.get_rank() == 0:
        print(f"all ranks {result:.4f} dB, one call {cm.nmse_db(pred, target):.4f} dB")
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
