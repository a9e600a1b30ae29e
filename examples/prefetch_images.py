"""Prefetches image batches while the device computes on the one before.

    python examples/prefetch_images.py

Batches of uint8 NHWC pixels, in ordinary memory as a decoder leaves them, arrive as bfloat16 NCHW.
Only the bytes cross the link: a GPU widens and transposes them.
"""

import argparse
import time
from collections.abc import Iterable, Iterator

import torch
from torch import Tensor
from tqdm import tqdm

import strictops


def start(pixels: Tensor, device: torch.device) -> strictops.Transfer:
    planes = pixels.permute(0, 3, 1, 2)
    batch = torch.empty(planes.shape, dtype=torch.bfloat16, device=device)
    return strictops.copy_async(batch, planes)


def prefetched(batches: Iterable[Tensor], device: torch.device) -> Iterator[Tensor]:
    """Keeps one batch on its way. The loader must not reuse a batch's memory."""
    # Waiting with the stream lets the host run on. On a CPU, the host itself waits.
    stream = torch.cuda.current_stream(device) if device.type == "cuda" else None
    arriving = None
    for pixels in batches:
        previous, arriving = arriving, start(pixels, device)
        if previous is not None:
            yield previous.wait(stream)
    if arriving is not None:
        yield arriving.wait(stream)


def one_by_one(batches: Iterable[Tensor], device: torch.device) -> Iterator[Tensor]:
    for pixels in batches:
        planes = pixels.permute(0, 3, 1, 2)
        yield planes.to(device).to(torch.bfloat16, memory_format=torch.contiguous_format)


def main() -> None:
    parser = argparse.ArgumentParser(description="Prefetches image batches with copy_async.")
    parser.add_argument("--device", type=torch.device, default=strictops.best_device())
    parser.add_argument("--batches", type=int, default=20)
    options = parser.parse_args()
    if options.batches < 1:
        parser.error("--batches must be at least 1")
    device = options.device

    torch.manual_seed(0)
    size = 128 if device.type == "cuda" else 8
    loader = torch.randint(256, (options.batches, size, 224, 224, 3), dtype=torch.uint8)
    model = torch.nn.Sequential(
        torch.nn.Conv2d(3, 64, kernel_size=16, stride=16),
        torch.nn.GELU(),
        torch.nn.AdaptiveAvgPool2d(1),
    ).to(device)

    outputs = []
    with torch.no_grad():
        for name, feed in (("torch, one by one", one_by_one), ("copy_async", prefetched)):
            model(next(feed(loader, device)).float()).cpu()  # Warms up.
            began = time.perf_counter()
            batches = tqdm(feed(loader, device), name, len(loader), leave=False, disable=None)
            outputs.append(torch.cat([model(batch.float() / 255) for batch in batches]).cpu())
            rate = len(outputs[-1]) / (time.perf_counter() - began)
            print(f"{name}: {rate:,.0f} images a second on {device}")
    print("same outputs:", torch.equal(*outputs))


if __name__ == "__main__":
    main()
