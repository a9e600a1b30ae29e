"""`python -m strictops verify`: does this machine give the same bits as every other?

Fixed inputs go through every transform, forward and backward, every cast and every comparison.
The hashes of the results are held to those in hashes.json.
"""

from __future__ import annotations

import argparse
import functools
import hashlib
import json
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Literal, NamedTuple

import torch
from torch import Tensor
from tqdm import tqdm

import strictops

HASHES = Path(__file__).with_name("hashes.json")

_SIDE = 256
_BITS = {1: torch.int8, 2: torch.int16, 4: torch.int32, 8: torch.int64}
_FRACTION_BITS = {torch.float16: 10, torch.bfloat16: 7, torch.float32: 23, torch.float64: 52}
_INTEGERS = (
    *(torch.uint8, torch.int8, torch.uint16, torch.int16),
    *(torch.uint32, torch.int32, torch.uint64, torch.int64),
)
_FLOATS = (torch.float8_e4m3fn, torch.float8_e5m2, *_FRACTION_BITS)
_DTYPES = (torch.bool, *_INTEGERS, *_FLOATS)

# The second set of each has a subnormal, which a flush-denormal mode would lose.
_PARAMETERS: dict[str, list[tuple[float, ...]]] = {
    "scaled_tanh": [(1.7159, 2 / 3), (1e300, 1e-310)],
    "affine": [(-3.0, 0.1), (1e-310, 5e-324)],
    "stabilize": [(0.3,), (1e-308,)],
    "set_range": [(-0.1, 2.5), (-1e-310, 1e-40)],
}
_NUMBERS = (0, -1, 200, 2**53 + 1, 0.1, 1e-40, -1e-310)

# Gives a tensor's bits, as a matrix of integers, another layout.
Arrange = Callable[[Tensor], Tensor]


class _Check(NamedTuple):
    label: str
    dtypes: tuple[torch.dtype, ...]
    run: Callable[..., Iterable[Tensor]]  # given one input of each of `dtypes`


