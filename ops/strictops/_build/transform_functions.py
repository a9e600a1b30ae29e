"""Writes the Python function of each row of the transforms' table, for editors and mypy to see."""

import re
from pathlib import Path

MODULE = "_transform_functions.py"

# These take more than their row says, and are wrapped in transforms.py.
_WRAPPED = {"gelu"}

_ROW = re.compile(r'^\s*X\((\w+),\s*\w+,\s*(-?\d+),\s*"([^"]*)",[\s\\]*"([^"]*)"\)', re.MULTILINE)

_HEAD = '''"""Made from csrc/element/math/table.h by the build. Edit that table, not this file."""

from torch import Tensor
from torch.compiler import is_dynamo_compiling

from ._native import call_directly, ops
from ._out import write_to

ROWS: list[tuple[str, int | None, tuple[str, ...], str]] = [
{rows}
]

__all__ = {names}
'''

_FUNCTIONS = '''

def {name}(x: Tensor{declared}, *, out: Tensor | None = None) -> Tensor:
    """{formula}, for each element.

    `x` is float16, bfloat16, float32 or float64, and the result has its dtype.
    {accuracy}
    """
    if not is_dynamo_compiling():
        result = call_directly("{name}", x{passed}, out=out)
        if result is not None:
            return result
    if out is None:
        return ops.{name}.default(x{passed})
    return write_to(out, ops.{name}.out, x{passed})


def {name}_(x: Tensor{declared}) -> Tensor:
    """`{name}` in place."""
    if not is_dynamo_compiling() and call_directly("{name}_", x{passed}) is not None:
        return x
    return ops.{name}_.default(x{passed})
'''


def module_text(source_root: Path) -> str:
    table = (source_root / "element/math/table.h").read_text(encoding="utf-8")
    rows, names, functions = [], [], []
    for name, number, schema, formula in _ROW.findall(table):
        parameters = re.findall(r"float (\w+)(?:=([^,]+))?", schema)
        parameter_names = tuple(parameter for parameter, _ in parameters)
        rows.append((name, None if number == "-1" else int(number), parameter_names, formula))
        if name not in _WRAPPED:
            names += [name, f"{name}_"]
        functions.append(
            _FUNCTIONS.format(
                name=name,
                formula=formula,
                declared="".join(
                    f", {p}: float{value and f' = {value}'}" for p, value in parameters
                ),
                passed="".join(f", {parameter}" for parameter in parameter_names),
                accuracy="It is within 1 ULP, or 2 in float64. Parameters stay float64."
                if parameters
                else "It is correctly rounded, or within 2 ULP in float64.",
            )
        )
    head = _HEAD.format(rows="\n".join(f"    {row!r}," for row in rows), names=names)
    return head + "".join(functions)
