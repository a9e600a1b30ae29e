"""python -m strictops diff: compares two checkpoints, tensor by tensor."""

import argparse
import sys
from pathlib import Path

import torch

from .checkpoints import Checkpoint, Trouble
from .compare import Criteria, compare_checkpoints
from .report import as_json, as_text, printable

SAME, DIFFERENT, TROUBLE = 0, 1, 2


def _tolerance(text: str) -> float:
    if not float(text) >= 0:
        raise argparse.ArgumentTypeError(f"{text} is negative or NaN")
    return float(text)


def _parse(argv: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python -m strictops diff",
        description="Compares two checkpoints, tensor by tensor. Each is a safetensors file, "
        "a folder of them, or a file from torch.save.",
        epilog="The exit status is 0 if they agree, 1 if they differ, and 2 for trouble.",
    )
    add = parser.add_argument
    add("a", metavar="A", type=Path, help="the checkpoint under test")
    add("b", metavar="B", type=Path, help="the reference: relative errors and ULPs are taken at B")
    add("--rtol", type=_tolerance, default=0.0, help="relative tolerance (default: 0)")
    add("--atol", type=_tolerance, default=0.0, help="absolute tolerance (default: 0)")
    add("--bitwise", action="store_true", help="require the same dtypes and the same bits")
    add("--device", default="cpu", help="where to compare, such as cuda:0 (default: cpu)")
    add("--json", action="store_true", help="print every entry as JSON, in place of the table")
    add("--plot", type=Path, metavar="FILE", help="draw the error by tensor and the ULP histogram")
    arguments = parser.parse_args(argv)
    if arguments.bitwise and (arguments.rtol or arguments.atol):
        parser.error("--bitwise allows no --rtol or --atol")
    return arguments


def _usable_device(name: str) -> torch.device:
    gpus = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    usable = ["cpu", *(["cuda"] if gpus else []), *gpus]
    if name not in usable:
        raise Trouble(f"--device is {name}; expected one of {', '.join(usable)}")
    return torch.device(name)


def _run(arguments: argparse.Namespace) -> int:
    criteria = Criteria(
        arguments.rtol, arguments.atol, arguments.bitwise, _usable_device(arguments.device)
    )
    if arguments.plot:
        from . import plot

        plot.check_destination(arguments.plot)
    entries = compare_checkpoints(Checkpoint(arguments.a), Checkpoint(arguments.b), criteria)
    text = as_json(entries, criteria) if arguments.json else as_text(entries)
    encoding = sys.stdout.encoding or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding), flush=True)
    if arguments.plot:
        plot.draw(entries, arguments.plot)
    for entry in entries:
        if entry.status == "not compared":
            raise Trouble(f"{entry.name} was not compared: only dense tensors with data can be")
    return SAME if all(entry.agrees for entry in entries) else DIFFERENT


def main(argv: list[str]) -> int:
    arguments = _parse(argv)
    try:
        return _run(arguments)
    except ModuleNotFoundError as error:
        extra = "plot" if error.name == "matplotlib" else "checkpoints"
        cause = f"{error.name} is not installed; run `pip install 'strictops[{extra}]'`"
    except Exception as error:
        # Whatever it is, a traceback's exit status of 1 would claim that the checkpoints differ.
        cause = str(error) if isinstance(error, Trouble) else f"{type(error).__name__}: {error}"
    print(f"strictops diff: {printable(cause)}", file=sys.stderr)
    return TROUBLE
