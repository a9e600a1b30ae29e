"""Writes csrc/element/math/fitted/NAME.h from tools/fit/specs/NAME.py."""

import argparse
import importlib
import pkgutil
import sys
from pathlib import Path

from mpmath import mp

from tools.fit import specs

FITTED = Path(__file__).parents[2] / "csrc/element/math/fitted"
WORKING_BITS = 400

HEADER = """\
// Written by `python -m tools.fit {name}`. Edit tools/fit/specs/{name}.py instead.
// clang-format off
#pragma once

#include "element/math/core/polynomial.h"

namespace strictops::math {{

{body}

}}  // namespace strictops::math
"""


def header(name: str) -> str:
    with mp.workprec(WORKING_BITS):
        items = importlib.import_module(f"{specs.__name__}.{name}").ITEMS
        return HEADER.format(name=name, body="\n\n".join(item.code() for item in items))


def main() -> None:
    known = [module.name for module in pkgutil.iter_modules(specs.__path__)]
    parser = argparse.ArgumentParser(prog="python -m tools.fit", description=__doc__)
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(known)}; all by default")
    parser.add_argument("--check", action="store_true", help="compare instead of writing")
    args = parser.parse_args()
    if unknown := set(args.names) - set(known):
        parser.error(f"no spec is named {', '.join(sorted(unknown))}")
    for name in args.names or known:
        path, text = FITTED / f"{name}.h", header(name)
        if path.exists() and path.read_text(encoding="utf-8") == text:
            continue
        if args.check:
            sys.exit(f"{path} is not what its spec gives")
        path.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
