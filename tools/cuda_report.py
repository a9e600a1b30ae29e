"""Registers, spills and access widths of the compiled CUDA kernels. It needs no GPU.

Run `python -m tools.cuda_report` after a build, with cuobjdump, nvdisasm and c++filt on PATH.
"""

import argparse
import re
import statistics
import subprocess
from dataclasses import dataclass
from pathlib import Path

from tabulate import tabulate

LIBRARY = Path(__file__).resolve().parent.parent / "ops/strictops/lib/kernels_cuda.so"

# By the first pattern that a kernel's name matches.
FAMILIES = {
    "casts and copies": r"elementwise_kernel.*(PackConverter|KeepBits)",
    "transposes": r"transpose_kernel",
    "masks": r"elementwise_kernel.*MaskSink",
    "counts and packing": r"digest_kernel",
    "`mismatch`": r"mismatch_kernel",
    "16-bit transforms": r"LookUp|TimesSlope|Formula<.*Float16>",
    "float32 transforms": r"Formula<.*, float>",
    "float64 transforms": r"Formula<.*, double>",
    "second derivatives": r"SecondOrder",
    "others": r"",
}
_BYTES = {"128": 16, "64": 8, "U16": 2, "S16": 2, "U8": 1, "S8": 1}


@dataclass(frozen=True)
class Kernel:
    name: str
    registers: int
    stack_bytes: int
    widest_load: int
    widest_store: int


def _output(*command: str, given: str | None = None) -> str:
    return subprocess.run(command, input=given, capture_output=True, text=True, check=True).stdout


def _widest(opcodes: str, code: str) -> int:
    suffixes = set(re.findall(rf"\b(?:{opcodes})((?:\.\w+)+) ", code))
    return max(
        (next((_BYTES[s] for s in each.split(".") if s in _BYTES), 4) for each in suffixes),
        default=0,
    )


def kernels(library: Path, architecture: str) -> list[Kernel]:
    dump = ("cuobjdump", "-arch", architecture)
    usage = re.findall(
        r"Function (\S+):\s+REG:(\d+) STACK:(\d+)", _output(*dump, "-res-usage", str(library))
    )
    parts = re.split(r"Function : (\S+)", _output(*dump, "-sass", str(library)))
    code = dict(zip(parts[1::2], parts[2::2], strict=True))
    names = _output("c++filt", given="\n".join(symbol for symbol, _, _ in usage)).splitlines()
    return [
        Kernel(
            name,
            int(registers),
            int(stack),
            _widest("LDG|LD", code[symbol]),
            _widest("STG|ST", code[symbol]),
        )
        for name, (symbol, registers, stack) in zip(names, usage, strict=True)
    ]


def table(found: list[Kernel]) -> str:
    families: dict[str, list[Kernel]] = {family: [] for family in FAMILIES}
    for kernel in found:
        family = next(f for f, pattern in FAMILIES.items() if re.search(pattern, kernel.name))
        families[family].append(kernel)
    rows = []
    for family, members in families.items():
        registers = [kernel.registers for kernel in members]
        stacks = [kernel.stack_bytes for kernel in members if kernel.stack_bytes]
        rows.append(
            [
                family,
                len(members),
                f"{statistics.median_low(registers)}, {max(registers)}",
                f"{len(stacks)}, of at most {max(stacks)} bytes" if stacks else "none",
                sum(max(kernel.widest_load, kernel.widest_store) == 16 for kernel in members),
            ]
        )
    headers = ["kernels", "count", "registers, median and most", "stack frames", "16 bytes wide"]
    return tabulate(rows, headers, tablefmt="github")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--arch", default="sm_90")
    parser.add_argument("--each", action="store_true", help="also list every kernel")
    options = parser.parse_args()
    found = kernels(LIBRARY, options.arch)
    if options.each:
        print(tabulate(map(vars, found), "keys", tablefmt="tsv"), end="\n\n")
    print(table(found))


if __name__ == "__main__":
    main()
