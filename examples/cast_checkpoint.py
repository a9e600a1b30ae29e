"""Casts a checkpoint to bfloat16 and float8, and reports per tensor what overflows or vanishes."""

import argparse

import torch
from checkpoints import find_safetensors
from safetensors import SafetensorError, safe_open
from tabulate import tabulate
from torch import Tensor
from tqdm import tqdm

import strictops

TARGETS = {"bfloat16": torch.bfloat16, "e4m3": torch.float8_e4m3fn, "e5m2": torch.float8_e5m2}


def losses(weights: Tensor, dtype: torch.dtype) -> tuple[int, int]:
    """How many finite values lie past the dtype's range, and how many others become zero."""
    cast = strictops.convert(weights, dtype)
    too_large = strictops.count_if(weights, "abs_gt", torch.finfo(dtype).max)
    overflowed = too_large - strictops.count_if(weights, "is_inf")
    vanished = strictops.count_if(cast, "eq", 0) - strictops.count_if(weights, "eq", 0)
    return int(overflowed), int(vanished)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "checkpoint",
        nargs="?",
        default="distilbert/distilgpt2",
        help="a .safetensors file, a folder of them, or a name on Hugging Face",
    )
    checkpoint = parser.parse_args().checkpoint
    try:
        files = [safe_open(path, "pt") for path in find_safetensors(checkpoint)]
    except (SafetensorError, OSError) as error:
        raise SystemExit(f"cannot read {checkpoint}: {error}") from None

    device = strictops.best_device()
    names, counts = [], []
    tensors = [(file, name) for file in files for name in file.offset_keys()]
    for file, name in tqdm(tensors, unit="tensor"):
        weights = file.get_tensor(name)
        if weights.is_floating_point():
            weights = strictops.convert(weights, device=device)
            names.append(repr(name)[1:-1])
            counts.append(
                [
                    weights.numel(),
                    *(n for dtype in TARGETS.values() for n in losses(weights, dtype)),
                ]
            )

    table = [[name, *row] for name, row in zip(names, counts, strict=True)]
    table.append(["total", *map(sum, zip(*counts, strict=True))])
    kinds = [f"{target}\n{kind}" for target in TARGETS for kind in ("overflowed", "vanished")]
    print(tabulate(table, ["tensor", "values", *kinds], intfmt=","))


if __name__ == "__main__":
    main()