def _name(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix("torch.")


def _noise(seed: str, size: int) -> Tensor:
    """Integers of `size` bytes, which depend on no random number generator."""
    data = hashlib.shake_128(seed.encode()).digest(_SIDE * _SIDE * size)
    return torch.frombuffer(bytearray(data), dtype=_BITS[size])


@functools.cache
def _input_bits(dtype: torch.dtype, position: int) -> Tensor:
    """The fixed input for one argument. No floating-point operation has a part in making it."""
    size, half = dtype.itemsize, _SIDE * _SIDE // 2
    bits, choice = _noise(f"bits {position}", size), _noise(f"choice {position}", size)
    if dtype == torch.bool:
        bits &= 1
    elif dtype in _INTEGERS:
        bits >>= choice & (8 * size - 1)  # every magnitude
    elif size == 2 and position == 0:
        bits = torch.arange(-half, half, dtype=torch.int16)  # every value
    elif size > 1:
        # Half keep any exponent, and half move to between 2^-8 and 2^8.
        fraction = _FRACTION_BITS[dtype]
        sign, infinity = -(1 << 8 * size - 1), (1 << 8 * size - 1) - (1 << fraction)
        one = infinity >> 1 & infinity
        exponents = one + (((choice & 15) - 8) << fraction)
        bits[half:] = (bits & ~infinity | exponents)[half:]
        bits[::8] &= -1 << fraction - 3  # short ones: integers, ties and kinks
        edges = [0, 1, (1 << fraction) - 1, 1 << fraction, one, infinity - 1, infinity]
        edges += [sign | edge for edge in edges]
        bits[position : position + len(edges)] = torch.tensor(edges, dtype=bits.dtype)
    return bits.view(_SIDE, _SIDE)


def _forward(name: str, x: Tensor) -> Iterator[Tensor]:
    for params in _PARAMETERS.get(name, [()]):
        yield getattr(strictops, name)(x, *params)


def _backward(name: str, x: Tensor, incoming: Tensor) -> Iterator[Tensor]:
    x = x.detach().requires_grad_()
    for result in _forward(name, x):
        yield from torch.autograd.grad(result, x, incoming)


def _convert(x: Tensor) -> Iterator[Tensor]:
    overflow: Literal["wrap", "saturate"]
    for dtype in _DTYPES:
        overflow = "wrap" if dtype in _INTEGERS else "saturate"
        yield strictops.convert(x, dtype)
        yield strictops.convert(x, dtype, overflow=overflow)
        if dtype in _INTEGERS:
            yield strictops.convert(x, dtype, rounding="nearest")


def _compare(x: Tensor, *others: Tensor) -> Iterator[Tensor]:
    # The rounded copies of x make the pairs that are equal or nearly so.
    rounded = [strictops.convert(x, other.dtype) for other in others]
    for y in (*others, *rounded, *_NUMBERS):
        for name in ("lt", "le", "gt", "ge", "eq", "ne", "eps_equal"):
            yield getattr(strictops, name)(x, y)


def _checks() -> Iterator[_Check]:
    for name in strictops.TRANSFORMS:
        for dtype in _FRACTION_BITS:
            label = f"{name} {_name(dtype)}"
            yield _Check(label, (dtype,), functools.partial(_forward, name))
            yield _Check(f"{label} backward", (dtype, dtype), functools.partial(_backward, name))
    for dtype in _DTYPES:
        yield _Check(f"convert {_name(dtype)}", (dtype,), _convert)
        yield _Check(f"compare {_name(dtype)}", (dtype, *_DTYPES), _compare)


def _hash(results: Iterable[Tensor]) -> str:
    digest = hashlib.sha256()
    for result in results:
        data, bits = bytearray(result.nbytes), _BITS[result.itemsize]
        torch.frombuffer(data, dtype=bits).view(result.shape).copy_(result.detach().view(bits))
        digest.update(data)
    return digest.hexdigest()[:16]


def hashes(
    device: str | torch.device, arrange: Arrange = Tensor.contiguous, *, progress: bool = False
) -> dict[str, str]:
    """The hash of each check's results on `device`."""

    @functools.cache
    def placed(dtype: torch.dtype, position: int) -> Tensor:
        return arrange(_input_bits(dtype, position).to(device)).view(dtype)

    found = {}
    for check in tqdm(
        list(_checks()), str(device), leave=False, disable=None if progress else True
    ):
        inputs = [placed(dtype, min(place, 1)) for place, dtype in enumerate(check.dtypes)]
        found[check.label] = _hash(check.run(*inputs))
    return found


def differences(found: dict[str, str]) -> list[str]:
    """The checks whose hash is not the stored one."""
    stored = json.loads(HASHES.read_text())
    return [label for label in stored | found if stored.get(label) != found.get(label)]


def main(argv: list[str]) -> int:
    """Check each device, and return 1 if any result differs."""
    gpus = torch.cuda.device_count() if "cuda" in strictops.info().backends else 0
    present = ["cpu", *(f"cuda:{index}" for index in range(gpus))]
    parser = argparse.ArgumentParser("python -m strictops verify", description=__doc__)
    parser.add_argument(
        "--device",
        action="append",
        choices=[*present, "cuda"] if gpus else present,
        help="may be repeated; default: the CPU, and every GPU if CUDA was built",
    )
    failed = False
    for device in parser.parse_args(argv).device or present:
        found = hashes(device, progress=True)
        wrong = differences(found)
        kind = (
            strictops.info().instruction_set
            if device == "cpu"
            else torch.cuda.get_device_name(device)
        )
        print(f"{device} ({kind}): {len(found) - len(wrong)} of {len(found)} hashes match")
        for label in wrong:
            print(f"  differs: {label}")
        failed |= bool(wrong)
    return int(failed)
