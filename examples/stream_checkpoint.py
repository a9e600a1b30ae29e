"""Streams a safetensors checkpoint to the best device as bfloat16.

    python examples/stream_checkpoint.py distilbert/distilgpt2

The file is memory-mapped and converted on the way, so a float32 checkpoint sends half its bytes,
and the device never holds a float32 copy.
"""

import argparse
import time

import torch
from checkpoints import find_safetensors
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor
from tqdm import tqdm

import strictops


def megabytes(state: dict[str, Tensor]) -> float:
    return sum(tensor.nbytes for tensor in state.values()) / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description="Streams a checkpoint to a device as bfloat16.")
    parser.add_argument("checkpoint", help="a .safetensors file, a folder, or a Hugging Face name")
    parser.add_argument("--device", type=torch.device, default=strictops.best_device())
    options = parser.parse_args()
    files = find_safetensors(options.checkpoint)

    mapped: dict[str, Tensor] = {}
    state: dict[str, Tensor] = {}
    began = time.perf_counter()
    for file in tqdm(files, unit="file", disable=None):
        try:
            shard = load_file(file)
        except SafetensorError as error:
            raise SystemExit(f"{file} is not a safetensors file: {error}") from None
        # Small tensors share transfers, large ones go in chunks, and integers keep their dtype.
        state |= strictops.convert_many(shard, torch.bfloat16, device=options.device)
        mapped |= shard
    seconds = time.perf_counter() - began
    print(
        f"{len(state)} tensors, {megabytes(mapped):,.0f} MB on disk, {megabytes(state):,.0f} MB on "
        f"{options.device}, in {seconds:.2f} s"
    )

    # From float32 torch rounds once too, so the two must agree.
    compared = [name for name, tensor in mapped.items() if tensor.dtype == torch.float32]
    agreeing = sum(
        torch.allclose(state[name].cpu(), mapped[name].bfloat16(), 0, 0, equal_nan=True)
        for name in compared
    )
    print(f"{agreeing} of {len(compared)} float32 tensors have the values that torch gives")


if __name__ == "__main__":
    main()
