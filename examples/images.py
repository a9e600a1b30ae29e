"""Takes a batch of images through a cast, a transform, a mask and a gradient, beside torch."""

import statistics
import time
from collections.abc import Callable

import torch
from tabulate import tabulate
from torch import Tensor
from torch.nn import functional

import strictops


def milliseconds(step: Callable[[], Tensor]) -> float:
    began = time.perf_counter()
    if step().is_cuda:
        torch.cuda.synchronize()
    return 1e3 * (time.perf_counter() - began)


def main() -> None:
    device = strictops.best_device()
    torch.manual_seed(0)
    images = torch.randint(256, (64, 224, 224, 3), dtype=torch.uint8)
    table = []

    def step(name: str, ours: Callable[[], Tensor], theirs: Callable[[], Tensor]) -> Tensor:
        # In turn, or whichever ran first would pay for the pages that the other then reuses.
        rounds = [(milliseconds(ours), milliseconds(theirs)) for _ in range(21)]
        our_time, their_time = map(statistics.median, zip(*rounds, strict=True))
        result, other = ours(), theirs()
        differing = strictops.count_if(result, "ne", other).item() / result.numel()
        table.append([name, our_time, their_time, f"{differing:.1%}"])
        return result

    # One call changes the dtype, the layout and the device.
    planar, dense = images.permute(0, 3, 1, 2), torch.contiguous_format
    pixels = step(
        "uint8 NHWC to bfloat16 NCHW",
        lambda: strictops.convert(planar, torch.bfloat16, device=device, memory_format=dense),
        lambda: planar.to(device).to(torch.bfloat16, memory_format=dense),
    )
    x = strictops.affine(pixels, 1 / 16, -8).requires_grad_()
    y = step("gelu", lambda: strictops.gelu(x), lambda: functional.gelu(x))
    step("mask of gelu < 0", lambda: strictops.lt(y, 0), lambda: y < 0)
    their_y, ones = functional.gelu(x), torch.ones_like(y)
    step(
        "gradient of gelu",
        lambda: torch.autograd.grad(y, x, ones, retain_graph=True)[0],
        lambda: torch.autograd.grad(their_y, x, ones, retain_graph=True)[0],
    )
    print(f"{len(images)} images of 224 × 224 on {device}\n")
    print(
        tabulate(
            table, ["step", "strictops, ms", "torch, ms", "answers that differ"], floatfmt=".2f"
        )
    )

    # Φ(x) = erfc(−x/√2) / 2 does not cancel in the tail, so in float64 it shows who is right.
    tail = torch.tensor([-7.0, -5.5, -4.0, 1.0], dtype=torch.bfloat16, device=device)
    true = tail.double() * torch.erfc(-tail.double() / 2**0.5) / 2
    columns = {
        "x": tail,
        "strictops": strictops.gelu(tail),
        "torch": functional.gelu(tail),
        "true gelu": true,
    }
    print()
    print(
        tabulate(
            {name: values.tolist() for name, values in columns.items()}, "keys", floatfmt=".4g"
        )
    )


if __name__ == "__main__":
    main()
