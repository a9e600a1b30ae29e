"""Looks for cliffs: times many drawn layouts beside torch eager, and lists those that lose."""

import argparse
import random
import statistics
from collections.abc import Callable
from dataclasses import replace
from itertools import product
from typing import Any

import torch
from tabulate import tabulate
from torch import Tensor
from tqdm import tqdm

import strictops
from strictops.bench import heap
from strictops.bench.data import blank, name_of, normal
from strictops.bench.measure import measure
from strictops.bench.row import Row, Setup, Work, bytes_of
from strictops.bench.rows.copies import copy_work
from strictops.bench.rows.random_layouts import DTYPES, WORKS, compare_work, draw_layout, draw_row

MEGABYTES = (4, 8, 16, 24, 32, 48, 64, 96)
CAST_DTYPES = (*DTYPES, torch.float16, torch.int32, torch.int64)
WIDTHS = (8, 16, 24, 48, 64, 80, 128, 200, 512)
STEPS = [pair for pair in product(range(1, 6), repeat=2) if pair != (1, 1)]
LOSING = 0.9

Case = tuple[str, Callable[[Setup], Work]]


def like_the_benchmark(generator: random.Random) -> Case:
    row = draw_row(generator, *generator.choice(WORKS))
    return row.name, row.make


def cast_from_a_layout(generator: random.Random) -> Case:
    layout, (source, target) = draw_layout(generator), generator.sample(CAST_DTYPES, 2)

    def make(setup: Setup) -> Work:
        src = layout.tensor(setup.count(source, target), source, setup.device)
        return copy_work(setup, blank(src.shape, target, setup.device), src)

    return f"{name_of(source)} to {name_of(target)}, {layout}", make


def cast_into_a_step(generator: random.Random) -> Case:
    layout = replace(draw_layout(generator), broadcast=None, step=generator.randint(2, 4))
    target = generator.choice(DTYPES)

    def make(setup: Setup) -> Work:
        dst = layout.tensor(setup.count(torch.float32, target), target, setup.device)
        return copy_work(setup, dst, normal(dst.shape, torch.float32, setup.device))

    return f"{name_of(target)}, {layout}", make


def cast_with_steps(generator: random.Random) -> Case:
    source, target = generator.choices(CAST_DTYPES, k=2)
    read, written = generator.choice(STEPS)

    def make(setup: Setup) -> Work:
        count = setup.count(*[source] * read, *[target] * written)
        dst = blank(count * written, target, setup.device)[::written]
        return copy_work(setup, dst, normal(count * read, source, setup.device)[::read])

    return f"{name_of(source)} step {read} to {name_of(target)} step {written}", make


