"""One function's sweep: its state, and how a range of inputs advances it."""

import json
import math
import struct
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TypeAlias

import numpy as np
import torch
from numpy.typing import NDArray

from tools import reference
from tools.sweep import checker

INPUTS = 1 << 32
RECORD = Path(__file__).with_name("record.json")
# A sweep gives up after this many wrong results, as each costs a call of MPFR.
WRONG_LIMIT = 2000
_HARDEST_KEPT = 16
_NAN = 0x7FC00000

Op: TypeAlias = Callable[..., object]  # called as op(x, out=y)


def from_bits(bits: int) -> float:
    return float(struct.unpack("f", struct.pack("I", bits))[0])


def right_bits(name: str, bits: int) -> int:
    """The correct float32 result, by MPFR."""
    value = reference.rounded(name, from_bits(bits), "float32")
    return _NAN if math.isnan(value) else int(struct.unpack("I", struct.pack("f", value))[0])


def run(
    op: Op, start: int, stop: int, device: str
) -> Iterator[tuple[NDArray[np.uint32], NDArray[np.uint32]]]:
    """The bits of inputs and results, in chunks: cache-sized on a CPU, launch-sized on a GPU."""
    size = min(stop - start, 1 << 16 if device == "cpu" else 1 << 22)
    if (stop - start) % size:
        raise ValueError(f"the range of {stop - start} inputs is not whole chunks of {size}")
    bits = np.arange(start, start + size, dtype=np.uint32)
    x = torch.from_numpy(bits.view(np.float32))
    out = torch.empty_like(x, device=device)
    for _ in range(start, stop, size):
        op(x.to(device), out=out)
        yield bits, out.cpu().numpy().view(np.uint32)
        bits += np.uint32(size)


@dataclass
class Sweep:
    """What is known so far. Inputs and results are the bits of float32 values."""

    name: str
    checked: int = 0
    by_mpfr: int = 0
    digest: int = 0
    # [input, result, right result]
    wrong: list[list[int]] = field(default_factory=list)
    # (ULPs from a tie, input), nearest first, one to a binade; exact ties count as nearest
    hardest: list[tuple[float, int]] = field(default_factory=list)

    @property
    def proved(self) -> bool:
        return self.checked == INPUTS and not self.wrong

    def check(self, op: Op, start: int, stop: int, device: str) -> None:
        """Judge the inputs from `start` to `stop`, or until too many results are wrong."""
        for x, results in run(op, start, stop, device):
            for place in checker.find_doubts(self.name, x, results):
                self._ask_mpfr(int(x[place]), int(results[place]))
                if len(self.wrong) >= WRONG_LIMIT:
                    return
            self.digest = (self.digest + checker.digest(x, results)) % 2**64
            self.checked += x.size

    def _ask_mpfr(self, bits: int, result: int) -> None:
        self.by_mpfr += 1
        right = right_bits(self.name, bits)
        if result != right:
            self.wrong.append([bits, result, right])
        # Systematic near-ties would crowd out the rest, so each binade gets one place.
        distance = reference.tie_distance(self.name, from_bits(bits), "float32")
        if distance < 2**-10:
            ranked = sorted([*self.hardest, (distance, bits)], reverse=True)
            by_binade = {entry[1] >> 23: entry for entry in ranked}
            self.hardest = sorted(by_binade.values())

    def summary(self) -> dict[str, object]:
        """This sweep's entry in the record."""
        # Tiny and huge inputs repeat one near-tie in binade after binade: keep it once.
        by_fraction = {bits & 0x7FFFFF: (gap, bits) for gap, bits in reversed(self.hardest)}
        hardest = sorted(by_fraction.values())[:_HARDEST_KEPT]
        return {
            "checked": self.checked,
            "wrong": len(self.wrong),
            "by_mpfr": self.by_mpfr,
            "digest": f"{self.digest:016x}",
            "hardest": " ".join(f"{bits:08x}" for _, bits in hardest),
        }

    def save(self, path: Path) -> None:
        draft = path.with_suffix(".draft")
        draft.write_text(json.dumps(asdict(self)))
        draft.replace(path)

    @classmethod
    def load(cls, path: Path) -> "Sweep":
        sweep = cls(**json.loads(path.read_text()))
        sweep.hardest = [(distance, bits) for distance, bits in sweep.hardest]
        return sweep
