"""strictops on tensors that are sharded over several processes.

torchrun --nproc-per-node 2 examples/sharded.py
"""

import os

import torch
import torch.distributed as dist
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.tensor import DTensor, Shard, distribute_tensor

import strictops


def say(text: str) -> None:
    if dist.get_rank() == 0:
        print(text)


def main() -> None:
    gpus = torch.cuda.device_count() if "cuda" in strictops.info().backends else 0
    device = "cuda" if gpus >= int(os.environ["LOCAL_WORLD_SIZE"]) else "cpu"
    dist.init_process_group("nccl" if device == "cuda" else "gloo")
    mesh = init_device_mesh(device, (dist.get_world_size(),))

    torch.manual_seed(0)
    whole = torch.randn(1001, 256) * 2
    whole[1000, 7] = 1e6  # It lies on the last rank, and is too large for float16.
    x = distribute_tensor(whole, mesh, [Shard(0)]).requires_grad_()

    # Each rank works on its own rows, forward and backward.
    y = strictops.gelu(x)
    y.sum().backward()
    assert isinstance(y, DTensor) and isinstance(x.grad, DTensor)
    say(f"gelu: {y.placements}, with {y.to_local().shape[0]} of {y.shape[0]} rows on rank 0")
    say(f"its gradient: {x.grad.placements}")

    # Counts and verdicts are over all ranks, and every rank gets the same one.
    half = strictops.convert(y.detach(), torch.float16)
    say(f"overflowed in float16: {strictops.count_if(half, 'is_inf').item()}")
    say(f"float16 against float32: {strictops.mismatch(half, y.detach(), rtol=1e-3, atol=1e-7)}")

    # However the work is divided, the bits are those of one process.
    same = strictops.equal(y.full_tensor(), strictops.gelu(whole).to(device), bitwise=True)
    say(f"the same bits as in one process: {same}")
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
