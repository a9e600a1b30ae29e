"""The benchmark's command line."""

import argparse
import dataclasses
import importlib
import importlib.util
import json
import pkgutil
import re
import warnings
from pathlib import Path

import torch
from tqdm import tqdm

import strictops

from . import heap, report, rows
from .measure import measure
from .row import Row, Setup

_PEERS = ("torch", "compile", "numpy", "cupy")


def all_rows() -> list[Row]:
    return [
        row
        for module in pkgutil.iter_modules(rows.__path__, f"{rows.__name__}.")
        for row in importlib.import_module(module.name).rows()
    ]


def _positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def _parser() -> argparse.ArgumentParser:
    installed = [peer for peer in _PEERS if peer == "compile" or importlib.util.find_spec(peer)]
    parser = argparse.ArgumentParser(
        prog="python -m strictops.bench",
        description="Times strictops, its peers and a plain copy on the same tensors.",
    )
    add = parser.add_argument
    add("--device", help="cpu, cuda or cuda:N; by default the GPU if there is one")
    add("--all", action="store_true", help="every row, instead of a sample")
    add("--filter", metavar="REGEX", help="every row whose 'group: name' has a match")
    add("--peers", nargs="*", choices=installed, default=installed, help="by default all")
    add("--megabytes", type=_positive, default=256, help="the working set of a large row")
    add("--repeats", type=_positive, default=5)
    add("--json", type=Path, metavar="FILE", help="also write the results here")
    add("--plot", type=Path, metavar="FILE", help="also draw them here; needs matplotlib")
    return parser


def _describe(device: torch.device) -> str:
    build = strictops.info()
    if device.type == "cuda":
        hardware = torch.cuda.get_device_name(device)
    else:
        hardware = f"CPU, {build.instruction_set}, {torch.get_num_threads()} threads"
    return f"strictops {build.version}, torch {build.torch_version}, {hardware}"


def main(argv: list[str]) -> int:
    parser = _parser()
    options = parser.parse_args(argv)
    try:
        device = torch.device(options.device or strictops.best_device())
        pattern = re.compile(options.filter or "")
        strictops.convert(torch.zeros(1), device=device)
    except (AssertionError, RuntimeError, ValueError, re.error) as error:
        parser.error(str(error).splitlines()[0])
    for path in filter(None, (options.json, options.plot)):
        if not path.parent.is_dir():
            parser.error(f"there is no folder {path.parent}")
    if options.plot and not importlib.util.find_spec("matplotlib"):
        parser.error("--plot needs matplotlib: install the extra `plot`")
    chosen = [
        row
        for row in all_rows()
        if (options.all or options.filter or row.in_sample)
        and pattern.search(f"{row.group}: {row.name}")
        and (device.type == "cuda" or not row.needs_gpu)
    ]
    if not chosen:
        parser.error(f"no row for {device} matches {options.filter!r}")
    if device.type == "cuda" and device.index is not None:
        torch.cuda.set_device(device)

    heap.keep_pages()
    warnings.filterwarnings("ignore", "(overflow|invalid value) encountered")  # NumPy, on NaNs.
    setup = Setup(device, options.megabytes << 20, options.peers)
    results = [
        measure(row, setup, options.repeats) for row in tqdm(chosen, unit="row", disable=None)
    ]

    title = _describe(device)
    print(title, report.row_table(results), report.group_table(results), sep="\n\n")
    if options.json:
        record = {"setup": title, "rows": [dataclasses.asdict(result) for result in results]}
        options.json.write_text(json.dumps(record, indent=1) + "\n")
    if options.plot:
        report.plot(results, title, options.plot)
    return 0 if all(result.correct for result in results) else 1
