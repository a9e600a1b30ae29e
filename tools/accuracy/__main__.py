"""Print each transform's worst error in each dtype, beside torch's, as a Markdown table.

It tries every 16-bit input, and a sample of float32 and float64. It exits with 1, and names the
input, if strictops exceeds a bound.
"""

import argparse
import math
import sys
from pathlib import Path

import numpy as np
import torch
from tabulate import tabulate
from tqdm import tqdm

import strictops
from tools import reference
from tools.accuracy.inputs import every_value, parameter_sets, sample
from tools.accuracy.peers import PEERS
from tools.accuracy.plot import plot
from tools.accuracy.truth import Truth, bound, name_of

_DTYPES = (torch.float16, torch.bfloat16, torch.float32, torch.float64)
# A float64 enclosure places a narrow dtype's true value this well, in ULPs.
_RESOLUTION = 1e-4


def _show(error: float) -> str:
    if math.isinf(error):
        return "NaN"
    return f"{error:.2f}" if error < 10 else f"{error:.0f}" if error < 1e4 else f"{error:.0e}"


def _measure(name: str, dtype: torch.dtype, count: int, device: str) -> tuple[str, bool]:
    """One cell of the table, and whether the bound holds."""
    ours, theirs, holds = 0.0, "", True
    calls = parameter_sets(name)
    for params in calls:
        share = -(-count // len(calls))
        x = every_value(dtype) if dtype.itemsize == 2 else sample(name, params, dtype, share)
        truth = Truth.of(name, x, params)
        errors = truth.errors(getattr(strictops, name)(x.to(device), *params))
        worst = int(errors.argmax())
        ours = max(ours, errors[worst])
        if errors[worst] > bound(name, dtype) + (dtype != torch.float64) * _RESOLUTION:
            holds = False
            call = ", ".join([float(x[worst]).hex(), *map(repr, params)])
            tqdm.write(f"{name}({call}) in {dtype} is {errors[worst]:.4g} ULP off", sys.stderr)
        if name in PEERS:
            counted = x.isfinite().numpy() & np.isfinite(truth.nearest)
            theirs = " / " + _show(truth.errors(PEERS[name](x.to(device)))[counted].max())
    return _show(ours) + theirs, holds


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser("python -m tools.accuracy", description=__doc__)
    parser.add_argument("names", nargs="*", help="default: all 58")
    parser.add_argument("--count", type=int, default=1_000_000, help="inputs in each sample")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--plot", type=Path, help="only draw the plot, into this file")
    args = parser.parse_args(argv)
    if unknown := [name for name in args.names if name not in reference.NAMES]:
        parser.error(f"no transform {', '.join(unknown)}; choose from {', '.join(reference.NAMES)}")
    if args.count < 1:
        parser.error(f"--count must be at least 1, got {args.count}")

    torch.set_num_threads(1)
    if args.plot:
        plot(args.plot, args.device)
        return 0
    rows, failed = [], False
    for name in tqdm(args.names or sorted(reference.NAMES), disable=None):
        cells = [_measure(name, dtype, args.count, args.device) for dtype in _DTYPES]
        rows.append([f"`{name}`", *(text for text, _ in cells)])
        failed |= not all(holds for _, holds in cells)
    print(tabulate(rows, ["function", *map(name_of, _DTYPES)], "github", disable_numparse=True))
    return int(failed)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