def short_rows(generator: random.Random) -> Case:
    source, target = generator.choices(CAST_DTYPES, k=2)
    width, heads = generator.choice(WIDTHS), generator.choice((3, 12, 40))
    # Of a tensor with twice the elements, in rows of `width`.
    views: dict[str, Callable[[Tensor], Tensor]] = {
        "column slice": lambda x: x.view(-1, 2 * width)[:, :width],
        "broadcast row": lambda x: x[0].expand(len(x) // 2, -1),
        "broadcast column": lambda x: x.view(-1, 1)[: len(x) // 2].expand(-1, width),
        f"{heads} heads merged": lambda x: x.view(2, heads, -1, width)[0].transpose(0, 1),
        f"{heads} heads split": lambda x: x.view(2, -1, heads, width)[0].transpose(0, 1),
    }
    name = generator.choice(list(views))

    def make(setup: Setup) -> Work:
        rows = setup.count(source, target) // (heads * width) * heads
        src = views[name](normal((2 * rows, width), source, setup.device))
        return copy_work(setup, blank(src.shape, target, setup.device), src)

    return f"{name_of(source)} to {name_of(target)}, {name}, rows of {width}", make


def two_permutations(generator: random.Random) -> Case:
    layout, dtype = draw_layout(generator), generator.choice(DTYPES)
    order = generator.sample(range(len(layout.sizes)), len(layout.sizes))
    step = generator.choice((1, 1, 2, 3))

    def make(setup: Setup) -> Work:
        y = layout.tensor(setup.count(dtype, dtype, torch.bool), dtype, setup.device)
        stored = normal(y.numel() * step, dtype, setup.device)[::step]
        x = stored.view(y.permute(order).shape).movedim(tuple(range(y.ndim)), tuple(order))
        return compare_work(setup, x, y)

    return f"{name_of(dtype)}, {layout}, against {''.join(map(str, order))} step {step}", make


# Each takes (module, x, y, out), where the module is torch or strictops.
MASKS: dict[str, Callable[[Any, Tensor, Tensor, Tensor], Tensor]] = {
    "x < 1": lambda module, x, y, out: module.lt(x, 1, out=out),
    "x < y": lambda module, x, y, out: module.lt(x, y, out=out),
    "x < row": lambda module, x, y, out: module.lt(x, y[0], out=out),
    "logical_and": lambda module, x, y, out: module.logical_and(x, y, out=out),
}


def masks_of_slices(generator: random.Random) -> Case:
    name, dtype = generator.choice(list(MASKS)), generator.choice(CAST_DTYPES)
    op, target = MASKS[name], generator.choice((torch.bool, dtype))
    width, step = generator.choice(WIDTHS), generator.choice((1, 1, 2, 3))
    pitch = width * (2 if step == 1 else step)

    def make(setup: Setup) -> Work:
        rows = setup.count(dtype, dtype, target) // width
        x, y = normal((2, rows, pitch), dtype, setup.device)[..., : width * step : step]
        out = blank(x.shape, target, setup.device)
        return Work(
            ours=lambda: op(strictops, x, y, out),
            peers={"torch": lambda: op(torch, x, y, out)},
            check=lambda: torch.equal(out, op(torch, x, y, torch.empty_like(out))),
            moved_bytes=bytes_of(x, y, out),
        )

    view = f"rows of {width}" if step == 1 else f"step {step}"
    return f"{name}, {name_of(dtype)} to {name_of(target)}, {view}", make


KINDS = {
    "random layouts": like_the_benchmark,
    "casts from a random layout": cast_from_a_layout,
    "casts of short rows": short_rows,
    "x < y, each permuted": two_permutations,
    "casts into a permuted step": cast_into_a_step,
    "casts from or to a step": cast_with_steps,
    "masks of slices and steps": masks_of_slices,
}


def speedup(row: Row, setup: Setup, repeats: int) -> float:
    result = measure(row, setup, repeats)
    if not result.correct:
        raise SystemExit(f"wrong result: {row.group}: {row.name}")
    return result.peer_seconds["torch"] / result.seconds


def survey(kind: str, seed: int, cases: int, device: torch.device) -> list[tuple[float, str]]:
    generator = random.Random(f"{kind} {seed}")
    found = []
    for _ in tqdm(range(cases), desc=kind, unit="case", disable=None):
        row, size = Row(kind, *KINDS[kind](generator)), generator.choice(MEGABYTES)
        setup = Setup(device, size << 20, ["torch"])
        ratio = speedup(row, setup, repeats=3)
        if ratio < LOSING:  # Among hundreds of quick samples, noise alone makes some losers.
            ratio = speedup(row, setup, repeats=9)
        found.append((ratio, f"{row.name}, {size} MiB"))
    return sorted(found)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tools.survey", description=__doc__)
    add = parser.add_argument
    add("--kinds", nargs="+", choices=KINDS, default=list(KINDS), metavar="KIND")
    add("--cases", type=int, default=300, help="of each kind")
    add("--seed", type=int, default=0)
    add("--device", type=torch.device, default=torch.device("cpu"))
    options = parser.parse_args()
    if options.cases < 1:
        parser.error("--cases must be at least 1")
    heap.keep_pages()
    summary, losers = [], []
    for kind in options.kinds:
        found = survey(kind, options.seed, options.cases, options.device)
        losing = [[kind, name, f"{ratio:.2f}×"] for ratio, name in found if ratio < LOSING]
        mean = statistics.geometric_mean(ratio for ratio, _ in found)
        summary.append([kind, len(found), f"{mean:.2f}×", len(losing), f"{found[0][0]:.2f}×"])
        losers += losing
    print(tabulate(summary, ["work", "cases", "mean", f"under {LOSING}×", "worst"], "github"))
    print("", tabulate(losers, ["work", "case", "vs torch"], "github"), sep="\n")


if __name__ == "__main__":
    main()
